package fold

import (
	"math/bits"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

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
