#include "common.hlsli"
struct Point { float3 position : POSITION; };
struct Levels { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };

[domain("tri")]
float4 main(Levels levels, float3 at : SV_DomainLocation, const OutputPatch<Point, 3> patch) : SV_Position {
    float3 sum = 0;
    for (int i = 0; i < 3; i++) sum += patch[i].position * at[i];
    return float4(sum, shade(sum, levels.inside));
}
