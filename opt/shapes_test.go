package opt_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
)

// shape is a way in which modules get large, as assembly in which each part is repeated.
// In repeated text # stands for the number of the copy, and @ for the next number.
type shape struct {
	name      string
	n         int // A size at which the module is a few hundred kilobytes.
	largest   int // The last of n, 10n and 100n that the limits of SPIR-V and of inlining allow.
	globals   func(n int) string
	body      func(n int) string // Of main, which has %x, a local, and %v0, an input.
	functions func(n int) string
}

func repeat(n int, text string) string {
	var all strings.Builder
	for i := range n {
		_, _ = strings.NewReplacer("#", strconv.Itoa(i), "@", strconv.Itoa(i+1)).WriteString(&all, text+"\n")
	}
	return all.String()
}

// nest repeats opening n times, and then closing from the last number to the first.
func nest(n int, opening, closing string) string {
	parts := []string{repeat(n, opening)}
	for i := n - 1; i >= 0; i-- {
		parts = append(parts, strings.ReplaceAll(closing, "#", strconv.Itoa(i)))
	}
	return strings.Join(parts, "\n")
}

func each(text string) func(int) string { return func(n int) string { return repeat(n, text) } }

const (
	// step changes %x in a way that nothing folds, and test makes %c# from it.
	step = "%a# = OpLoad %uint %x\n%b# = OpIMul %uint %a# %a#\n%d# = OpIAdd %uint %b# %v0\nOpStore %x %d#\n"
	test = "%t# = OpLoad %uint %x\n%c# = OpULessThan %bool %t# %v0\n"
	// effect keeps a branch from becoming a select.
	effect     = "OpStore %out %d#\n"
	openIf     = test + "OpSelectionMerge %m# None\nOpBranchConditional %c# %then# %m#\n%then# = OpLabel\n"
	closeIf    = "OpBranch %m#\n%m# = OpLabel\n"
	openLoop   = "OpBranch %h#\n%h# = OpLabel\n" + test + "OpLoopMerge %m# %k# None\nOpBranchConditional %c# %body# %m#\n%body# = OpLabel\n" + step
	closeLoop  = "OpBranch %k#\n%k# = OpLabel\nOpBranch %h#\n%m# = OpLabel\n"
	openHelper = "OpFunction %void None %helper\n%x = OpFunctionParameter %local\n%v0 = OpFunctionParameter %uint\n%start = OpLabel\n"
	closeFn    = "OpReturn\nOpFunctionEnd\n"
)

// helper returns a function whose ids, given by suffix, differ from all others.
func helper(suffix, body string) string {
	text := openHelper + body + closeFn
	for _, id := range []string{"%x", "%v0", "%start"} {
		text = strings.ReplaceAll(text, id, id+"_"+suffix)
	}
	return "%f" + suffix + " = " + text
}

