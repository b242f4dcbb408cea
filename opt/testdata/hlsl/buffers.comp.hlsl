// Structured buffers and an image are parameters.
struct Particle { float3 position; float age; float2 trail[2]; };
StructuredBuffer<Particle> before : register(t0);
RWStructuredBuffer<Particle> after : register(u1);
RWByteAddressBuffer totals : register(u2);
RWTexture2D<float4> heat : register(u3);

Particle read(StructuredBuffer<Particle> from, uint i) { return from[i]; }
void write(RWStructuredBuffer<Particle> to, uint i, Particle p) { to[i] = p; }
void tally(RWByteAddressBuffer counts, uint slot) {
	uint old;
	counts.InterlockedAdd(4 * slot, 1u, old);
}
void mark(RWTexture2D<float4> image, int2 at) { image[at] = 1; }

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
	Particle p = read(before, id.x);
	p.age += 1;
	write(after, id.x, p);
	tally(totals, uint(p.age) % 8);
	mark(heat, int2(p.position.xy));
}
