#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_maximal_reconvergence : require
#extension GL_EXT_control_flow_attributes : require
#pragma use_vulkan_memory_model
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x = 64) in;
layout(binding = 0) devicecoherent buffer Data { uint ready; float values[]; };
shared float partial[64];

float perKey(uint key, float value) {
    for (;;) {
        if (subgroupBroadcastFirst(key) == key) return subgroupAdd(value);
    }
}

float scan(float value) {
    float sums[4];
    [[unroll]] for (int i = 0; i < 4; i++) {
        sums[i] = subgroupShuffleXor(value, 1 << i);
        if (i > 0) sums[i] += sums[i - 1];
    }
    if (subgroupAll(value == 0.0)) return 0.0;
    return subgroupClusteredMax(sums[3], 4) + subgroupQuadBroadcast(value, 1 + 1);
}

void main() [[maximally_reconverges]] {
    uint id = gl_LocalInvocationIndex;
    while (atomicLoad(ready, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == 0) {}
    partial[id] = scan(perKey(id & 3, shade(vec3(values[id]), 2.0)));
    barrier();
    [[unroll]] for (int back = 0; back < 3; back++) {
        if (int(id) > back) values[id] += partial[back - 1];
    }
    if (subgroupElect()) values[gl_SubgroupID] = partial[63 - id];
}
