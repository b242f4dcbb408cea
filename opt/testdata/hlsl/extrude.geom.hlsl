// A geometry shader passes its stream and a texture to a helper.
struct Vertex { float4 position : SV_Position; };
Texture1D<float> offsets : register(t0);

void emit(inout PointStream<Vertex> stream, Texture1D<float> table, float4 position, int i) {
	Texture1D<float> local = table;
	Vertex v;
	v.position = position + local.Load(int2(i, 0));
	stream.Append(v);
}

[maxvertexcount(3)]
void main(triangle float4 corners[3] : POSITION, inout PointStream<Vertex> stream) {
	for (int i = 0; i < 3; i++)
		emit(stream, offsets, corners[i], i);
}
