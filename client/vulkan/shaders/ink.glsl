// Change this and save.
const vec3 ink = vec3(1.0, 0.0, 0.0);
