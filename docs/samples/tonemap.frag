#version 450
// Maps a high-dynamic-range image to sRGB.

layout(set = 0, binding = 0) uniform sampler2D scene;
layout(push_constant) uniform Grade { float stops; } grade;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

const float white = 4.0;
const bool showClipping = false;

float luminance(vec3 c) { return dot(c, vec3(0.2126, 0.7152, 0.0722)); }

vec3 compress(vec3 c) {
    float y = luminance(c);
    return c * (1.0 + y / (white * white)) / (1.0 + y);
}

float encode(float x) {
    if (x <= 0.0031308)
        return 12.92 * x;
    return 1.055 * pow(x, 1.0 / 2.4) - 0.055;
}

void main() {
    vec3 c = compress(texture(scene, uv).rgb * exp2(grade.stops));
    if (showClipping && luminance(c) > 1.0)
        c = vec3(1.0, 0.0, 1.0);
    colour = vec4(encode(c.r), encode(c.g), encode(c.b), 1.0);
}
