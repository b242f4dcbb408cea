package opt_test

import (
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
)

// diamond has a place for a use in each block, and in a second function.
const diamond = `OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %in
OpExecutionMode %main OriginUpperLeft
OpDecorate %in Location 0
%void = OpTypeVoid
%bool = OpTypeBool
%float = OpTypeFloat 32
%input = OpTypePointer Input %float
%procedure = OpTypeFunction %void
%takes_float = OpTypeFunction %void %float
%in = OpVariable %input Input
%one = OpConstant %float 1
%main = OpFunction %void None %procedure
%entry = OpLabel
; first
%x = OpLoad %float %in
%c = OpFOrdLessThan %bool %x %one
OpSelectionMerge %merge None
OpBranchConditional %c %left %right
%left = OpLabel
%l = OpFAdd %float %x %one
; left
OpBranch %merge
%right = OpLabel
%r = OpFMul %float %x %x
; right
OpBranch %merge
%merge = OpLabel
%m = OpPhi %float %l %left %r %right
; merge
%call = OpFunctionCall %void %other %m
OpReturn
OpFunctionEnd
%other = OpFunction %void None %takes_float
%param = OpFunctionParameter %float
%body = OpLabel
; other
OpReturn
OpFunctionEnd
`

func TestAnOperandMustBeAValueOnEveryPath(t *testing.T) {
	const early, foreign, noValue = "not defined on every path", "does not exist", "not a value"
	for place, causes := range map[string]map[string]string{
		"first": {"%one": "", "%x": early, "%use": early, "%l": early, "%param": foreign, "%float": noValue, "%other": noValue},
		"left":  {"%x": "", "%l": "", "%r": early, "%m": early, "%left": noValue},
		"right": {"%x": "", "%r": "", "%l": early},
		"merge": {"%x": "", "%m": "", "%l": early, "%r": early},
		"other": {"%one": "", "%param": "", "%x": foreign, "%m": foreign},
	} {
		for operand, cause := range causes {
			module, err := asm.Assemble([]byte(strings.Replace(diamond, "; "+place, "%use = OpFSub %float %one "+operand, 1)))
			if err != nil {
				t.Fatal(err)
			}
			if _, err = optimizeWith(t.Context(), module, "-O"); (err == nil) != (cause == "") || err != nil && !strings.Contains(err.Error(), cause) {
				t.Errorf("%s in %s: got %v, want %q", operand, place, err, cause)
			}
		}
	}
}

func TestTheFileOfASourceMustBeAString(t *testing.T) {
	module, err := asm.Assemble([]byte(strings.Replace(diamond, "OpDecorate", "OpSource GLSL 450 %takes_float\nOpDecorate", 1)))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := optimizeWith(t.Context(), module, "-O"); err == nil || !strings.Contains(err.Error(), "not an OpString") {
		t.Errorf("got %v", err)
	}
}
