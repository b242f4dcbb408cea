#version 460
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_multiview : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
struct Bone { mat4 pose; float scale[2]; };
layout(binding = 0, row_major) uniform Rig { Bone bones[32]; mat4 view[2]; };
layout(push_constant) uniform Push { vec4 tints[4]; };
layout(constant_id = 0) const int influences = 4;
layout(location = 0) in vec4 position;
layout(location = 1) in uvec4 joints;
layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out vec4 tint;
layout(location = 1) out Extra { flat int bone; mediump vec2 uv; } extra;
invariant gl_Position;
float total = shade(vec3(1, 2, 3), 2.0);

mat4 pose(Bone bone) {
    if (bone.scale[1] == 0.0) return mat4(1);
    total += bone.scale[0];
    return bone.pose;
}

void main() {
    float used[influences];
    precise vec4 sum = vec4(0);
    [[unroll]] for (int i = 0; i < 4; i++) {
        sum += pose(bones[joints[i]]) * position;
        if (i < influences) used[i] = total;
    }
    vec4 copy[4] = tints;
    tint = copy[gl_VertexIndex & 3] * shade(sum.xyz, used[0]);
    extra.bone = int(joints.x);
    extra.uv = sum.xy;
    gl_ClipDistance[0] = sum.w;
    gl_Position = view[gl_ViewIndex] * sum;
}
