#version 460
#extension GL_ARB_fragment_shader_interlock : require
#extension GL_EXT_fragment_shader_barycentric : require
#extension GL_EXT_terminate_invocation : require
#extension GL_EXT_debug_printf : require
#extension GL_AMD_shader_trinary_minmax : require
#extension GL_AMD_gcn_shader : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(pixel_interlock_ordered) in;
layout(binding = 0, rgba16f) uniform coherent image2D layers;
layout(location = 0) pervertexEXT in vec3 normals[];

vec3 nearest() {
    vec3 all[3] = vec3[](normals[0], normals[1], normals[2]);
    for (int i = 0; i < 3; i++) {
        if (gl_BaryCoordEXT[i] > 0.5) return all[i];
    }
    debugPrintfEXT("no corner is near %v3f", gl_BaryCoordEXT);
    terminateInvocation;
}

void main() {
    vec3 n = nearest();
    float light = shade(n, mid3(n.x, n.y, cubeFaceIndexAMD(n)));
    beginInvocationInterlockARB();
    imageStore(layers, ivec2(gl_FragCoord), imageLoad(layers, ivec2(gl_FragCoord)) * light);
    endInvocationInterlockARB();
}
