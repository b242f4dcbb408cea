#version 450
// Skins a mesh with up to four joints a vertex.

layout(set = 0, binding = 0) uniform Camera {
    mat4 viewProjection;
    vec3 eye;
} camera;
layout(set = 1, binding = 0) readonly buffer Skeleton { mat4 joints[]; };

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 texel;
layout(location = 3) in uvec4 jointIndices;
layout(location = 4) in vec4 jointWeights;

layout(location = 0) out vec3 worldPosition;
layout(location = 1) out vec3 worldNormal;
layout(location = 2) out vec2 uv;

struct Vertex {
    vec3 position;
    vec3 normal;
};

mat4 blendJoints() {
    mat4 blended = mat4(0.0);
    for (int i = 0; i < 4; i++)
        blended += joints[jointIndices[i]] * jointWeights[i];
    return blended;
}

Vertex transform(Vertex v, mat4 m) {
    return Vertex((m * vec4(v.position, 1.0)).xyz, normalize(mat3(m) * v.normal));
}

void main() {
    Vertex world = transform(Vertex(position, normal), blendJoints());
    worldPosition = world.position;
    worldNormal = world.normal;
    uv = texel;
    gl_Position = camera.viewProjection * vec4(world.position, 1.0);
}
