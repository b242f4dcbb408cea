package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
)

// callsWithZero returns a module that calls a function so often with zero, which that squares so many times and stores.
func callsWithZero(t *testing.T, calls, squares int) []byte {
	var main, body strings.Builder
	for i := range calls {
		fmt.Fprintf(&main, "%%call%d = OpFunctionCall %%void %%square %%zero\n", i)
	}
	for i := range squares {
		fmt.Fprintf(&body, "%%x%d = OpIMul %%uint %%x%d %%x%[2]d\n", i+1, i)
	}
	return assemble(t, fmt.Sprintf(`
		OpCapability Shader
		OpMemoryModel Logical GLSL450
		OpEntryPoint Vertex %%main "main" %%out
		OpDecorate %%out Location 0
		%%void = OpTypeVoid
		%%uint = OpTypeInt 32 0
		%%zero = OpConstant %%uint 0
		%%pointer = OpTypePointer Output %%uint
		%%out = OpVariable %%pointer Output
		%%action = OpTypeFunction %%void
		%%consumer = OpTypeFunction %%void %%uint
		%%main = OpFunction %%void None %%action
		%%start = OpLabel
		%s
		OpReturn
		OpFunctionEnd
		%%square = OpFunction %%void None %%consumer
		%%x0 = OpFunctionParameter %%uint
		%%body = OpLabel
		%s
		OpStore %%out %%x%d
		OpReturn
		OpFunctionEnd`, &main, &body, squares))
}

func TestShrinkingTriesFullInliningOnlyWhereItMayWin(t *testing.T) {
	for _, test := range []struct {
		name           string
		calls, squares int
		want           bool
	}{
		{"no call is left", 1, 100, false},
		{"a few copies", 3, 100, true},
		{"many copies", 30, 100, false},
	} {
		c := &pass.Context{M: new(ir.Module)}
		if _, err := parse(t, "-Os").attempt(t.Context(), c, callsWithZero(t, test.calls, test.squares), 0); err != nil || c.TryInlining != test.want {
			t.Errorf("%s: got %v, %v", test.name, c.TryInlining, err)
		}
	}
}

func TestShrinkingKeepsFullInliningWhereTheCopiesFold(t *testing.T) {
	text, err := asm.Disassemble(run(t, callsWithZero(t, 3, 100), "-Os").Module, asm.Options{})
	if err != nil || strings.Contains(string(text), "OpIMul") {
		t.Errorf("got %v and\n%s", err, text)
	}
}
