// A struct of handles is filled in a local and passed down two calls.
struct Material { Texture2D albedo; SamplerState filter; float4 tint; };
Texture2D bricks : register(t0);
SamplerState bilinear : register(s1);

float4 fetch(Material m, float2 uv) { return m.albedo.Sample(m.filter, uv) * m.tint; }
float4 blur(Material m, float2 uv) { return (fetch(m, uv - 0.01) + fetch(m, uv + 0.01)) / 2; }

float4 main(float2 uv : TEXCOORD0) : SV_Target {
	Material m;
	m.albedo = bricks;
	m.filter = bilinear;
	m.tint = float4(1, 0.5, 0.25, 1);
	return blur(m, uv);
}
