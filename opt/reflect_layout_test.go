package opt_test

import (
	"strings"
	"testing"
)

const layoutModule = `
	OpCapability Shader
	OpMemoryModel Logical GLSL450
	OpEntryPoint Fragment %main "main"
	OpDecorate %images DescriptorSet 0
	OpDecorate %images Binding 1
	OpDecorate %buffer DescriptorSet 0
	OpDecorate %buffer Binding 2
	OpDecorate %spare DescriptorSet 0
	OpDecorate %spare Binding 3
	OpDecorate %Buffer Block
	OpMemberDecorate %Buffer 0 Offset 0
	OpDecorate %Push Block
	OpMemberDecorate %Push 0 Offset 16
	OpMemberDecorate %Push 1 Offset 32
	%void = OpTypeVoid
	%function = OpTypeFunction %void
	%float = OpTypeFloat 32
	%uint = OpTypeInt 32 0
	%count = OpConstant %uint 4
	%image = OpTypeImage %float 2D 0 0 0 1 Unknown
	%Images = OpTypeArray %image %count
	%Buffer = OpTypeStruct %float
	%Push = OpTypeStruct %float %float
	%toImages = OpTypePointer UniformConstant %Images
	%toBuffer = OpTypePointer Uniform %Buffer
	%toPush = OpTypePointer PushConstant %Push
	%images = OpVariable %toImages UniformConstant
	%buffer = OpVariable %toBuffer Uniform
	%spare = OpVariable %toBuffer Uniform
	%push = OpVariable %toPush PushConstant
	%main = OpFunction %void None %function
	%entry = OpLabel
	%a = OpLoad %Images %images
	%b = OpLoad %Buffer %buffer
	%c = OpLoad %Push %push
	OpReturn
	OpFunctionEnd`

func TestLayoutFits(t *testing.T) {
	for _, c := range []struct {
		old, edited string
		fits, back  bool // After the edit, and after undoing it.
	}{
		{"%a = OpLoad %Images %images", "", true, false},
		{"%c = OpLoad %Push %push", "", true, false},
		{"OpReturn", "%d = OpLoad %Buffer %spare\nOpReturn", false, true},
		{"%spare Binding 3", "%spare Binding 9", true, true},
		{"%buffer Binding 2", "%buffer Binding 9", false, false},
		{"%buffer DescriptorSet 0", "%buffer DescriptorSet 1", false, false},
		{"%Buffer Block", "%Buffer BufferBlock", false, false},
		{"%Buffer 0 Offset 0", "%Buffer 0 Offset 64", true, true},
		{"%uint 4", "%uint 3", true, false},
		{"OpTypeArray %image %count", "OpTypeRuntimeArray %image", false, false},
		{"%Push 0 Offset 16", "%Push 0 Offset 20", true, false},
		{"%Push 1 Offset 32", "%Push 1 Offset 36", false, true},
		{"OpEntryPoint Fragment", "OpEntryPoint Vertex", false, false},
	} {
		before, after := reflectText(t, layoutModule), reflectText(t, strings.Replace(layoutModule, c.old, c.edited, 1))
		if fits, back := before.LayoutFits(after), after.LayoutFits(before); fits != c.fits || back != c.back {
			t.Errorf("%q as %q: fits %v, and back %v", c.old, c.edited, fits, back)
		}
	}
}