var shapes = []shape{
	{name: "long-block", n: 5000, largest: 500000, body: each(step)},
	{name: "many-stores", n: 5000, largest: 500000, body: each(step + effect)},
	{name: "many-branches", n: 1000, largest: 100000, body: each(openIf + step + effect + closeIf)},
	{name: "many-selects", n: 1000, largest: 100000, body: each(openIf + step + closeIf)},
	{name: "many-loops", n: 1000, largest: 100000, body: each(openLoop + closeLoop)},
	{name: "nested-branches", n: 100, largest: 1000, body: func(n int) string { return nest(n, openIf+step+effect, closeIf) }},
	{name: "nested-loops", n: 100, largest: 1000, body: func(n int) string { return nest(n, openLoop, closeLoop) }},
	{name: "many-breaks", n: 1000, largest: 10000, body: func(n int) string {
		return strings.ReplaceAll(openLoop, "#", "_") + repeat(n, step+openIf+"OpBranch %m_\n%m# = OpLabel") + strings.ReplaceAll(closeLoop, "#", "_")
	}},
	{name: "large-switch", n: 1000, largest: 10000, body: func(n int) string {
		return "OpSelectionMerge %end None\nOpSwitch %v0 %end " + repeat(n, "# %case#") + repeat(n, "%case# = OpLabel\n"+step+"OpBranch %end") + "%end = OpLabel\n"
	}},
	{
		name: "many-calls", n: 1000, largest: 10000, body: each("%r# = OpFunctionCall %void %f0 %x %v0"),
		functions: func(int) string { return repeat(1, helper("#", openIf+"OpReturn\n%m# = OpLabel\n"+step+effect)) },
	},
	{
		name: "many-functions", n: 1000, largest: 100000, body: each("%r# = OpFunctionCall %void %f# %x %v0"),
		functions: each(helper("#", openIf+step+effect+closeIf)),
	},
	{
		name: "nested-calls", n: 1000, largest: 100000, body: func(int) string { return "%r = OpFunctionCall %void %f0 %x %v0\n" },
		functions: func(n int) string {
			return repeat(n, helper("#", step+"%r# = OpFunctionCall %void %f@ %x %v0\n")) + helper(strconv.Itoa(n), "")
		},
	},
	{
		name: "many-returns", n: 1000, largest: 10000, body: func(int) string { return "%r = OpFunctionCall %void %f0 %x %v0\n" },
		functions: func(n int) string { return helper("0", repeat(n, step+openIf+"OpReturn\n%m# = OpLabel")) },
	},
	{name: "many-variables", n: 1000, largest: 100000, body: func(n int) string {
		return repeat(n, "%y# = OpVariable %local Function") + repeat(n, "OpStore %y# %v0") +
			repeat(n, openIf+step+effect+"OpStore %y# %d#\n"+closeIf) +
			repeat(n, "%p# = OpLoad %uint %y#\n%q# = OpLoad %uint %x\n%s# = OpIMul %uint %p# %q#\nOpStore %x %s#")
	}},
	{
		name: "many-privates", n: 1000, largest: 100000, globals: each("%y# = OpVariable %private Private"),
		body: each(step + "OpStore %y# %d#\n%p# = OpLoad %uint %y#\nOpStore %out %p#"),
	},
	{
		name: "constant-table", n: 5000, largest: 50000,
		globals: func(n int) string {
			return repeat(n+1, "%k# = OpConstant %uint #") + fmt.Sprintf("%%array = OpTypeArray %%uint %%k%d\n", n) +
				"%table = OpConstantComposite %array " + repeat(n, "%k#") + "%local_array = OpTypePointer Function %array\n"
		},
		body: func(n int) string {
			return repeat(n/10, "%y# = OpVariable %local_array Function") +
				repeat(n/10, "OpStore %y# %table\n%i# = OpLoad %uint %x\n%p# = OpAccessChain %local %y# %i#\n%e# = OpLoad %uint %p#\nOpStore %x %e#")
		},
	},
}

func (s shape) module(tb testing.TB, n int) []byte {
	part := func(text func(int) string) string {
		if text == nil {
			return ""
		}
		return text(n)
	}
	// The variables of the body, if any, must come before the first load.
	body := part(s.body)
	split := 0
	if last := strings.LastIndex(body, " Function\n"); last >= 0 {
		split = last + len(" Function\n")
	}
	module, err := asm.Assemble([]byte(`; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main" %in %out
OpDecorate %in Location 0
OpDecorate %out Location 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%local = OpTypePointer Function %uint
%private = OpTypePointer Private %uint
%input = OpTypePointer Input %uint
%output = OpTypePointer Output %uint
%entry = OpTypeFunction %void
%helper = OpTypeFunction %void %local %uint
%in = OpVariable %input Input
%out = OpVariable %output Output
` + part(s.globals) + "%main = OpFunction %void None %entry\n%start = OpLabel\n%x = OpVariable %local Function\n" + body[:split] +
		"%v0 = OpLoad %uint %in\n%seed = OpNot %uint %v0\nOpStore %x %seed\n" + body[split:] +
		"%last = OpLoad %uint %x\nOpStore %out %last\n" + closeFn + part(s.functions)))
	if err != nil {
		tb.Fatal(err)
	}
	return module
}

func TestShapesAreOptimized(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			input := s.module(t, s.n/10)
			output, err := optimizeTwice(t.Context(), input, "-O")
			if err != nil || len(output) == len(input) {
				t.Fatalf("%d bytes became %d: %v", len(input), len(output), err)
			}
		})
	}
}
