// Static variables hold handles, and are assigned again between calls.
TextureCube near : register(t0);
TextureCube far : register(t1);
SamplerState trilinear : register(s2);
struct Probe { TextureCube map; float weight; };
static Probe probe;
static SamplerState filter = trilinear;

float3 light(float3 n) { return probe.map.Sample(filter, n).rgb * probe.weight; }

float4 main(float3 n : NORMAL) : SV_Target {
	probe.map = near;
	probe.weight = 0.75;
	float3 sum = light(n);
	probe.map = far;
	probe.weight = 0.25;
	return float4(sum + light(n), 1);
}
