#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x = 32) in;
layout(constant_id = 0) const uint size = 16;
layout(binding = 0) buffer Halves { float16_t halves[]; };
layout(binding = 1) buffer Sums { float sums[]; };
shared float16_t tile[256];
#define Sum coopmat<float, gl_ScopeSubgroup, size, size, gl_MatrixUseAccumulator>

Sum step(Sum sum, uint at) {
    if (at > 4096) return sum;
    coopmat<float16_t, gl_ScopeSubgroup, size, size, gl_MatrixUseA> a;
    coopmat<float16_t, gl_ScopeSubgroup, size, size, gl_MatrixUseB> b;
    tile[gl_LocalInvocationIndex] = halves[at];
    barrier();
    coopMatLoad(a, halves, at, size, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, tile, 0, size, gl_CooperativeMatrixLayoutColumnMajor);
    return coopMatMulAdd(a, b, sum);
}

void main() {
    Sum all[2];
    all[0] = Sum(0.0);
    all[1] = Sum(1.0);
    for (uint k = 0; k < gl_NumWorkGroups.x; k++) {
        [[unroll]] for (int i = 0; i < 2; i++) all[i] = step(all[i], k * 256 + i);
    }
    Sum total = all[0] * 1.0 + -all[1] + Sum(0.0);
    total[0] = 2.0;
    for (int i = 0; i < total.length(); i++) total[i] = shade(vec3(total[i]), 1.0);
    coopMatStore(total, sums, 0, size, gl_CooperativeMatrixLayoutRowMajor);
}
