#include "constants.glsl"
float light(vec3 normal) { return AMBIENT + max(normal.y, 0.0); }
