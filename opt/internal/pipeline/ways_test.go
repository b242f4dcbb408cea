package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
)

// calls returns a module whose main calls a function so many times with the argument. Unless the tested
// value is zero, that squares its parameter, %x0, a hundred times and stores it.
func calls(t *testing.T, times int, argument, tested string) []byte {
	const squares = 100
	var main, body strings.Builder
	for i := range times {
		fmt.Fprintf(&main, "%%call%d = OpFunctionCall %%void %%square %s\n", i, argument)
	}
	for i := range squares {
		fmt.Fprintf(&body, "%%x%d = OpIMul %%uint %%x%d %%x%[2]d\n", i+1, i)
	}
	return assemble(t, fmt.Sprintf(`
		OpCapability Shader
		OpMemoryModel Logical GLSL450
		OpEntryPoint Vertex %%main "main" %%in %%out
		OpDecorate %%in Location 0
		OpDecorate %%out Location 0
		%%void = OpTypeVoid
		%%bool = OpTypeBool
		%%uint = OpTypeInt 32 0
		%%zero = OpConstant %%uint 0
		%%pointer = OpTypePointer Output %%uint
		%%out = OpVariable %%pointer Output
		%%input = OpTypePointer Input %%uint
		%%in = OpVariable %%input Input
		%%action = OpTypeFunction %%void
		%%consumer = OpTypeFunction %%void %%uint
		%%main = OpFunction %%void None %%action
		%%start = OpLabel
		%%unknown = OpLoad %%uint %%in
		%s
		OpReturn
		OpFunctionEnd
		%%square = OpFunction %%void None %%consumer
		%%x0 = OpFunctionParameter %%uint
		%%body = OpLabel
		%%loaded = OpLoad %%uint %%in
		%%condition = OpINotEqual %%bool %s %%zero
		OpSelectionMerge %%end None
		OpBranchConditional %%condition %%then %%end
		%%then = OpLabel
		%s
		OpStore %%out %%x%d
		OpBranch %%end
		%%end = OpLabel
		OpReturn
		OpFunctionEnd`, &main, tested, &body, squares))
}

func TestShrinkingTriesFullInliningOnlyWhereItMayWin(t *testing.T) {
	for _, test := range []struct {
		name   string
		module []byte
		tried  bool
		wins   bool
	}{
		{"no call is left", calls(t, 1, "%unknown", "%x0"), false, false},
		{"a few copies", calls(t, 3, "%unknown", "%x0"), true, false},
		{"a few copies that fold", calls(t, 3, "%zero", "%loaded"), true, true},
		{"many copies", calls(t, 30, "%unknown", "%x0"), false, false},
		{"many copies that never run", calls(t, 30, "%zero", "%x0"), true, true},
	} {
		c := &pass.Context{M: new(ir.Module)}
		kept, err := parse(t, "-Os").attempt(t.Context(), c, test.module, 0)
		if err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		if wins := len(run(t, test.module, "-Os").Module) < len(kept.Module); c.TryInlining != test.tried || wins != test.wins {
			t.Errorf("%s: tried: %v, wins: %v", test.name, c.TryInlining, wins)
		}
	}
}
