#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(vertices = 3) out;
layout(location = 0) in vec3 normalIn[];
layout(location = 0) out vec3 normal[];
layout(location = 1) patch out Light key;

float level(int a, int b) {
    float size = distance(gl_out[a].gl_Position, gl_out[b].gl_Position);
    if (size < 0.1) return 1.0;
    return shade(normal[a], size);
}

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    normal[gl_InvocationID] = normalIn[gl_InvocationID];
    barrier();
    if (gl_InvocationID != 0) return;
    for (int i = 0; i < 3; i++) gl_TessLevelOuter[i] = level(i, (i + 1) % 3);
    gl_TessLevelInner[0] = gl_TessLevelOuter[0];
    key = makeLight(normal[2], gl_TessLevelInner[0]);
}
