package interp_test

import (
	"encoding/binary"
	"errors"
	"math"
	"testing"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

type value = testmod.Value

const glsl = testmod.GLSL

var output = interp.Port{Kind: interp.OutputLocation}

// shader is a fragment shader whose main function is open.
type shader struct {
	*testmod.Module
	main  value
	entry uint32
}

func newShader() shader {
	s := shader{Module: testmod.New(spirv.Version15)}
	s.main, _, s.entry = s.Function(s.Void(), spirv.FunctionControlNone)
	return s
}

// run ends the shader by writing result to its output.
func (s shader) run(result value, input interp.Input) (*interp.Result, error) {
	s.Store(s.Variable(spirv.StorageClassOutput, result.Type), result)
	s.Emit(spirv.OpReturn)
	s.EndFunction()
	return interp.Run(s.Bytes(spirv.ExecutionModelFragment, s.main), input)
}

func (s shader) int(width int, n int64) value { return s.Constant(s.Int(width, true), uint64(n)) }

func (s shader) floats(lanes ...float64) value {
	parts := make([]value, len(lanes))
	for i, x := range lanes {
		parts[i] = s.Constant(s.Float(32), uint64(math.Float32bits(float32(x))))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return s.Composite(s.Vector(s.Float(32), len(parts)), parts...)
}

func (s shader) matrix(columns ...value) value {
	return s.Composite(s.Matrix(columns[0].Type, len(columns)), columns...)
}

// expect runs a shader that computes got, and one that holds want. Each must refine the other.
func expect(t *testing.T, got, want func(shader) value) {
	t.Helper()
	var results [2]*interp.Result
	for i, compute := range []func(shader) value{got, want} {
		s := newShader()
		var err error
		if results[i], err = s.run(compute(s), interp.Input{}); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(results[0].Refines(results[1]), results[1].Refines(results[0])); err != nil {
		t.Error(err)
	}
}

func TestIntegers(t *testing.T) {
	const unknown = 0xBAD
	for _, c := range []struct {
		op       spirv.Op
		width    int
		operands []int64
		want     int64
	}{
		{spirv.OpIAdd, 8, []int64{127, 1}, -128},
		{spirv.OpIMul, 16, []int64{300, 300}, 24464},
		{spirv.OpUDiv, 8, []int64{-2, 3}, 84},
		{spirv.OpSDiv, 64, []int64{-7, 2}, -3},
		{spirv.OpSRem, 32, []int64{-7, 3}, -1},
		{spirv.OpSMod, 32, []int64{-7, 3}, 2},
		{spirv.OpSMod, 8, []int64{7, -3}, -2},
		{spirv.OpSMod, 8, []int64{6, -3}, 0},
		{spirv.OpShiftRightArithmetic, 16, []int64{-32768, 15}, -1},
		{spirv.OpShiftRightLogical, 16, []int64{-32768, 15}, 1},
		{spirv.OpShiftLeftLogical, 16, []int64{1, 16}, unknown},
		{spirv.OpBitReverse, 8, []int64{3}, -64},
		{spirv.OpBitCount, 16, []int64{-1}, 16},
		{spirv.OpBitFieldSExtract, 32, []int64{0xF0, 4, 4}, -1},
		{spirv.OpBitFieldSExtract, 32, []int64{-1, 4, 0}, 0},
		{spirv.OpBitFieldUExtract, 64, []int64{-1, 0, 64}, -1},
		{spirv.OpBitFieldUExtract, 32, []int64{1, 30, 3}, unknown},
		{spirv.OpBitFieldInsert, 32, []int64{0xFFFF, 0x12, 4, 4}, 0xFF2F},
		{glsl + spirv.GLSLSAbs, 8, []int64{-128}, -128},
		{glsl + spirv.GLSLUMin, 8, []int64{-1, 5}, 5},
		{glsl + spirv.GLSLSClamp, 8, []int64{-9, -3, 4}, -3},
		{glsl + spirv.GLSLUClamp, 8, []int64{-9, -3, 4}, unknown},
		{glsl + spirv.GLSLFindILsb, 32, []int64{0}, -1},
		{glsl + spirv.GLSLFindILsb, 32, []int64{40}, 3},
		{glsl + spirv.GLSLFindSMsb, 32, []int64{-1}, -1},
		{glsl + spirv.GLSLFindSMsb, 32, []int64{-9}, 3},
		{glsl + spirv.GLSLFindUMsb, 32, []int64{-9}, 31},
	} {
		t.Run(c.op.String(), func(t *testing.T) {
			expect(t, func(s shader) value {
				var operands []value
				for _, n := range c.operands {
					operands = append(operands, s.int(c.width, n))
				}
				return s.Op(c.op, operands[0].Type, operands...)
			}, func(s shader) value {
				if c.want == unknown {
					return s.Op(spirv.OpUndef, s.Int(c.width, true))
				}
				return s.int(c.width, c.want)
			})
		})
	}
}

func TestFloats(t *testing.T) {
	type v = []float64
	nan, negativeZero := math.NaN(), math.Copysign(0, -1)
	for _, c := range []struct {
		op       spirv.Op
		operands []v
		want     v // Nil for an undefined scalar.
	}{
		{spirv.OpFAdd, []v{{16777216, negativeZero}, {1, 0}}, v{16777216, 0}},
		{spirv.OpFDiv, []v{{1, 0}, {negativeZero, 0}}, v{math.Inf(-1), nan}},
		{spirv.OpFMod, []v{{-7, 7}, {3, -3}}, v{2, -2}},
		{spirv.OpFRem, []v{{-7, 7}, {3, -3}}, v{-1, 1}},
		{spirv.OpQuantizeToF16, []v{{2049, 70000}}, v{2048, math.Inf(1)}},
		{spirv.OpDot, []v{{16777216, 1, 1}, {1, 1, 1}}, v{16777216}},
		{glsl + spirv.GLSLRoundEven, []v{{2.5, -0.5}}, v{2, negativeZero}},
		{glsl + spirv.GLSLRound, []v{{2.5}}, nil},
		{glsl + spirv.GLSLFract, []v{{-0.25}}, v{0.75}},
		{glsl + spirv.GLSLFMin, []v{{nan}, {1}}, nil},
		{glsl + spirv.GLSLNMin, []v{{nan, 3}, {1, 2}}, v{1, 2}},
		{glsl + spirv.GLSLFMix, []v{{2}, {6}, {0.25}}, v{3}},
		{glsl + spirv.GLSLStep, []v{{1, 1}, {1, 0}}, v{1, 0}},
		{glsl + spirv.GLSLSmoothStep, []v{{0}, {4}, {1}}, v{0.15625}},
		{glsl + spirv.GLSLPow, []v{{2}, {10}}, v{1024}},
		{glsl + spirv.GLSLSqrt, []v{{-1}}, nil},
		{glsl + spirv.GLSLDistance, []v{{4, 5}, {1, 1}}, v{5}},
		{glsl + spirv.GLSLCross, []v{{1, 2, 3}, {4, 5, 6}}, v{-3, 6, -3}},
		{glsl + spirv.GLSLReflect, []v{{1, -1}, {0, 1}}, v{1, 1}},
		{glsl + spirv.GLSLRefract, []v{{0, -1}, {0, 1}, {0.5}}, v{0, -1}},
	} {
		t.Run(c.op.String(), func(t *testing.T) {
			expect(t, func(s shader) value {
				var operands []value
				for _, lanes := range c.operands {
					operands = append(operands, s.floats(lanes...))
				}
				return s.Op(c.op, s.Vector(s.Float(32), max(1, len(c.want))), operands...)
			}, func(s shader) value {
				if c.want == nil {
					return s.Op(spirv.OpUndef, s.Float(32))
				}
				return s.floats(c.want...)
			})
		})
	}
}

func TestMatrices(t *testing.T) {
	tall := func(s shader) value { return s.matrix(s.floats(1, 2, 3), s.floats(4, 5, 6)) }
	square := func(s shader) value { return s.matrix(s.floats(1, 2), s.floats(3, 4)) }
	check := func(op spirv.Op, want func(shader) value, operands ...func(shader) value) {
		t.Helper()
		expect(t, func(s shader) value {
			var values []value
			for _, operand := range operands {
				values = append(values, operand(s))
			}
			return s.Op(op, want(s).Type, values...)
		}, want)
	}
	vector := func(lanes ...float64) func(shader) value { return func(s shader) value { return s.floats(lanes...) } }
	check(spirv.OpMatrixTimesVector, vector(41, 52, 63), tall, vector(1, 10))
	check(spirv.OpVectorTimesMatrix, vector(321, 654), vector(1, 10, 100), tall)
	check(glsl+spirv.GLSLDeterminant, vector(-2), square)
	check(spirv.OpMatrixTimesMatrix, func(s shader) value { return s.matrix(s.floats(9, 12, 15), s.floats(19, 26, 33)) }, tall, square)
	check(spirv.OpOuterProduct, func(s shader) value { return s.matrix(s.floats(2, 4, 6), s.floats(3, 6, 9)) }, vector(1, 2, 3), vector(2, 3))
	check(spirv.OpTranspose, func(s shader) value { return s.matrix(s.floats(1, 4), s.floats(2, 5), s.floats(3, 6)) }, tall)
	check(glsl+spirv.GLSLMatrixInverse, func(s shader) value { return s.matrix(s.floats(-2, 1), s.floats(1.5, -0.5)) }, square)
}

func TestPacking(t *testing.T) {
	word := func(n int) func(shader) value { return func(s shader) value { return s.Uint(n) } }
	expect(t, func(s shader) value {
		return s.Op(spirv.OpBitcast, s.Int(32, false), s.Composite(s.Vector(s.Int(16, true), 2), s.int(16, -300), s.int(16, 21)))
	}, word(0x0015FED4))
	expect(t, func(s shader) value { return s.Op(glsl+spirv.GLSLPackHalf2x16, s.Int(32, false), s.floats(-2, 1)) }, word(0x3C00C000))
	expect(t, func(s shader) value {
		return s.Op(glsl+spirv.GLSLPackSnorm4x8, s.Int(32, false), s.floats(-3, 0, 0.25, 1))
	}, word(0x7F200081))
}

func TestHalves(t *testing.T) {
	for bits, x := range map[uint64]float64{0x3C00: 1, 0xC100: -2.5, 0x7BFF: 65504, 0x0400: 0x1p-14, 0x0001: 0x1p-24, 0xFC00: math.Inf(-1)} {
		if got := interp.FloatValue(bits, 16); got != x {
			t.Errorf("%#x is %g, want %g", bits, got, x)
		}
	}
	for bits := range uint64(0x7BFF) {
		low, high := interp.FloatValue(bits, 16), interp.FloatValue(bits+1, 16)
		middle := (low + high) / 2
		for x, want := range map[float64]uint64{
			low: bits, -high: bits + 1 | 0x8000, middle: bits + bits&1, math.Nextafter(middle, low): bits, math.Nextafter(middle, high): bits + 1,
		} {
			if got := interp.FloatBits(x, 16); got != want {
				t.Fatalf("%g rounds to %#x, want %#x", x, got, want)
			}
		}
	}
}

func TestPhisUpdateAtOnce(t *testing.T) {
	expect(t, func(s shader) value {
		u32, loop, merge := s.Int(32, false), s.NewID(), s.NewID()
		s.Emit(spirv.OpBranch, loop)
		s.Emit(spirv.OpLabel, loop)
		a, closeA := s.LoopPhi(s.Uint(0), s.entry)
		b, closeB := s.LoopPhi(s.Uint(1), s.entry)
		sum := s.Op(spirv.OpIAdd, u32, a, b)
		closeB(a, loop)
		closeA(sum, loop)
		again := s.Op(spirv.OpULessThan, s.Bool(), sum, s.Uint(100))
		s.Emit(spirv.OpLoopMerge, merge, loop, spirv.LoopControlNone)
		s.Emit(spirv.OpBranchConditional, again.ID, loop, merge)
		s.Emit(spirv.OpLabel, merge)
		return sum
	}, func(s shader) value { return s.Uint(144) })
}

func TestBuffersAliasAndKeepTheirLayout(t *testing.T) {
	s := newShader()
	f32 := s.Float(32)
	block := s.Block(spirv.DecorationBlock, f32, s.Matrix(s.Vector(f32, 2), 2)) // The matrix is row-major.
	first, second := s.Buffer(spirv.StorageClassStorageBuffer, block, 0), s.Buffer(spirv.StorageClassStorageBuffer, block, 1)
	column := s.Global(spirv.OpSpecConstant, s.Int(32, false), 0)
	s.Decorate(column.ID, spirv.DecorationSpecId, 7)
	s.Store(s.Chain(s.Vector(f32, 2), first, s.Uint(1), column), s.floats(3, 5))

	port := interp.Port{Kind: interp.Binding}
	result, err := s.run(s.Load(s.Chain(f32, second, s.Uint(1), s.Uint(1), s.Uint(1))), interp.Input{
		Memory:  map[interp.Port][]byte{port: make([]byte, block.Size)},
		Aliases: map[interp.Port]interp.Port{{Kind: interp.Binding, Number: 1}: port},
		Spec:    map[uint32]uint64{7: 1},
	})
	if err != nil {
		t.Fatal(err)
	}
	at := func(p interp.Port, offset int) float32 {
		return math.Float32frombits(binary.LittleEndian.Uint32(result.Memory[p].Bytes[offset:]))
	}
	if got := [...]float32{at(port, testmod.Slot+4), at(port, 2*testmod.Slot+4), at(output, 0)}; got != [...]float32{3, 5, 5} {
		t.Errorf("got %v", got)
	}
}

func TestUndefinedValuesMayOnlyBeRefined(t *testing.T) {
	shuffle := func(lane uint32) *interp.Result {
		s := newShader()
		unknown := s.Load(s.Variable(spirv.StorageClassWorkgroup, s.floats(0, 0).Type))
		result, err := s.run(s.Raw(spirv.OpVectorShuffle, unknown.Type, s.floats(1, 2).ID, unknown.ID, 1, lane), interp.Input{})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	vague, exact := shuffle(2), shuffle(0)
	if err := exact.Refines(vague); err != nil {
		t.Error(err)
	}
	for _, wrong := range []*interp.Result{vague, shuffle(1)} {
		if d, ok := errors.AsType[*interp.Difference](wrong.Refines(exact)); !ok || d.Port != output || d.Offset/4 != 1 {
			t.Errorf("got %v, want a difference in the second lane", d)
		}
	}
}

func TestFaults(t *testing.T) {
	branch := func(s shader, op spirv.Op, words ...uint32) {
		next := s.NewID()
		for i, word := range words {
			if word == 0 {
				words[i] = next
			}
		}
		s.Emit(op, words...)
		s.Emit(spirv.OpLabel, next)
	}
	for name, c := range map[string]struct {
		emit func(shader)
		want error
	}{
		"division by zero":  {func(s shader) { s.Op(spirv.OpUMod, s.Int(32, false), s.Uint(1), s.Uint(0)) }, interp.ErrUndefinedBehaviour},
		"division overflow": {func(s shader) { s.Op(spirv.OpSDiv, s.Int(8, true), s.int(8, -128), s.int(8, -1)) }, interp.ErrUndefinedBehaviour},
		"negative index": {func(s shader) {
			s.Chain(s.Bool(), s.Variable(spirv.StorageClassFunction, s.Array(s.Bool(), 300)), s.int(8, -1))
		}, interp.ErrUndefinedBehaviour},
		"branch on uninitialized": {func(s shader) {
			branch(s, spirv.OpBranchConditional, s.Load(s.Variable(spirv.StorageClassWorkgroup, s.Bool())).ID, 0, 0)
		}, interp.ErrUndefinedBehaviour},
		"unreachable": {func(s shader) { branch(s, spirv.OpUnreachable) }, interp.ErrUndefinedBehaviour},
		"endless loop": {func(s shader) {
			loop := s.NewID()
			s.Emit(spirv.OpBranch, loop)
			s.Emit(spirv.OpLabel, loop)
			branch(s, spirv.OpBranch, loop)
		}, interp.ErrBudget},
		"derivative": {func(s shader) { s.Op(spirv.OpDPdx, s.Float(32), s.floats(1)) }, interp.ErrUnsupported},
	} {
		s := newShader()
		c.emit(s)
		if _, err := s.run(s.Uint(0), interp.Input{}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
