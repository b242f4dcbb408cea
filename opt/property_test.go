package opt_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
	"github.com/spvd/spvd/opt/internal/testkit/randprog"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// For a long run:
//
//	go test ./opt -run 'TestRandomPrograms/^-O$' -timeout 0 -rapid.checks 100000 -rapid.seed 2 -validate 2000
var validateSample = flag.Int("validate", 10, "how many outputs of each property test to check with spirv-val")

// passFlags are tested alone and in random sequences.
var passFlags = []string{
	"--inline-entry-points-exhaustive",
	"--merge-return",
	"--scalar-replacement",
	"--private-to-local",
	"--ssa-rewrite",
	"--convert-local-access-chains",
	"--eliminate-local-single-store",
	"--eliminate-dead-inserts",
	"--simplify-instructions",
	"--redundancy-elimination",
	"--ccp",
	"--eliminate-dead-branches",
	"--eliminate-dead-code-aggressive",
	"--merge-blocks",
	"--if-conversion",
	"--loop-unroll",
	"--vector-dce",
	"--copy-propagate-arrays",
	"--reduce-load-size",
	"--combine-access-chains",
	"--eliminate-local-single-block",
	"--eliminate-dead-members",
	"--loop-invariant-code-motion",
	"--wrap-opkill",
	"--remove-duplicates",
	"--canonicalize-ids",
}

func TestRandomPrograms(t *testing.T) {
	testmod.SeedRapid(t)
	sample := 0
	if hasValidator(t) {
		sample = *validateSample
	}
	all := append([]string{"-O", "-Os"}, passFlags...)
	for _, name := range all {
		t.Run(name, func(t *testing.T) { checkRandomPrograms(t, rapid.Just([]string{name}), sample) })
	}
	t.Run("sequences", func(t *testing.T) {
		// A permutation, because rapid's samples favour the start of a list.
		sequences := rapid.Custom(func(t *rapid.T) []string {
			return rapid.Permutation(append(all, passFlags...)).Draw(t, "order")[:rapid.IntRange(3, 16).Draw(t, "length")]
		})
		checkRandomPrograms(t, sequences, sample)
	})
}

// hasValidator reports a missing spirv-val through a subtest, so that the other checks still run.
func hasValidator(t *testing.T) (found bool) {
	t.Run("spirv-val", func(t *testing.T) {
		testmod.NeedTool(t, "spirv-val")
		found = true
	})
	return found
}

func checkRandomPrograms(t *testing.T, flagLists *rapid.Generator[[]string], sample int) {
	t.Parallel()
	ctx, programs := t.Context(), randprog.Programs()
	var failure evidence
	rapid.Check(t, func(t *rapid.T) {
		flags, program := flagLists.Draw(t, "flags"), programs.Draw(t, "program")
		output, err := optimizeTwice(ctx, program.Module, flags...)
		if err == nil && sample > 0 {
			err = testmod.Validate(output)
		}
		if err == nil && !slices.ContainsFunc(flags, func(flag string) bool { return slices.Contains(addsFlow, flag) }) {
			err = noNewFlow(program.Module, output)
		}
		for i := 0; err == nil && i < len(program.Inputs); i++ {
			err = sameResults(program.Module, output, program.Inputs[i])
		}
		if err != nil {
			t.Fatalf("%v: %v\n%s", flags, err, failure.save(program.Module, output))
		}
		if failure.dir == "" { // While rapid shrinks a failure, the checks must stay the same.
			sample--
		}
	})
}

// addsFlow has the flags that make or copy phis and switches. Tools leave these out of their lists to get none.
var addsFlow = []string{"-O", "-Os", "--ssa-rewrite", "--merge-return", "--inline-entry-points-exhaustive", "--loop-unroll"}

func noNewFlow(input, output []byte) error {
	added := map[spirv.Op]int{}
	for step, module := range map[int][]byte{-1: input, 1: output} {
		binary, err := spirv.Parse(nil, module)
		if err != nil {
			return err
		}
		for op := range binary.All() {
			added[op] += step
		}
	}
	if added[spirv.OpPhi] > 0 || added[spirv.OpSwitch] > 0 {
		return fmt.Errorf("%d more phis and %d more switches", added[spirv.OpPhi], added[spirv.OpSwitch])
	}
	return nil
}

// optimizeTwice fails on a warning too: it means that the optimizer gave up.
func optimizeTwice(ctx context.Context, module []byte, flags ...string) ([]byte, error) {
	config, err := opt.ParseFlags(flags...)
	if err != nil {
		return nil, err
	}
	first, err := opt.Optimize(ctx, module, config)
	if err != nil {
		return nil, err
	}
	if len(first.Warnings) > 0 {
		return first.Module, fmt.Errorf("warnings: %q", first.Warnings)
	}
	second, err := opt.Optimize(ctx, module, config)
	if err == nil && !bytes.Equal(first.Module, second.Module) {
		err = errors.New("a second run gave other bytes")
	}
	return first.Module, err
}

func sameResults(original, optimized []byte, input interp.Input) error {
	want, err := interp.Run(original, input)
	if err != nil {
		return fmt.Errorf("the test's own module fails: %w", err)
	}
	got, err := interp.Run(optimized, input)
	if err != nil {
		return err
	}
	return got.Refines(want)
}

// evidence is a folder that outlives a failed test. It holds the last failure,
// which is the smallest that rapid found.
type evidence struct{ dir string }

// save returns the lines that tell where the modules are.
func (e *evidence) save(input, output []byte) string {
	if e.dir == "" {
		dir, err := os.MkdirTemp("", "spvd-failure-")
		if err != nil {
			return err.Error()
		}
		e.dir = dir
	}
	in, out := filepath.Join(e.dir, "input.spv"), filepath.Join(e.dir, "output.spv")
	if err := errors.Join(os.WriteFile(in, input, 0o600), os.WriteFile(out, output, 0o600)); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("input:  %s\noutput: %s", in, out)
}
