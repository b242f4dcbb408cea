// Helpers for every stage: methods, aggregates by value, and returns from inside loops.
struct Light {
    float3 direction;
    float weights[3];

    float strongest() {
        [loop] for (int i = 0; i < 2; i++) {
            if (weights[i] > weights[i + 1]) return weights[i];
        }
        return weights[2];
    }
};

float shade(float3 normal, float power) {
    Light light = (Light)0;
    light.direction = normal.zxy;
    [unroll] for (int i = 0; i < 3; i++) light.weights[i] = power * normal[i];
    [branch] if (power < 0) return 0;
    return light.strongest() * saturate(dot(light.direction, normal));
}
