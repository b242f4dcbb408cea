package pass_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/ir"
)

// These are the traps that no golden in testdata/traps can show.

// computeModule assembles a compute shader from declarations and the body of its one function.
func computeModule(t *testing.T, declarations, body string) []byte {
	t.Helper()
	return must(asm.Assemble([]byte(`; Version: 1.3
		OpCapability Shader
		OpCapability Float64
		%glsl = OpExtInstImport "GLSL.std.450"
		OpMemoryModel Logical GLSL450
		OpEntryPoint GLCompute %main "main"
		OpExecutionMode %main LocalSize 1 1 1
		%void = OpTypeVoid
		%uint = OpTypeInt 32 0
		%double = OpTypeFloat 64
		%action = OpTypeFunction %void
		` + declarations + `
		%main = OpFunction %void None %action
		%entry = OpLabel
		` + body + `
		OpReturn
		OpFunctionEnd`)))(t)
}

func optimizeModule(t *testing.T, module []byte, flags ...string) (*opt.Result, error) {
	t.Helper()
	return opt.Optimize(t.Context(), module, must(opt.ParseFlags(flags...))(t))
}

// Go may fuse a product and a sum, and does on arm64. Folding must round between
// them everywhere, or machines that share a cache would disagree on a result.
func TestFoldingNeverFuses(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 17))
	onlyConstant := regexp.MustCompile(`OpConstant %double (\S+)`)
	for checked := 0; checked < 20; {
		x, y, z := random.Float64(), random.Float64(), random.Float64()
		want := float64(x*(1-z)) + float64(y*z) // A conversion forbids fusing.
		if want == math.FMA(x, 1-z, y*z) || want == math.FMA(y, z, x*(1-z)) {
			continue
		}
		checked++
		declarations := fmt.Sprintf(`
			%%x = OpConstant %%double %v
			%%y = OpConstant %%double %v
			%%z = OpConstant %%double %v
			%%rest = OpConstant %%double %v
			%%pair = OpTypeVector %%double 2
			%%values = OpConstantComposite %%pair %%x %%y
			%%weights = OpConstantComposite %%pair %%rest %%z
			%%pointer = OpTypePointer Workgroup %%double
			%%out = OpVariable %%pointer Workgroup`, x, y, z, 1-z)
		for _, sum := range []string{"OpExtInst %double %glsl FMix %x %y %z", "OpDot %double %values %weights"} {
			result := must(optimizeModule(t, computeModule(t, declarations, "%sum = "+sum+"\nOpStore %out %sum"), "-O"))(t)
			text := must(asm.Disassemble(result.Module, asm.Options{}))(t)
			constants := onlyConstant.FindAllSubmatch(text, -1)
			if len(constants) != 1 || must(strconv.ParseFloat(string(constants[0][1]), 64))(t) != want {
				t.Fatalf("%s of %v, %v and %v is not %v:\n%s", sum, x, y, z, want, text)
			}
		}
	}
}

// copyThroughLocal returns a shader that copies a shared array with the given dimensions
// to a local, changes the first element, and copies it back. Spare constants add to its size, and so to its budget.
func copyThroughLocal(t *testing.T, length, dimensions, spare int) []byte {
	t.Helper()
	var declarations strings.Builder
	fmt.Fprintf(&declarations, "%%length = OpConstant %%uint %d\n%%zero = OpConstant %%uint 0\n", length)
	for i := range spare {
		fmt.Fprintf(&declarations, "%%spare%d = OpConstant %%uint %[1]d\n", i)
	}
	element := "%uint"
	for i := range dimensions {
		array := fmt.Sprintf("%%array%d", dimensions-1-i)
		fmt.Fprintf(&declarations, "%s = OpTypeArray %s %%length\n", array, element)
		element = array
	}
	return computeModule(t, declarations.String()+`
		%shared_array = OpTypePointer Workgroup %array0
		%local_array = OpTypePointer Function %array0
		%local_uint = OpTypePointer Function %uint
		%shared = OpVariable %shared_array Workgroup`, `
		%local = OpVariable %local_array Function
		%before = OpLoad %array0 %shared
		OpStore %local %before
		%first = OpAccessChain %local_uint %local`+strings.Repeat(" %zero", dimensions)+`
		OpStore %first %length
		%after = OpLoad %array0 %local
		OpStore %shared %after`)
}

func TestInstructionTooLongToEncode(t *testing.T) {
	module := copyThroughLocal(t, 70_000, 1, 20_000)
	result := must(optimizeModule(t, module, "--scalar-replacement=0"))(t)
	if !bytes.Equal(result.Module, module) || matches("OpCompositeConstruct of more than 65535 words", strings.Join(result.Warnings, "\n")) != 1 {
		t.Errorf("got %d bytes and the warnings %q, want the input and the cause", len(result.Module), result.Warnings)
	}
}

func TestIDBoundIsChecked(t *testing.T) {
	var m ir.Module
	if err := m.Decode(copyThroughLocal(t, 4, 1, 0)); err != nil {
		t.Fatal(err)
	}
	bound := must(m.Encode(ir.DefaultIDLimit))(t).Bound()
	must(m.Encode(bound))(t)
	if _, err := m.Encode(bound - 1); err == nil || !strings.Contains(err.Error(), "id bound") {
		t.Errorf("got error %v, want one about the id bound", err)
	}
}

// Every level of this array is short enough to split, but each of its million elements would take 80 bytes of code.
func TestSplittingHasABudget(t *testing.T) {
	const mostBytes = 4 << 20
	result := must(optimizeModule(t, copyThroughLocal(t, 100, 3, 0), "--scalar-replacement"))(t)
	if len(result.Module) > mostBytes || len(result.Warnings) > 0 {
		t.Errorf("got %d bytes and the warnings %q", len(result.Module), result.Warnings)
	}
}
