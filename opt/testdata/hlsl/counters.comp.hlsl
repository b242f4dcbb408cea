// Buffers that have counters are parameters.
AppendStructuredBuffer<uint> visible : register(u0);
ConsumeStructuredBuffer<uint> pending : register(u1);
RWStructuredBuffer<uint> hidden : register(u2);
Texture2D<float> depth : register(t3);

void give(AppendStructuredBuffer<uint> queue, uint item) { queue.Append(item); }
void push(RWStructuredBuffer<uint> list, uint item) { list[list.IncrementCounter()] = item; }
bool isNear(Texture2D<float> image, uint item) { return image.Load(int3(item, 0, 0)) < 0.5; }

[numthreads(32, 1, 1)]
void main() {
	uint item = pending.Consume();
	if (isNear(depth, item))
		give(visible, item);
	else
		push(hidden, item);
}
