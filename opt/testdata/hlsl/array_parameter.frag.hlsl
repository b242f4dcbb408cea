// A whole array of textures is a parameter, and is indexed at run time.
Texture2D pages[4] : register(t0);
SamplerState s : register(s4);
cbuffer Draw : register(b5) { uint page; };

float4 read(Texture2D from[4], uint i, float2 uv) { return from[i].Sample(s, uv); }

float4 main(float2 uv : TEXCOORD0) : SV_Target {
	Texture2D copy[4] = pages;
	return read(copy, page, uv) + read(pages, 2, uv);
}
