#version 450

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

#include "ink.glsl"

void main() {
    float outside = smoothstep(0.39, 0.4, distance(uv, vec2(0.5)));
    colour = vec4(mix(ink, vec3(uv * 0.3, 0.2), outside), 1.0);
}
