package fold

import (
	"math"
	"math/bits"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// operands are the bits of one lane of each operand of an instruction.
type operands [4]uint64

func allConstant(args []*ir.Inst) bool {
	for _, arg := range args {
		if !arg.IsConstant() {
			return false
		}
	}
	return true
}

// mapLanes applies eval to constant args lane by lane. A scalar serves every lane.
func (f *Folder) mapLanes(typ *ir.Inst, args []*ir.Inst, eval func(operands) (uint64, bool)) *ir.Inst {
	for _, arg := range args {
		if len(args) > len(operands{}) || arg.Type.IsVector() && arg.Type.Lanes() != typ.Lanes() {
			return nil
		}
	}
	return f.constantOf(typ, func(lane int) (_ uint64, ok bool) {
		var in operands
		for i, arg := range args {
			if in[i], ok = laneBits(arg, lane); !ok {
				return 0, false
			}
		}
		return eval(in)
	})
}

// constantLanes evaluates an operation that works on each lane by itself.
func constantLanes(f *Folder, inst *ir.Inst) *ir.Inst {
	return f.evaluate(inst.Op, inst.Type, inst.Args())
}

// Evaluate returns the constant that inst gives for other, constant operands, or nil.
func (f *Folder) Evaluate(inst *ir.Inst, args []*ir.Inst) *ir.Inst {
	if !slices.Contains(laneWise, inst.Op) || inst.Has(ir.Decorated) || inst.Type.Has(ir.Narrow) {
		return nil
	}
	return f.evaluate(inst.Op, inst.Type, args)
}

func (f *Folder) evaluate(op spirv.Op, typ *ir.Inst, args []*ir.Inst) *ir.Inst {
	if !allConstant(args) {
		return nil
	}
	from, to := args[0].Type.Width(), typ.Width()
	if args[0].Type.Scalar().Op != spirv.OpTypeFloat && typ.Scalar().Op != spirv.OpTypeFloat {
		return f.mapLanes(typ, args, func(in operands) (uint64, bool) { return evalInteger(op, from, in) })
	}
	if !f.roundsEven {
		return nil
	}
	return f.mapLanes(typ, args, func(in operands) (uint64, bool) { return evalFloat(op, from, to, in[0], in[1]) })
}

func truth(b bool) (bits uint64, ok bool) {
	if b {
		return 1, true
	}
	return 0, true
}

// evalInteger computes an integer or logical operation whose first operand has the given width.
// It fails where the result is undefined. Bits above the result's width mean nothing.
func evalInteger(op spirv.Op, width uint, in operands) (result uint64, ok bool) {
	a, b := in[0], in[1]
	sa, sb := ir.SignExtend(a, width), ir.SignExtend(b, width)
	switch op {
	case spirv.OpIAdd:
		return a + b, true
	case spirv.OpISub:
		return a - b, true
	case spirv.OpIMul:
		return a * b, true
	case spirv.OpUDiv, spirv.OpUMod, spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod:
		return divide(op, width, a, b)
	case spirv.OpSNegate:
		return -a, true
	case spirv.OpNot, spirv.OpLogicalNot:
		return ^a, true
	case spirv.OpBitwiseAnd, spirv.OpLogicalAnd:
		return a & b, true
	case spirv.OpBitwiseOr, spirv.OpLogicalOr:
		return a | b, true
	case spirv.OpBitwiseXor:
		return a ^ b, true
	case spirv.OpShiftLeftLogical:
		return a << b, b < uint64(width)
	case spirv.OpShiftRightLogical:
		return a >> b, b < uint64(width)
	case spirv.OpShiftRightArithmetic:
		return uint64(sa >> b), b < uint64(width)
	case spirv.OpUConvert:
		return a, true
	case spirv.OpSConvert:
		return uint64(sa), true
	case spirv.OpBitCount:
		return uint64(bits.OnesCount64(a)), true
	case spirv.OpBitReverse:
		return bits.Reverse64(a) >> (64 - width), true
	case spirv.OpBitFieldInsert:
		mask := ir.LowBits(uint(in[3])) << in[2]
		return a&^mask | b<<in[2]&mask, fieldFits(in[2], in[3], width)
	case spirv.OpBitFieldUExtract:
		return a >> b & ir.LowBits(uint(in[2])), fieldFits(b, in[2], width)
	case spirv.OpBitFieldSExtract:
		return uint64(ir.SignExtend(a>>b, uint(in[2]))), fieldFits(b, in[2], width)
	case spirv.OpIEqual, spirv.OpLogicalEqual:
		return truth(a == b)
	case spirv.OpINotEqual, spirv.OpLogicalNotEqual:
		return truth(a != b)
	case spirv.OpULessThan:
		return truth(a < b)
	case spirv.OpULessThanEqual:
		return truth(a <= b)
	case spirv.OpUGreaterThan:
		return truth(a > b)
	case spirv.OpUGreaterThanEqual:
		return truth(a >= b)
	case spirv.OpSLessThan:
		return truth(sa < sb)
	case spirv.OpSLessThanEqual:
		return truth(sa <= sb)
	case spirv.OpSGreaterThan:
		return truth(sa > sb)
	case spirv.OpSGreaterThanEqual:
		return truth(sa >= sb)
	}
	return 0, false
}

// Integer computes a binary integer operation on scalars of one width, if its result is defined.
func Integer(op spirv.Op, width uint, a, b uint64) (result uint64, ok bool) {
	result, ok = evalInteger(op, width, operands{a, b})
	return result & ir.LowBits(width), ok
}

func fieldFits(offset, count uint64, width uint) bool {
	return offset <= uint64(width) && count <= uint64(width)-offset
}

func divide(op spirv.Op, width uint, a, b uint64) (result uint64, ok bool) {
	sa, sb := ir.SignExtend(a, width), ir.SignExtend(b, width)
	switch {
	case b == 0:
		return 0, false
	case op == spirv.OpUDiv:
		return a / b, true
	case op == spirv.OpUMod:
		return a % b, true
	case sb == -1 && a == 1<<(width-1):
		return 0, false
	case op == spirv.OpSDiv:
		return uint64(sa / sb), true
	}
	remainder := sa % sb
	if op == spirv.OpSMod && remainder != 0 && remainder < 0 != (sb < 0) {
		remainder += sb
	}
	return uint64(remainder), true
}

// evalFloat computes an operation from or to floats. A float64 holds the exact result of
// +, -, * and / on narrower floats closely enough that rounding it again is right.
func evalFloat(op spirv.Op, from, to uint, a, b uint64) (result uint64, ok bool) {
	switch op {
	case spirv.OpConvertUToF:
		return floatBits(float64(a), to, a < 1<<53)
	case spirv.OpConvertSToF:
		x := float64(ir.SignExtend(a, from))
		return floatBits(x, to, math.Abs(x) < 1<<53)
	case spirv.OpFNegate:
		return a ^ 1<<(from-1), true
	}
	x, y := floatValue(a, from), floatValue(b, from)
	switch {
	case op == spirv.OpIsNan:
		return truth(math.IsNaN(x))
	case op == spirv.OpIsInf:
		return truth(math.IsInf(x, 0))
	case !isOrdinary(x, from) || !isOrdinary(y, from):
		return 0, false
	}
	switch op {
	case spirv.OpFAdd:
		return floatBits(x+y, to, true)
	case spirv.OpFSub:
		return floatBits(x-y, to, true)
	case spirv.OpFMul, spirv.OpVectorTimesScalar:
		return floatBits(x*y, to, true)
	case spirv.OpFDiv:
		return floatBits(x/y, to, true)
	case spirv.OpFConvert:
		return floatBits(x, to, true)
	case spirv.OpConvertFToU:
		return uint64(x), x > -1 && x < math.Ldexp(1, int(to))
	case spirv.OpConvertFToS:
		limit := math.Ldexp(1, int(to)-1)
		return uint64(int64(x)), math.Trunc(x) >= -limit && x < limit
	case spirv.OpFOrdEqual, spirv.OpFUnordEqual:
		return truth(x == y)
	case spirv.OpFOrdNotEqual, spirv.OpFUnordNotEqual:
		return truth(x != y)
	case spirv.OpFOrdLessThan, spirv.OpFUnordLessThan:
		return truth(x < y)
	case spirv.OpFOrdLessThanEqual, spirv.OpFUnordLessThanEqual:
		return truth(x <= y)
	case spirv.OpFOrdGreaterThan, spirv.OpFUnordGreaterThan:
		return truth(x > y)
	case spirv.OpFOrdGreaterThanEqual, spirv.OpFUnordGreaterThanEqual:
		return truth(x >= y)
	}
	return 0, false
}

func floatValue(bits uint64, width uint) float64 {
	switch width {
	case 16:
		return spirv.HalfToFloat(uint16(bits))
	case 32:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func roundedBits(x float64, width uint) uint64 {
	switch width {
	case 16:
		return uint64(spirv.FloatToHalf(x))
	case 32:
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// floatBits rounds x to the width. It fails unless x is exact and the result ordinary.
func floatBits(x float64, width uint, exact bool) (bits uint64, ok bool) {
	bits = roundedBits(x, width)
	return bits, exact && isOrdinary(x, width) && isOrdinary(floatValue(bits, width), width)
}

// isOrdinary tells whether x is zero or a normal number at the width.
// Devices differ on denormals, infinities and NaNs, so those are left to them.
func isOrdinary(x float64, width uint) bool {
	smallest := 0x1p-1022
	switch width {
	case 16:
		smallest = 0x1p-14
	case 32:
		smallest = 0x1p-126
	}
	return x == 0 || math.Abs(x) >= smallest && !math.IsInf(x, 0)
}

// constantBitcast repacks the bits of a constant. The first lane is the lowest.
func constantBitcast(f *Folder, inst *ir.Inst) *ir.Inst {
	source := inst.Arg(0)
	from, to := int(source.Type.Width()), int(inst.Type.Width())
	if !source.IsConstant() || from*source.Type.Lanes() != to*inst.Type.Lanes() {
		return nil
	}
	return f.constantOf(inst.Type, func(lane int) (result uint64, ok bool) {
		for done := 0; done < to; done += from {
			bit := lane*to + done
			part, ok := laneBits(source, bit/from)
			if !ok {
				return 0, false
			}
			result |= part >> (bit % from) << done
		}
		return result, true
	})
}

// constantReduction evaluates OpAny, OpAll and OpDot.
func constantReduction(f *Folder, inst *ir.Inst) *ir.Inst {
	if !allConstant(inst.Args()) {
		return nil
	}
	return f.constantOf(inst.Type, func(int) (uint64, bool) {
		a := inst.Arg(0)
		if inst.Op == spirv.OpDot {
			return f.dot(a, func(i int) (uint64, bool) { return laneBits(inst.Arg(1), i) })
		}
		trues := 0
		for i := range a.Type.Lanes() {
			bit, ok := laneBits(a, i)
			if !ok {
				return 0, false
			}
			trues += int(bit)
		}
		return truth(trues == a.Type.Lanes() || inst.Op == spirv.OpAny && trues > 0)
	})
}

// dot sums the products of a constant vector's lanes and other's, rounding at each step.
func (f *Folder) dot(vector *ir.Inst, other func(i int) (uint64, bool)) (sum uint64, ok bool) {
	width := vector.Type.Width()
	sum = 1 << (width - 1) // -0 adds nothing.
	for i := range vector.Type.Lanes() {
		a, aKnown := laneBits(vector, i)
		b, bKnown := other(i)
		product, exists := evalFloat(spirv.OpFMul, width, width, a, b)
		if sum, ok = evalFloat(spirv.OpFAdd, width, width, sum, product); !ok || !aKnown || !bKnown || !exists {
			return 0, false
		}
	}
	return sum, f.roundsEven
}

// constantMatrixProduct evaluates the product of a matrix and a vector, in either order.
func constantMatrixProduct(f *Folder, inst *ir.Inst) *ir.Inst {
	if !allConstant(inst.Args()) {
		return nil
	}
	return f.constantOf(inst.Type, func(lane int) (uint64, bool) {
		if inst.Op == spirv.OpVectorTimesMatrix {
			return f.dot(inst.Arg(0), func(i int) (uint64, bool) { return laneBits(f.m.Element(inst.Arg(1), uint32(lane)), i) })
		}
		return f.dot(inst.Arg(1), func(i int) (uint64, bool) { return laneBits(f.m.Element(inst.Arg(0), uint32(i)), lane) })
	})
}
