#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_ray_tracing_position_fetch : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
struct Vertex { vec4 normal; mat2 warp; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Vertices { Vertex at[]; };
layout(shaderRecordEXT) buffer Record { Vertices vertices; Light lights[2]; };
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(location = 0) rayPayloadInEXT Light hit;
hitAttributeEXT vec2 corner;

Vertex mixed(Vertices from, int first) {
    Vertex all[3];
    for (int i = 0; i < 3; i++) all[i] = from.at[first + i];
    if (corner == vec2(0)) return all[0];
    return Vertex(all[1].normal * corner.x + all[2].normal * corner.y, all[0].warp);
}

void main() {
    Vertex v = mixed(vertices, 3 * gl_PrimitiveID);
    vec3 normal = gl_ObjectToWorldEXT * v.normal;
    Light light = lights[gl_HitKindEXT & 1];
    hit = makeLight(normal, shade(light.direction, v.warp[1].x));
    if (hit.weights[2] > 1.0) traceRayEXT(scene, 0, 0xFF, 0, 0, 0, gl_HitTriangleVertexPositionsEXT[1], 0.01, normal, gl_HitTEXT, 0);
    hit.weights[0] += 1.0;
}
