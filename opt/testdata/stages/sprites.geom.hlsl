#include "common.hlsli"
struct Corner { float4 position : SV_Position; float light : LIGHT; };

[maxvertexcount(4)]
void main(point Corner centre[1], inout TriangleStream<Corner> stream) {
    if (centre[0].light == 0) return;
    [unroll] for (int i = 0; i < 4; i++) {
        Corner corner = centre[0];
        corner.position.xy += float2(i & 1, i >> 1);
        corner.light = shade(corner.position.xyz, corner.light);
        stream.Append(corner);
    }
    stream.RestartStrip();
}
