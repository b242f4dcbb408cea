// Handles come back from functions, one of which has several returns.
Texture2D day : register(t0);
Texture2D night : register(t1);
SamplerState nearest : register(s2);

Texture2D sky(bool dark) {
	if (dark)
		return night;
	return day;
}
SamplerState filter() { return nearest; }

float4 main(float2 uv : TEXCOORD0) : SV_Target {
	SamplerState s = filter();
	Texture2D bright = sky(false);
	Texture2D dark = sky(true);
	return lerp(bright.Sample(s, uv), dark.Sample(s, uv), uv.x);
}
