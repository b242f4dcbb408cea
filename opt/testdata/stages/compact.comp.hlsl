#include "common.hlsli"
ByteAddressBuffer raw : register(t0);
AppendStructuredBuffer<Light> kept : register(u1);
globallycoherent RWStructuredBuffer<uint> counts : register(u2);
RWTexture2D<float4> heat : register(u3);
groupshared uint found;

bool read(uint id, out Light light) {
    light = (Light)0;
    if (raw.Load(16 * id) == 0) return false;
    light.direction = asfloat(raw.Load3(16 * id + 4));
    light.weights[id % 3] = WaveActiveSum(light.direction.x);
    return true;
}

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    if (lane == 0) found = 0;
    GroupMemoryBarrierWithGroupSync();
    Light light;
    if (read(id.x, light)) {
        InterlockedAdd(found, 1);
        kept.Append(light);
        heat[id.xy] += shade(light.direction, light.strongest());
    }
    GroupMemoryBarrierWithGroupSync();
    if (WaveIsFirstLane()) counts[id.x / 64] = found;
}
