package reduce

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"math/bits"
	"os/exec"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/pipeline"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

var stages = flag.Int("stages", 3, "how many stages of each rule to check in each random program")

func optimize(t *testing.T, module []byte, flags ...string) []byte {
	t.Helper()
	config, err := opt.ParseFlags(flags...)
	if err != nil {
		t.Fatal(err)
	}
	result, err := opt.Optimize(t.Context(), module, config)
	if err != nil {
		t.Fatal(err)
	}
	return result.Module
}

// TestEveryStageIsRight checks what bisection rests on: the optimizer may stop after any rewrite.
func TestEveryStageIsRight(t *testing.T) {
	_, noValidator := exec.LookPath("spirv-val")
	for seed := range *programs {
		program, level := randomProgram(seed), []string{"-O", "-Os"}[seed%2]
		want, err := interp.Run(program.Module, program.Inputs[0])
		if err != nil {
			t.Fatal(err)
		}
		plan, _ := pipeline.Parse([]string{level})
		replay, err := plan.Record(t.Context(), program.Module)
		if err != nil {
			t.Fatal(err)
		}
		checked := map[string]int{}
		for n := range replay.Rewrites + 1 {
			stage, err := replay.Stage(t.Context(), n) // This runs the verifier.
			if err != nil {
				t.Fatalf("program %d, %s: %v", seed, level, err)
			}
			if n == replay.Rewrites && !bytes.Equal(stage.Module, optimize(t, program.Module, level)) {
				t.Errorf("program %d, %s: the last stage is not the optimizer's result", seed, level)
			}
			if checked[stage.LastRewrite.Rule]++; checked[stage.LastRewrite.Rule] > *stages {
				continue
			}
			got, err := interp.Run(stage.Module, program.Inputs[0])
			if err == nil {
				err = got.Refines(want)
			}
			if err == nil && noValidator == nil {
				err = testmod.Validate(stage.Module)
			}
			if err != nil {
				t.Fatalf("program %d, %s, rewrite %d %v: %v", seed, level, n, stage.LastRewrite, err)
			}
		}
	}
}

func lacking(text string) Test {
	return func(_ context.Context, module []byte) (bool, error) {
		return !strings.Contains(disassemble(module), text), nil
	}
}

func TestBisectNamesThePass(t *testing.T) {
	for _, level := range []string{"-O", "-Os"} {
		c, err := Bisect(t.Context(), kitchen(t), []string{level}, watched(t, lacking("OpFunctionCall")))
		if err != nil {
			t.Fatal(err)
		}
		if c.Pass != "inline" || c.SkipFlag != "--skip-pass=inline" || !c.Avoided || c.Tests > bits.Len(uint(c.Rewrites))+4 {
			t.Errorf("%s: %s, %s, %v, in %d tests of %d rewrites", level, c.Pass, c.SkipFlag, c.Avoided, c.Tests, c.Rewrites)
		}
		if !strings.Contains(disassemble(c.Before), "OpFunctionCall") || strings.Contains(disassemble(c.After), "OpFunctionCall") {
			t.Errorf("%s: the call does not go in:\n%s", level, c.Diff)
		}
		if !strings.Contains(c.Diff, " = OpLabel") || strings.Contains(c.Diff, "%* = OpLabel") {
			t.Errorf("%s: want blocks with names:\n%s", level, c.Diff)
		}
	}
}

func TestDiffIgnoresRenumbering(t *testing.T) {
	text := strings.Replace(disassemble(kitchen(t)), "%gain = OpLoad", "%load = OpLoad", 1)
	before, after, _ := strings.Cut(text, "%load = ")
	load, rest, _ := strings.Cut(after, "\n")
	module, err := asm.Assemble([]byte("; Version: 1.3\n" + before + "%load = " + load + "\n%copy = OpCopyObject %float %load\n%gain = OpFNegate %float %copy\n" + rest))
	if err != nil {
		t.Fatal(err)
	}
	c, err := Bisect(t.Context(), module, []string{"--simplify-instructions"}, lacking("OpCopyObject"))
	if err != nil {
		t.Fatal(err)
	}
	if c.Rule != "copy" || strings.Count(c.Diff, "\n-%") != 2 || strings.Count(c.Diff, "\n+%") != 1 || strings.Count(c.Diff, "\n@@") != 1 {
		t.Errorf("want the copy and its one use, got %s:\n%s", c.Rule, c.Diff)
	}
}

func TestBisectNeedsAChange(t *testing.T) {
	if _, err := Bisect(t.Context(), kitchen(t), []string{"-O"}, matching("OpDot")); !errors.Is(err, ErrNotInteresting) {
		t.Errorf("never interesting: %v", err)
	}
	if _, err := Bisect(t.Context(), kitchen(t), []string{"-O"}, matching("OpStore")); err == nil || !strings.Contains(err.Error(), "before the first") {
		t.Errorf("always interesting: %v", err)
	}
}
