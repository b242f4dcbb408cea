package reduce

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"hash/crc32"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/testkit/randprog"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

var programs = flag.Int("programs", 3, "how many random programs each test takes")

func randomProgram(seed int) randprog.Program { return randprog.Programs().Example(seed) }

func matching(pattern string) Test {
	return func(_ context.Context, module []byte) (bool, error) {
		return regexp.MatchString(pattern, disassemble(module))
	}
}

// watched fails t if test gets the same bytes twice, or a module that the verifier rejects.
func watched(t *testing.T, test Test) Test {
	var seen sync.Map
	return func(ctx context.Context, module []byte) (bool, error) {
		if _, again := seen.LoadOrStore(string(module), true); again {
			t.Error("the test ran twice on the same module")
		}
		var m ir.Module
		if err := m.Decode(module); err != nil {
			return false, err
		}
		if err := m.Verify(); err != nil {
			return false, err
		}
		return test(ctx, module)
	}
}

// fickle accepts the input, and one in so many of the other modules, for no reason.
func fickle(input []byte, oneIn uint32) Test {
	return func(_ context.Context, module []byte) (bool, error) {
		return bytes.Equal(module, input) || crc32.ChecksumIEEE(module)%oneIn == 0, nil
	}
}

func TestLeavesOnlyWhatTheTestNeeds(t *testing.T) {
	result, err := Reduce(t.Context(), kitchen(t), watched(t, matching("OpFMul")), Options{})
	if err != nil {
		t.Fatal(err)
	}
	const want = `OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %1 "main"
OpExecutionMode %1 OriginUpperLeft
%void = OpTypeVoid
%3 = OpTypeFunction %void
%float = OpTypeFloat 32
%5 = OpUndef %float
%1 = OpFunction %void None %3
%6 = OpLabel
%7 = OpFMul %float %5 %5
OpReturn
OpFunctionEnd
`
	if got := disassemble(result.Module); got != want || result.Tests > 40 {
		t.Errorf("after %d tests:\n%s", result.Tests, got)
	}
}

func TestCanAvoidUndefinedValues(t *testing.T) {
	result, err := Reduce(t.Context(), kitchen(t), func(_ context.Context, module []byte) (bool, error) {
		text := disassemble(module)
		return strings.Contains(text, "OpFMul") && !strings.Contains(text, "OpUndef"), nil
	}, Options{})
	if text := disassemble(result.Module); err != nil || strings.Contains(text, "OpVariable") || strings.Contains(text, "OpBranch") {
		t.Errorf("%v:\n%s", err, text)
	}
}

func TestJobsGiveTheSameResult(t *testing.T) {
	for seed := range *programs {
		module := randomProgram(seed).Module
		var results [2]Result
		for i, jobs := range []int{1, 5} {
			var err error
			if results[i], err = Reduce(t.Context(), module, watched(t, fickle(module, 4)), Options{Jobs: jobs}); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(results[0].Module, results[1].Module) || len(results[0].Module) >= len(module) {
			t.Errorf("program %d of %d bytes became %d and %d", seed, len(module), len(results[0].Module), len(results[1].Module))
		}
	}
}

// TestCandidatesAreValid has a test that wants some control flow, so that the search gets to every reduction.
func TestCandidatesAreValid(t *testing.T) {
	testmod.NeedTool(t, "spirv-val")
	for seed := range *programs {
		module := randomProgram(seed).Module
		shape := func(module []byte) int {
			text := disassemble(module)
			return min(strings.Count(text, "Merge "), 4) + min(strings.Count(text, "OpAccessChain"), 2) + min(strings.Count(text, "OpFunctionCall"), 1)
		}
		want := shape(module)
		_, err := Reduce(t.Context(), module, func(_ context.Context, candidate []byte) (bool, error) {
			return shape(candidate) == want, testmod.Validate(candidate)
		}, Options{})
		if err != nil {
			t.Errorf("program %d: %v", seed, err)
		}
	}
}

func TestInterruptionKeepsTheBest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	module := kitchen(t)
	var last Result
	result, err := Reduce(ctx, module, matching("OpFMul"), Options{Progress: func(r Result) error {
		if last = r; len(r.Module) < len(module) {
			cancel()
		}
		return nil
	}})
	if !errors.Is(err, context.Canceled) || len(result.Module) >= len(module) || !bytes.Equal(result.Module, last.Module) {
		t.Errorf("got %d bytes and %v, want the %d of the last progress", len(result.Module), err, len(last.Module))
	}
}

func TestErrors(t *testing.T) {
	if _, err := Reduce(t.Context(), kitchen(t), matching("OpDot"), Options{}); !errors.Is(err, ErrNotInteresting) {
		t.Errorf("an input that fails the test: %v", err)
	}
	if _, err := Reduce(t.Context(), kitchen(t)[:400], matching(""), Options{}); err == nil {
		t.Error("half a module is accepted")
	}
	broken, runs := errors.New("no device"), 0
	result, err := Reduce(t.Context(), kitchen(t), func(context.Context, []byte) (bool, error) {
		if runs++; runs == 3 {
			return true, broken
		}
		return true, nil
	}, Options{})
	if !errors.Is(err, broken) || result.Tests != 2 || result.Module == nil {
		t.Errorf("a test that breaks: %d tests, %v", result.Tests, err)
	}
}
