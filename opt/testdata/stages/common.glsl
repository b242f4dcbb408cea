// Helpers for every stage: aggregates by value, pointer arguments, and returns from inside loops and switches.
struct Light {
    vec3 direction;
    float weights[3];
};

Light makeLight(vec3 direction, float power) {
    Light light;
    light.direction = direction;
    for (int i = 0; i < 3; i++) {
        light.weights[i] = power / float(i + 1);
    }
    return light;
}

bool firstAbove(Light light, float limit, out int index) {
    for (index = 0; index < 3; index++) {
        for (int tries = 0; tries < index + 2; tries++) {
            if (light.weights[index] * float(tries) > limit) return true;
            if (limit < 0.0) break;
        }
    }
    return false;
}

float shade(vec3 normal, float power) {
    Light light = makeLight(normal.zxy, power);
    int index;
    if (!firstAbove(light, normal.x, index)) return 0.0;
    switch (index) {
    case 0:
        return light.weights[0];
    case 1:
        power *= 2.0;
    default:
        if (power > 8.0) break;
        return dot(light.direction, normal);
    }
    return power;
}
