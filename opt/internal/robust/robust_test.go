package robust_test

import (
	"encoding/binary"
	"errors"
	"math"
	"testing"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
)

// marker takes an index from its input, and writes 1 there in a vector, a sized array and a runtime array of one buffer.
const marker = `; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main" %in
OpDecorate %in Location 0
OpDecorate %sized ArrayStride 4
OpDecorate %open ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpMemberDecorate %block 1 Offset 16
OpMemberDecorate %block 2 Offset 28
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%int = OpTypeInt 32 1
%c0 = OpConstant %int 0
%c1 = OpConstant %int 1
%c2 = OpConstant %int 2
%c3 = OpConstant %int 3
%vector = OpTypeVector %int 4
%sized = OpTypeArray %int %c3
%open = OpTypeRuntimeArray %int
%block = OpTypeStruct %vector %sized %open
%to_block = OpTypePointer StorageBuffer %block
%to_word = OpTypePointer StorageBuffer %int
%to_input = OpTypePointer Input %int
%buffer = OpVariable %to_block StorageBuffer
%in = OpVariable %to_input Input
%main = OpFunction %void None %signature
%entry = OpLabel
%index = OpLoad %int %in
%a = OpAccessChain %to_word %buffer %c0 %index
%b = OpAccessChain %to_word %buffer %c1 %index
%c = OpAccessChain %to_word %buffer %c2 %index
OpStore %a %c1
OpStore %b %c1
OpStore %c %c1
OpReturn
OpFunctionEnd`

func TestIndexesOutOfRangeReachTheNearestElement(t *testing.T) {
	module, err := asm.Assemble([]byte(marker))
	if err != nil {
		t.Fatal(err)
	}
	config, err := opt.ParseFlags("--graphics-robust-access", "-O")
	if err != nil {
		t.Fatal(err)
	}
	clamped, err := opt.Optimize(t.Context(), module, config)
	if err != nil {
		t.Fatal(err)
	}
	buffer, lengths := interp.Port{Kind: interp.Binding}, []int32{4, 3, 5}
	for _, index := range []int32{math.MinInt32, -1, 0, 2, 3, 4, 5, math.MaxInt32} {
		input := interp.Input{Memory: map[interp.Port][]byte{
			buffer: make([]byte, 4*(4+3+5)), {Kind: interp.InputLocation}: binary.LittleEndian.AppendUint32(nil, uint32(index)),
		}}
		if _, err := interp.Run(module, input); errors.Is(err, interp.ErrUndefinedBehaviour) == (0 <= index && index < 3) {
			t.Errorf("index %d, unclamped: %v", index, err)
		}
		result, err := interp.Run(clamped.Module, input)
		if err != nil {
			t.Fatalf("index %d: %v", index, err)
		}
		rest := result.Memory[buffer].Bytes
		for _, length := range lengths {
			for i := range length {
				if marked := rest[4*i] == 1; marked != (i == min(max(index, 0), length-1)) {
					t.Errorf("index %d: element %d of %d is marked: %v", index, i, length, marked)
				}
			}
			rest = rest[4*length:]
		}
	}
}
