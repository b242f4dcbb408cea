package pipeline

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/pass"
)

const sample = "../../../docs/samples/lit.frag.spv"

func run(t *testing.T, module []byte, flags string) *Result {
	t.Helper()
	result, err := parse(t, strings.Fields(flags)...).Run(t.Context(), module)
	if err != nil {
		t.Fatalf("%s: %v", flags, err)
	}
	return result
}

func assemble(t *testing.T, text string) []byte {
	t.Helper()
	module, err := asm.Assemble([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func TestWithNoPassNothingChanges(t *testing.T) {
	module := read(t, sample)
	if got := run(t, module, "--target-env=vulkan1.3 --preserve-bindings "+strings.Join(idle, " ")); !bytes.Equal(got.Module, module) {
		t.Error("the module has changed")
	}
}

func TestReports(t *testing.T) {
	module := read(t, sample)
	plain := run(t, module, "--merge-blocks -O")
	for flag, want := range map[string]string{
		"--print-all":          `(?s)^; IR before pass merge-blocks\nOpCapability.*; IR before pass -O\n.*; IR after pass promote\n.*; IR after last pass\n.*OpFunctionEnd\n\n$`,
		"--time-report":        `(?s)^pass +wall ms +removed\nmerge-blocks +\d+\.\d+ +\d+\n.*\npromote .*\ntotal +\d+\.\d+ +[1-9]\d*\n$`,
		"--validate-after-all": `^$`,
	} {
		got := run(t, module, flag+" --merge-blocks -O")
		if !regexp.MustCompile(want).MatchString(got.Report) || parse(t, flag).Reports() != (got.Report != "") {
			t.Errorf("%s: the report starts %.300q", flag, got.Report)
		}
		if !bytes.Equal(got.Module, plain.Module) {
			t.Errorf("%s changes the result", flag)
		}
	}
}

func TestValidateAfterAllNamesThePass(t *testing.T) {
	p := parse(t, "--validate-after-all", "--unify-const")
	breaks := *pass.UnifyConstants
	breaks.Name, breaks.Module = "breaks", func(c *pass.Context, _ *pass.Policy) {
		c.M.Globals[0].Remove()
		c.Rewrites++
	}
	p.steps[0].ways[0] = &breaks
	module := read(t, sample)
	got, err := p.Run(t.Context(), module)
	if err != nil || !bytes.Equal(got.Module, module) || !strings.Contains(fmt.Sprint(got.Warnings), "internal fault: after breaks") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestIDLimit(t *testing.T) {
	for _, flag := range []string{"--ccp", "--compact-ids", "--canonicalize-ids"} {
		p := parse(t, "--max-id-bound=5000000", flag)
		if p.idLimit != 5000000 {
			t.Fatalf("the limit is %d", p.idLimit)
		}
		p.idLimit = 20 // A module that passes any limit which the flag takes is too large for a test.
		if _, err := p.Run(t.Context(), read(t, sample)); err == nil || !strings.Contains(err.Error(), "passes the limit of 20") {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

func TestEveryPassOfOptimizingMayBeSkipped(t *testing.T) {
	module := read(t, sample)
	for _, level := range []string{"-O", "-Os"} {
		for _, effect := range run(t, module, level).Tallies {
			got := run(t, module, level+" --skip-pass="+effect.Pass)
			if got.Warnings != nil || slices.ContainsFunc(got.Tallies, func(e pass.Tally) bool { return e.Pass == effect.Pass }) {
				t.Errorf("%s without %s: warnings %q, passes %v", level, effect.Pass, got.Warnings, got.Tallies)
			}
		}
	}
}

// debugBuild returns one shader as a compiler might emit it from different checkouts and with different comments.
// The code's own constant 7 comes early where a line number needs it first.
func debugBuild(t *testing.T, path, name string, line int) []byte {
	early, late := fmt.Sprintf("%%n%d = OpConstant %%uint %d", line, line), "%n7 = OpConstant %uint 7"
	if line == 7 {
		late = ""
	}
	return assemble(t, fmt.Sprintf(`
		OpCapability Shader
		%%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
		OpMemoryModel Logical GLSL450
		OpEntryPoint Fragment %%main "main" %%out
		OpExecutionMode %%main OriginUpperLeft
		%%file = OpString %q
		OpSource GLSL 450 %%file
		OpName %%out %q
		OpModuleProcessed %[1]q
		OpDecorate %%out Location 0
		%%void = OpTypeVoid
		%%uint = OpTypeInt 32 0
		%[3]s
		%%n3 = OpConstant %%uint 3
		%%unused = OpConstant %%uint 10%[5]d
		%%source = OpExtInst %%void %%debug DebugSource %%file
		%%procedure = OpTypeFunction %%void
		%%pointer = OpTypePointer Output %%uint
		%%out = OpVariable %%pointer Output
		%[4]s
		%%main = OpFunction %%void None %%procedure
		%%entry = OpLabel
		%%here = OpExtInst %%void %%debug DebugLine %%source %%n%[5]d %%n%[5]d %%n3 %%n3
		OpLine %%file %[5]d 1
		%%sum = OpIAdd %%uint %%n7 %%n3
		OpStore %%out %%sum
		OpReturn
		OpFunctionEnd`, path, name, early, late, line))
}

func TestEssence(t *testing.T) {
	a, b := debugBuild(t, "/home/a/x.frag", "colour", 7), debugBuild(t, "/build/agent/7/x.frag", "tint", 52)
	for flags, shared := range map[string]bool{
		"--strip-debug":                    true,
		"-O --strip-debug":                 true,
		"--strip-debug -Os":                true,
		"--strip-debug --canonicalize-ids": true,
		"--specialize=1=1 --strip-debug":   true,
		"--canonicalize-ids --strip-debug": false,
		"--strip-nonsemantic":              false,
		"-O":                               false,
	} {
		p := parse(t, strings.Fields(flags)...)
		x, y := run(t, a, flags), run(t, b, flags)
		sameEssence := bytes.Equal(p.Essence(a), p.Essence(b))
		sameResult := bytes.Equal(x.Module, y.Module) && slices.Equal(x.Warnings, y.Warnings)
		if sameEssence != shared || sameResult != shared {
			t.Errorf("%s: same essence %v, same result %v, want %v", flags, sameEssence, sameResult, shared)
		}
	}
}

func TestEssenceTellsCodeApart(t *testing.T) {
	p, module := parse(t, "--strip-debug"), debugBuild(t, "x", "y", 9)
	if other := bytes.Replace(module, []byte{128, 0, 5, 0}, []byte{130, 0, 5, 0}, 1); bytes.Equal(p.Essence(module), p.Essence(other)) {
		t.Error("OpIAdd and OpISub have one essence")
	}
	if broken := module[:len(module)-6]; !bytes.Equal(p.Essence(broken), broken) {
		t.Error("a broken module is not its own essence")
	}
}

func TestErrorsSpeakOfTheInput(t *testing.T) {
	module := assemble(t, `OpCapability Shader
		OpCapability Linkage
		OpMemoryModel Logical GLSL450
		%1 = OpString "x"
		%2 = OpTypeVoid
		%3 = OpTypeFunction %2
		%4 = OpFunction %2 None %3
		%5 = OpLabel
		OpStore %90 %90
		OpReturn
		OpFunctionEnd`)
	if _, err := parse(t, "--strip-debug").Run(t.Context(), module); err == nil || !strings.Contains(err.Error(), "%90") {
		t.Errorf("got %v", err)
	}
}

func TestLabelIsNeitherValueNorType(t *testing.T) {
	for _, misuse := range []string{
		"%9 = OpCopyObject %2 %6", "%9 = OpCopyObject %2 %7", "%9 = OpCopyObject %2 %8", "%9 = OpUndef %6", "%9 = OpUndef %7",
	} {
		module := assemble(t, `OpCapability Shader
			OpCapability Linkage
			OpMemoryModel Logical GLSL450
			%1 = OpTypeVoid
			%2 = OpTypeBool
			%3 = OpTypeFunction %1
			%5 = OpFunction %1 None %3
			%6 = OpLabel
			OpBranch %7
			%7 = OpLabel
			`+misuse+`
			OpBranch %8
			%8 = OpLabel
			OpReturn
			OpFunctionEnd`)
		if result, err := parse(t, "-O").Run(t.Context(), module); err == nil {
			t.Errorf("%s is accepted, with the warnings %q", misuse, result.Warnings)
		}
	}
}

func TestModulesBeyondTheOptimizer(t *testing.T) {
	odd := assemble(t, "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\nOpName %1 \"odd\"\n%1 = OpTypeInt 24 0")
	unknown := binary.LittleEndian.AppendUint64(slices.Clone(odd), 1<<32|2<<16|0xFFF0)
	for _, c := range []struct {
		module      []byte
		flags, want string
		keepsName   bool
	}{
		{odd, "-O", "[left unchanged: ", true},
		{odd, "-O --strip-debug", "[not optimized: ", false},
		{odd, "--strip-debug", "[]", false},
		{odd, "--freeze-spec-const", "error: ", false},
		{unknown, "-O", "[left unchanged: ", true},
		{unknown, "-O --strip-debug", "[not optimized: opcode 65520", false},
		{unknown, "--strip-debug", "[]", false},
		{unknown, "--compact-ids", "[the ids were not renumbered", true},
		{unknown, "--canonicalize-ids --strip-debug", "[the ids were not renumbered", false},
		{assemble(t, "OpCapability !65520\nOpMemoryModel Logical GLSL450"), "--strip-debug", "error: cut short", false},
	} {
		result, err := parse(t, strings.Fields(c.flags)...).Run(t.Context(), c.module)
		got := fmt.Sprint("error: ", err)
		if err == nil {
			got = fmt.Sprint(result.Warnings)
		}
		if !strings.HasPrefix(got, c.want) || err == nil && bytes.Contains(result.Module, []byte("odd")) != c.keepsName {
			t.Errorf("%s: got %s, want %s", c.flags, got, c.want)
		}
	}
}

func TestCanonicalIDsIgnoreTheOldOnes(t *testing.T) {
	module := read(t, sample)
	canonical := run(t, module, "--canonicalize-ids").Module
	compact := run(t, canonical, "--compact-ids").Module
	if !bytes.Equal(run(t, compact, "--canonicalize-ids").Module, canonical) || bytes.Equal(compact, canonical) {
		t.Error("the numbering depends on the one before")
	}
}
