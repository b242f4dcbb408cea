#version 450
// Advances particles by one step and bounces them off the ground.

layout(local_size_x = 64) in;

struct Particle {
    vec3 position;
    float age;
    vec3 velocity;
    float lifetime;
};

layout(set = 0, binding = 0) buffer Particles { Particle particles[]; };
layout(push_constant) uniform Frame {
    float seconds;
    uint count;
} frame;

const vec3 gravity = vec3(0.0, -9.81, 0.0);

float random(inout uint state) {
    state = state * 1664525u + 1013904223u;
    return float(state >> 8) / float(1u << 24);
}

Particle spawn(uint seed) {
    vec3 velocity = vec3(random(seed) - 0.5, 4.0 + random(seed), random(seed) - 0.5);
    return Particle(vec3(0.0), 0.0, velocity, 2.0 + random(seed));
}

void bounce(inout Particle p) {
    if (p.position.y >= 0.0)
        return;
    p.position.y = -p.position.y;
    p.velocity *= vec3(0.8, -0.5, 0.8);
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= frame.count)
        return;
    Particle p = particles[index];
    p.age += frame.seconds;
    if (p.age > p.lifetime)
        p = spawn(index ^ floatBitsToUint(p.position.x));
    p.velocity += gravity * frame.seconds;
    p.position += p.velocity * frame.seconds;
    bounce(p);
    particles[index] = p;
}
