#version 460
#extension GL_EXT_ray_query : require
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x_id = 0) in;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Rays { Light rays[]; };

bool accept(rayQueryEXT query) {
    if (rayQueryGetIntersectionTypeEXT(query, false) != gl_RayQueryCandidateIntersectionTriangleEXT) {
        rayQueryGenerateIntersectionEXT(query, 1.0);
        return false;
    }
    return shade(vec3(rayQueryGetIntersectionBarycentricsEXT(query, false), 0), 1.0) > 0.0;
}

float reach(Light ray) {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, 0, 0xFF, vec3(0), 0.0, ray.direction, ray.weights[0]);
    while (rayQueryProceedEXT(query)) {
        if (accept(query)) rayQueryConfirmIntersectionEXT(query);
        if (rayQueryGetIntersectionInstanceIdEXT(query, false) == 7) return -1.0;
    }
    return rayQueryGetIntersectionTEXT(query, true);
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    rays[id].weights[1] = reach(rays[id]) + reach(rays[id + gl_WorkGroupSize.x]);
}
