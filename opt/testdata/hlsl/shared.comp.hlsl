// Group-shared memory and images go through inout parameters and a member function.
groupshared uint bins[16];
RWTexture2D<uint> histogram : register(u0);
Buffer<uint> values : register(t1);

struct Source {
	Buffer<uint> data;
	uint base;
};
uint at(Source s, uint i) { return s.data[s.base + i]; }
void reset(inout uint bin) { bin = 0; }
void publish(RWTexture2D<uint> image, uint i) { InterlockedAdd(image[uint2(i, 0)], bins[i]); }

[numthreads(16, 1, 1)]
void main(uint lane : SV_GroupIndex, uint3 group : SV_GroupID) {
	Source s;
	s.data = values;
	s.base = 16 * group.x;
	reset(bins[lane]);
	GroupMemoryBarrierWithGroupSync();
	InterlockedAdd(bins[at(s, lane) % 16], 1);
	GroupMemoryBarrierWithGroupSync();
	publish(histogram, lane);
}
