#version 450
// Shades a textured surface with point lights and a GGX highlight.

layout(constant_id = 0) const int lightCount = 4;
layout(constant_id = 1) const bool useFog = true;

struct Light {
    vec3 position;
    float range;
    vec3 colour;
    float intensity;
};

layout(set = 0, binding = 0) uniform Camera {
    mat4 viewProjection;
    vec3 eye;
} camera;
layout(set = 0, binding = 1) uniform Lights { Light lights[16]; };
layout(set = 2, binding = 0) uniform sampler2D albedoMap;
layout(push_constant) uniform Material {
    float roughness;
    float metalness;
} material;

layout(location = 0) in vec3 worldPosition;
layout(location = 1) in vec3 worldNormal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 colour;

const float pi = 3.14159265;

struct Surface {
    vec3 normal;
    vec3 toEye;
    vec3 diffuse;
    vec3 specular;
    float alpha;
};

float saturate(float x) { return clamp(x, 0.0, 1.0); }

float distribution(float nh, float alpha) {
    float d = nh * nh * (alpha * alpha - 1.0) + 1.0;
    return alpha * alpha / (pi * d * d);
}

float visibility(float nl, float nv, float alpha) {
    return 0.5 / max(mix(2.0 * nl * nv, nl + nv, alpha), 1e-5);
}

vec3 fresnel(vec3 f0, float vh) { return f0 + (1.0 - f0) * pow(1.0 - vh, 5.0); }

vec3 shade(Surface s, Light light) {
    vec3 toLight = light.position - worldPosition;
    float reach = length(toLight);
    if (reach > light.range)
        return vec3(0.0);
    toLight /= reach;
    float nl = saturate(dot(s.normal, toLight));
    if (nl == 0.0)
        return vec3(0.0);
    vec3 halfway = normalize(toLight + s.toEye);
    vec3 highlight = fresnel(s.specular, saturate(dot(s.toEye, halfway)))
        * distribution(saturate(dot(s.normal, halfway)), s.alpha)
        * visibility(nl, saturate(dot(s.normal, s.toEye)), s.alpha);
    return (s.diffuse / pi + highlight) * light.colour * light.intensity * nl / (reach * reach);
}

void main() {
    vec4 albedo = texture(albedoMap, uv);
    Surface s;
    s.normal = normalize(worldNormal);
    s.toEye = normalize(camera.eye - worldPosition);
    s.diffuse = albedo.rgb * (1.0 - material.metalness);
    s.specular = mix(vec3(0.04), albedo.rgb, material.metalness);
    s.alpha = material.roughness * material.roughness;

    vec3 sum = vec3(0.0);
    for (int i = 0; i < lightCount; i++)
        sum += shade(s, lights[i]);
    if (useFog)
        sum = mix(vec3(0.5, 0.6, 0.7), sum, exp(-0.02 * distance(camera.eye, worldPosition)));
    colour = vec4(sum, albedo.a);
}
