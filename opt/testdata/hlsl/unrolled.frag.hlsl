// Nested loops with the unroll attribute index a local array of textures.
Texture2D grass : register(t0);
Texture2D rock : register(t1);
Texture2D sand : register(t2);
Texture2D snow : register(t3);
SamplerState wrap : register(s4);

float4 main(float2 uv : TEXCOORD0, float4 weights : TEXCOORD1) : SV_Target {
	Texture2D layers[4];
	layers[0] = grass;
	layers[1] = rock;
	layers[2] = sand;
	layers[3] = snow;
	float4 colour = 0;
	[unroll] for (uint row = 0; row < 2; row++)
		[unroll] for (int column = 0; column < 2; ++column)
			colour += layers[2 * row + column].Sample(wrap, uv) * weights[2 * row + column];
	return colour;
}
