// The loop has no attribute, but only unrolling it tells which texture each turn reads.
Texture2D a : register(t0);
Texture2D b : register(t1);
SamplerState s : register(s2);

float4 main(float2 uv : TEXCOORD0) : SV_Target {
	Texture2D both[2];
	both[0] = a;
	both[1] = b;
	float4 sum = 0;
	for (int i = 0; i < 2; i++)
		sum += both[i].Sample(s, uv);
	return sum;
}
