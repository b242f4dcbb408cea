#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(triangles, invocations = 2) in;
layout(points, max_vertices = 12) out;
layout(location = 0) in Corner { vec3 normal; } corners[];
layout(location = 0, stream = 0) out float light;
layout(location = 1, stream = 1) out vec3 rejected;

bool emit(int i, int layer) {
    light = shade(corners[i].normal, float(layer));
    if (light == 0.0) {
        rejected = corners[i].normal;
        EmitStreamVertex(1);
        return false;
    }
    gl_Layer = layer;
    gl_Position = gl_in[i].gl_Position;
    EmitStreamVertex(0);
    return true;
}

void main() {
    for (int layer = gl_InvocationID; layer < 4; layer += 2) {
        for (int i = 0; i < 3 && emit(i, layer); i++) {}
        EndStreamPrimitive(0);
    }
}
