// Structs of handles nest, hold arrays, and are copied and returned whole.
struct Map { Texture2D<float> image; SamplerState filter; };
struct Terrain { Map heights[2]; float scale; };
Texture2D<float> coarse : register(t0);
Texture2D<float> fine : register(t1);
SamplerState clamped : register(s2);

Map makeMap(Texture2D<float> image) {
	Map m;
	m.image = image;
	m.filter = clamped;
	return m;
}
float height(Map m, float2 at) { return m.image.SampleLevel(m.filter, at, 0); }

float4 main(float2 at : POSITION) : SV_Position {
	Terrain t;
	t.heights[0] = makeMap(coarse);
	t.heights[1] = makeMap(fine);
	t.scale = 8;
	Terrain copy = t;
	return float4(at.x, (height(copy.heights[0], at) + height(copy.heights[1], 4 * at)) * copy.scale, at.y, 1);
}
