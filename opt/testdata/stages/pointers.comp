#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Node { Node children[2]; Light light; uint visits; };
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Cell { float value; };
layout(push_constant) uniform Push { Node root; uvec2 results; };
struct Cursor { Node node; int depth; };
Node last;

bool descend(inout Cursor cursor, float key) {
    Node next = cursor.node.children[key < cursor.node.light.weights[0] ? 0 : 1];
    if (uint64_t(next) == 0) return false;
    cursor = Cursor(next, cursor.depth + 1);
    return true;
}

Node find(Node from, float key) {
    Node path[8];
    Cursor cursor = Cursor(from, 0);
    do {
        path[cursor.depth] = cursor.node;
        if (atomicAdd(cursor.node.visits, 1u) > 100u) return path[cursor.depth / 2];
    } while (cursor.depth < 7 && descend(cursor, key));
    last = cursor.node;
    return key > 0.0 ? last : from;
}

void main() {
    last = root;
    Light light = find(root, float(gl_GlobalInvocationID.x)).light;
    Cell cell = Cell(results) + gl_GlobalInvocationID.x;
    cell.value = shade(light.direction, light.weights[2]);
    find(last, cell.value).light = light;
}
