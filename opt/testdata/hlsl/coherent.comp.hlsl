// Parameters are globally coherent, and only some of their arguments.
globallycoherent RWStructuredBuffer<uint> progress : register(u0);
globallycoherent RWTexture2D<float> front : register(u1);
RWTexture2D<float> back : register(u2);

void mirror(globallycoherent RWStructuredBuffer<uint> done, globallycoherent RWTexture2D<float> image, uint i) {
	image[uint2(i, 0)] = image[uint2(0, i)];
	done[i] += 1;
}

[numthreads(8, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
	mirror(progress, front, id.x);
	mirror(progress, back, id.x + 8);
}
