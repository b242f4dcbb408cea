// Attributes are evaluated at other places, through a struct, a swizzle and a call.
struct Varyings { float4 colour : COLOR; float2 uv : TEXCOORD0; };

float2 atSample(Varyings v, uint i) { return EvaluateAttributeAtSample(v.uv, i); }

float4 main(Varyings v) : SV_Target {
	float4 centre = EvaluateAttributeAtCentroid(v.colour);
	float2 snapped = EvaluateAttributeSnapped(v.colour.zx, int2(1, -1));
	return centre + float4(snapped, atSample(v, 1));
}
