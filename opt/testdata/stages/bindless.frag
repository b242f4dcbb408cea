#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_ARB_sparse_texture2 : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(binding = 0) uniform texture2D textures[];
layout(binding = 1) uniform sampler samplers[];
layout(binding = 2) uniform sampler2DShadow shadows[];
layout(binding = 3) buffer Material { Light light; uint hits; } materials[];
layout(binding = 4, r32ui) uniform coherent uimage2D counters[];
layout(binding = 5, input_attachment_index = 0) uniform subpassInput below;
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int material;
layout(location = 0) out vec4 colour;

vec4 fetch(nonuniformEXT int index, vec2 at) {
    if (index < 0) return texelFetch(textures[0], ivec2(at), 0);
    return texture(nonuniformEXT(sampler2D(textures[index], samplers[index & 1])), at);
}

vec4 blur(texture2D image, sampler how) {
    vec4 sum = vec4(0);
    for (int i = 0; i < 4; i++) {
        vec4 texel;
        if (!sparseTexelsResidentARB(sparseTextureARB(sampler2D(image, how), uv + float(i), texel))) return sum;
        sum += texel;
    }
    return texture(sampler2D(image, how), vec2(shade(sum.xyz, 1.0)));
}

int advance(int i) {
    if (colour.a < 0.1) discard;
    return i + 1;
}

void main() {
    colour = subpassLoad(below) + blur(textures[1], samplers[0]);
    for (int i = 0; i < material; i = advance(i)) colour += fetch(material + i, interpolateAtOffset(uv, vec2(0.1)));
    if (colour.r > 4.0) demote;
    Light light = materials[nonuniformEXT(material)].light;
    colour *= shade(light.direction, fwidth(colour.g)) * texture(shadows[nonuniformEXT(material)], vec3(uv, light.weights[material]));
    if (helperInvocationEXT()) return;
    imageAtomicAdd(counters[nonuniformEXT(material)], ivec2(gl_FragCoord.xy), atomicAdd(materials[nonuniformEXT(material)].hits, 1u));
}
