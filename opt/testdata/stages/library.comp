#version 460
// Compiled for linking: each function is exported, and there is no entry point.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
float total;

float accumulate(vec3 normal) {
    total += shade(normal, total);
    return total;
}

float twice(vec3 normal) { return accumulate(normal) + accumulate(-normal); }
