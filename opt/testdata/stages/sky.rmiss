#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(location = 0) rayPayloadInEXT Light hit;

void dim(inout Light light) {
    for (int i = 0; i < 3; i++) {
        if (light.weights[i] < 0.0) return;
        light.weights[i] *= shade(gl_WorldRayDirectionEXT, gl_RayTminEXT);
    }
}

void main() { dim(hit); }
