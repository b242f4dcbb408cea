#include "common.hlsli"
Texture2D layers[4] : register(t0);
Texture2D depths : register(t1);
SamplerState smooth : register(s2);
SamplerComparisonState nearer : register(s3);
struct Targets { float4 colour : SV_Target0; float depth : SV_Depth; };

float4 composite(float2 uv) {
    float4 sum = 0;
    [unroll] for (int i = 0; i < 4; i++) {
        sum += layers[i].Sample(smooth, uv) * (1 - sum.a);
        if (sum.a > 0.99) return sum;
    }
    clip(sum.a - 0.1);
    return sum;
}

Targets main(float4 position : SV_Position, float2 uv : UV, bool front : SV_IsFrontFace) {
    Targets targets;
    targets.colour = composite(front ? uv : -uv) * depths.SampleCmp(nearer, uv, position.z);
    targets.depth = shade(ddx(targets.colour.rgb), position.z);
    return targets;
}
