#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shared_memory_block : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x = 64) in;
struct Packed { i8vec4 bytes; f16vec2 halves; uint16_t code; double scale; };
layout(binding = 0) buffer Data { uint64_t total; Packed items[]; };
shared Words { uint words[64]; };
shared Bytes { uint8_t bytes[256]; };

int64_t decode(Packed item) {
    switch (uint(item.code)) {
    case 0u:
        return int64_t(pack32(item.bytes)) << int8_t(3);
    case 65535u:
        return int64_t(item.scale * 0.5lf);
    }
    for (int8_t i = int8_t(0); i < int8_t(4); i++) {
        if (item.bytes[i] < int8_t(-3)) return int64_t(item.halves.x * 2.0hf) - int16_t(i);
    }
    return -1l;
}

void main() {
    uint id = gl_LocalInvocationIndex;
    Packed item = items[id];
    words[id] = packFloat2x16(item.halves + f16vec2(1.5hf));
    bytes[4 * id] = uint8_t(200) + uint8_t(id);
    item.bytes = unpack8(int(words[id]));
    item.halves.y = float16_t(shade(vec3(item.bytes.xyz), float(item.scale)));
    atomicAdd(total, uint64_t(decode(item) + decode(Packed(i8vec4(-4), f16vec2(3), 9us, 1.0lf))));
    items[id] = item;
}
