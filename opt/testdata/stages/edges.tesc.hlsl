#include "common.hlsli"
struct Point { float3 position : POSITION; };
struct Levels { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };

Levels levels(InputPatch<Point, 3> patch) {
    Levels result;
    for (int i = 0; i < 3; i++) result.edges[i] = shade(patch[i].position, 4);
    result.inside = result.edges[0];
    return result;
}

[domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)] [patchconstantfunc("levels")]
Point main(InputPatch<Point, 3> patch, uint id : SV_OutputControlPointID) { return patch[id]; }
