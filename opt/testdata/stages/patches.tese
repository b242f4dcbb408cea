#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(triangles, fractional_odd_spacing, cw) in;
layout(location = 0) in vec3 normal[];
layout(location = 1) patch in Light key;
layout(location = 0) out float light;
layout(binding = 0) uniform sampler2D heights;

vec3 blend(vec3 corners[3]) {
    vec3 sum = vec3(0);
    for (int i = 0; i < 3; i++) {
        if (gl_TessCoord[i] == 1.0) return corners[i];
        sum += corners[i] * gl_TessCoord[i];
    }
    return sum;
}

float height(sampler2D map, vec2 at) { return at.x < 0.0 ? 0.0 : textureLod(map, at, 0.0).x; }

void main() {
    vec3 n = blend(vec3[](normal[0], normal[1], normal[2]));
    vec3 p = blend(vec3[](gl_in[0].gl_Position.xyz, gl_in[1].gl_Position.xyz, gl_in[2].gl_Position.xyz));
    Light copy = key;
    light = shade(n, copy.weights[gl_PrimitiveID % 3]);
    gl_Position = vec4(p + n * height(heights, p.xz), 1);
}
