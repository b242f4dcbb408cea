package randprog_test

import (
	"bytes"
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
	"github.com/spvd/spvd/opt/internal/testkit/randprog"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

var validated = flag.Int("validate", 200, "how many programs to check with spirv-val")

func TestProgramsAreValid(t *testing.T) {
	testmod.NeedTool(t, "spirv-val")
	for seed := range *validated {
		if err := testmod.Validate(randprog.Programs().Example(seed).Module); err != nil {
			t.Fatalf("example %d: %v", seed, err)
		}
	}
}

func TestProgramsEndWithDefinedResults(t *testing.T) {
	testmod.SeedRapid(t)
	rapid.Check(t, func(t *rapid.T) {
		program := randprog.Programs().Draw(t, "program")
		for _, input := range program.Inputs {
			result, err := interp.Run(program.Module, input)
			if err != nil {
				t.Fatal(err)
			}
			for port, memory := range result.Memory {
				if at := slices.Index(memory.Undefined, true); at >= 0 {
					t.Fatalf("%v is undefined at byte %d", port, at)
				}
			}
		}
	})
}

func TestProgramsAreRepeatable(t *testing.T) {
	for seed := range 20 {
		if !bytes.Equal(randprog.Programs().Example(seed).Module, randprog.Programs().Example(seed).Module) {
			t.Fatalf("example %d changes from run to run", seed)
		}
	}
}

// A generator is of use only if a wrong instruction changes the result. Some faults
// must escape: they are on paths not taken, or in code that is dead on purpose.
func TestPlantedFaultsShow(t *testing.T) {
	swaps := map[spirv.Op]spirv.Op{
		spirv.OpISub: spirv.OpIAdd, spirv.OpBitwiseXor: spirv.OpBitwiseAnd, spirv.OpSNegate: spirv.OpNot,
		spirv.OpFMul: spirv.OpFSub, spirv.OpSLessThan: spirv.OpSGreaterThanEqual,
	}
	planted, shown := 0, 0
	for seed := range 400 {
		program := randprog.Programs().Example(seed)
		module, err := spirv.Parse(nil, program.Module)
		if err != nil {
			t.Fatal(err)
		}
		var sites []int
		for at := spirv.HeaderWords; at < len(module.Words); at += int(module.Words[at] >> 16) {
			if swaps[spirv.Op(module.Words[at])] != 0 {
				sites = append(sites, at)
			}
		}
		if len(sites) == 0 {
			continue
		}
		word := &module.Words[sites[seed%len(sites)]]
		*word = *word&^0xFFFF | uint32(swaps[spirv.Op(*word)])
		planted++
		if slices.ContainsFunc(program.Inputs, func(input interp.Input) bool {
			want, _ := interp.Run(program.Module, input)
			got, err := interp.Run(module.Bytes(), input)
			return err != nil || got.Refines(want) != nil
		}) {
			shown++
		}
	}
	t.Logf("%d of %d planted faults showed", shown, planted)
	if 3*shown < planted {
		t.Error("want at least a third")
	}
}

func BenchmarkGenerate(b *testing.B) {
	programs, size := randprog.Programs(), 0
	for seed := 0; b.Loop(); seed++ {
		size += len(programs.Example(seed).Module)
	}
	b.ReportMetric(float64(size/b.N), "bytes/program")
}
