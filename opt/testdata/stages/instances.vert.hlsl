#include "common.hlsli"
struct Instance { float4x3 world; Light light; };
StructuredBuffer<Instance> instances : register(t0);
cbuffer Frame : register(b1) { row_major float4x4 projection; float4 planes[2]; };
struct Vertex { float4 position : SV_Position; float light : LIGHT; float2 clip : SV_ClipDistance; };
static const float2 corners[3] = { float2(0, 0), float2(2, 0), float2(0, 2) };

Vertex main(uint id : SV_VertexID, uint which : SV_InstanceID) {
    Instance instance = instances[which];
    Vertex v = (Vertex)0;
    float3 at = mul(float4(corners[id], 0, 1), instance.world);
    v.position = mul(projection, float4(at, 1));
    if (v.position.w < 0) return v;
    v.light = shade(at, instance.light.weights[id]);
    v.clip = float2(dot(planes[0], v.position), dot(planes[1], v.position));
    return v;
}
