// Textures from one array are chosen at run time, by a branch and through a local array.
Texture2D atlas[8] : register(t0);
SamplerState s : register(s8);
cbuffer Draw : register(b9) { int wet; int season; };

float4 main(float2 uv : TEXCOORD0) : SV_Target {
	Texture2D ground = atlas[0];
	if (wet != 0)
		ground = atlas[wet];
	Texture2D leaves[2];
	leaves[0] = atlas[5];
	leaves[1] = atlas[3];
	return ground.Sample(s, uv) * leaves[season].Sample(s, uv);
}
