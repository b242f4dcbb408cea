#version 460
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// These types may only be loaded, stored and converted.
layout(local_size_x = 64) in;
struct Packed { f16vec4 halves; u8vec4 bytes; int16_t code; float wide; };
layout(binding = 0) buffer Data { Packed items[]; };
layout(push_constant) uniform Push { float16_t scale; uint8_t count; };

float sum(uint id) {
    float total = 0.0;
    for (uint i = 0; i < uint(count); i++) {
        if (int(items[id].code) < 0) return float(scale);
        total += vec4(items[id].halves)[i] * float(uint(items[id].bytes.y));
    }
    return total;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    items[id].halves = f16vec4(vec4(1, 2, 3, 4));
    items[id].bytes = u8vec4(uvec4(items[id + 1].bytes).wzyx);
    items[id].code = int16_t(sum(id) > 1.0 ? 1 : -1);
    items[id].halves.x = items[id].halves.z;
    items[id + 1].halves.y = float16_t(float(scale));
    items[id].wide = shade(vec4(items[id].halves).xyz, sum(id + 1));
}
