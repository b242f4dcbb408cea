package reduce

import (
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

func kitchen(t *testing.T) []byte {
	t.Helper()
	text, err := os.ReadFile("testdata/kitchen.spvasm")
	if err != nil {
		t.Fatal(err)
	}
	module, err := asm.Assemble(text)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func disassemble(module []byte) string {
	text, err := asm.Disassemble(module, asm.Options{NoHeader: true, NoIndent: true})
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// TestReductions applies each reduction at all of its places.
func TestReductions(t *testing.T) {
	for name, c := range map[string]struct {
		reduction  reduction
		has, lacks string // Patterns, with ";" between them.
	}{
		"debug info":        {dropDebugInfo, "OpDecorate", "OpName;OpMemberName;OpSource;OpLine"},
		"entry points":      {dropEntryPoints, "OpEntryPoint Fragment", "OpEntryPoint Vertex"},
		"unused":            {dropUnused, "Location 0;%scale = ", "%spare;Location 1"},
		"calls":             {dropCalls, "%scale = ;OpUndef %float", "OpFunctionCall"},
		"calls and callees": {dropCallsAndCallees, "OpUndef %float", "OpFunctionCall;%scale"},
		"instructions":      {dropInstructions, "OpFunctionCall;OpLoopMerge", "OpLoad;OpPhi;OpStore;OpUndef %_ptr;(?s)OpUndef %float.*OpUndef %float"},
		"empty constructs":  {dropEmptyConstructs, "OpSelectionMerge;OpLoopMerge", "OpSwitch"},
		"constructs":        {dropConstructs, "OpLoad", "Merge;Sqrt;OpStore"},
		"largest arms":      {takeLargestArms, "Sqrt;OpStore", "OpBranchConditional;OpFNegate"},
		"smallest arms":     {takeSmallestArms, "OpFNegate", "OpBranchConditional;Sqrt;OpStore"},
		"cases":             {dropCases, `OpSwitch %\w+ %\w+\n`, " 7 %"},
		"loops":             {loopsToSelections, "OpStore;%sum = ;(?s)OpFOrdLessThan.*OpSelectionMerge", "OpLoopMerge"},
		"constants":         {constantsToUndef, "OpAccessChain .* %int_1", "%float_2"},
		"decorations":       {dropDecorations, "OriginUpperLeft;Offset 16;Binding;Block;Location", "Invariant;Relaxed;EarlyFragment"},
		"members":           {dropMembers, `OpTypeStruct %float\n;%Params 0 Offset 16;%Params 0 "gain";OpAccessChain .* %int_0`, "unread;%int_1"},
		"parameters":        {dropParameters, `OpFunctionCall %float %scale\n`, "OpFunctionParameter"},
		"results":           {dropResults, "OpFunctionCall %void;OpFMul", "OpReturnValue"},
		"earlier values":    {valuesToEarlierValues, "OpStore .* %gain", "OpFAdd;Sqrt;OpUndef"},
		"zero":              {valuesToZero, "OpStore .* %float_0", "OpLoad;OpUndef"},
		"one":               {valuesToOne, "OpStore .* %float_1;OpBranchConditional %true", "OpLoad;OpUndef"},
	} {
		t.Run(name, func(t *testing.T) {
			e := &editor{Module: new(ir.Module), ctx: t.Context(), places: span{to: math.MaxInt}}
			module := e.apply(c.reduction, kitchen(t))
			if module == nil {
				t.Fatal(e.Verify())
			}
			text := disassemble(module)
			for want, patterns := range map[bool]string{true: c.has, false: c.lacks} {
				for pattern := range strings.SplitSeq(patterns, ";") {
					if regexp.MustCompile(pattern).MatchString(text) != want {
						t.Errorf("match of %q is not %v in:\n%s", pattern, want, text)
					}
				}
			}
			testmod.NeedTool(t, "spirv-val")
			if err := testmod.Validate(module); err != nil {
				t.Error(err)
			}
		})
	}
}
