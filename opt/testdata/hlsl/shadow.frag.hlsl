// A depth comparison through parameters gives the texture a type that only looks like its own.
Texture2DArray<float> cascades : register(t0);
SamplerComparisonState lessEqual : register(s1);
struct Shadow { Texture2DArray<float> map; SamplerComparisonState test; };

float lit(Shadow s, float3 at, int cascade) { return s.map.SampleCmpLevelZero(s.test, float3(at.xy, cascade), at.z); }

float4 main(float3 at : TEXCOORD0) : SV_Target {
	Shadow s;
	s.map = cascades;
	s.test = lessEqual;
	for (int i = 0; i < 4; i++) {
		float amount = lit(s, at, i);
		if (amount < 1)
			return amount;
	}
	return 1;
}
