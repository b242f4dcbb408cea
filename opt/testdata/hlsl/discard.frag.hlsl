// A function that takes a texture and may discard is called from a loop's step, and from outside it.
Texture2D mask : register(t0);
SamplerState s : register(s1);

float advance(Texture2D t, float2 uv) {
	float step = t.SampleLevel(s, uv, 0).a;
	if (step <= 0)
		discard;
	return step;
}

float4 main(float2 uv : TEXCOORD0) : SV_Target {
	Texture2D local = mask;
	float turns = 0;
	for (float x = advance(local, uv); x < 4; x += advance(local, uv * x))
		turns++;
	return turns;
}
