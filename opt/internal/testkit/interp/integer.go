package interp

import (
	"math/big"
	"math/bits"

	"github.com/spvd/spvd/opt/internal/spirv"
)

func mask(width int) uint64 { return 1<<width - 1 }

func signed(x uint64, width int) int64 { return int64(x<<(64-width)) >> (64 - width) }

func boolean(b bool) scalar {
	if b {
		return scalar{bits: 1}
	}
	return scalar{}
}

func isDivision(op operation) bool {
	return op == spirv.OpUDiv || op == spirv.OpUMod || op == spirv.OpSDiv || op == spirv.OpSRem || op == spirv.OpSMod
}

func divisible(op operation, a, b scalar, width int) bool {
	overflows := op != spirv.OpUDiv && op != spirv.OpUMod && !a.undefined && a.bits == 1<<(width-1) && b.bits == mask(width)
	return !b.undefined && b.bits != 0 && !overflows
}

// integerOperation computes one lane of an operation on integers or booleans.
// from is the width of the first operand, and to that of the result.
func integerOperation(op operation, x operands, from, to int) scalar {
	a, b, c := x[0], x[1], x[2]
	sa, sb, sc := signed(a, from), signed(b, from), signed(c, from)
	var r uint64
	defined := true
	switch op {
	case spirv.OpIEqual, spirv.OpLogicalEqual:
		return boolean(a == b)
	case spirv.OpINotEqual, spirv.OpLogicalNotEqual:
		return boolean(a != b)
	case spirv.OpULessThan:
		return boolean(a < b)
	case spirv.OpULessThanEqual:
		return boolean(a <= b)
	case spirv.OpUGreaterThan:
		return boolean(a > b)
	case spirv.OpUGreaterThanEqual:
		return boolean(a >= b)
	case spirv.OpSLessThan:
		return boolean(sa < sb)
	case spirv.OpSLessThanEqual:
		return boolean(sa <= sb)
	case spirv.OpSGreaterThan:
		return boolean(sa > sb)
	case spirv.OpSGreaterThanEqual:
		return boolean(sa >= sb)

	case spirv.OpSNegate:
		r = -a
	case spirv.OpIAdd:
		r = a + b
	case spirv.OpISub:
		r = a - b
	case spirv.OpIMul:
		r = a * b
	case spirv.OpUDiv:
		r = a / b
	case spirv.OpUMod:
		r = a % b
	case spirv.OpSDiv:
		r = uint64(sa / sb)
	case spirv.OpSRem:
		r = uint64(sa % sb)
	case spirv.OpSMod:
		if r = uint64(sa % sb); r != 0 && (sa < 0) != (sb < 0) {
			r += b
		}

	case spirv.OpNot, spirv.OpLogicalNot:
		r = ^a
	case spirv.OpBitwiseAnd:
		r = a & b
	case spirv.OpBitwiseOr:
		r = a | b
	case spirv.OpBitwiseXor:
		r = a ^ b
	case spirv.OpShiftLeftLogical:
		r, defined = a<<b, b < uint64(from)
	case spirv.OpShiftRightLogical:
		r, defined = a>>b, b < uint64(from)
	case spirv.OpShiftRightArithmetic:
		r, defined = uint64(sa>>b), b < uint64(from)
	case spirv.OpBitReverse:
		r = bits.Reverse64(a) >> (64 - from)
	case spirv.OpBitCount:
		r = uint64(bits.OnesCount64(a))
	case spirv.OpBitFieldInsert:
		if defined = fieldFits(c, x[3], from); defined {
			field := mask(int(x[3])) << c
			r = a&^field | b<<c&field
		}
	case spirv.OpBitFieldUExtract:
		if defined = fieldFits(b, c, from); defined {
			r = a >> b & mask(int(c))
		}
	case spirv.OpBitFieldSExtract:
		if defined = fieldFits(b, c, from); defined {
			r = uint64(signed(a>>b, int(c)))
		}

	case spirv.OpUConvert:
		r = a
	case spirv.OpSConvert:
		r = uint64(sa)
	case spirv.OpConvertUToF:
		r = integerToFloat(a, to)
	case spirv.OpConvertSToF:
		r = integerToFloat(sa, to)

	case glsl + spirv.GLSLSAbs:
		r = uint64(max(sa, -sa))
	case glsl + spirv.GLSLSSign:
		r = uint64(min(max(sa, -1), 1))
	case glsl + spirv.GLSLUMin:
		r = min(a, b)
	case glsl + spirv.GLSLUMax:
		r = max(a, b)
	case glsl + spirv.GLSLSMin:
		r = uint64(min(sa, sb))
	case glsl + spirv.GLSLSMax:
		r = uint64(max(sa, sb))
	case glsl + spirv.GLSLUClamp:
		r, defined = min(max(a, b), c), b <= c
	case glsl + spirv.GLSLSClamp:
		r, defined = uint64(min(max(sa, sb), sc)), sb <= sc
	case glsl + spirv.GLSLFindILsb:
		r = uint64(bits.Len64(a&-a) - 1)
	case glsl + spirv.GLSLFindUMsb:
		r = uint64(bits.Len64(a) - 1)
	case glsl + spirv.GLSLFindSMsb:
		r = uint64(bits.Len64(uint64(max(sa, ^sa))) - 1)
	default:
		fail(ErrUnsupported, "this operation on integers")
	}
	return scalar{bits: r & mask(to), undefined: !defined}
}

func fieldFits(offset, count uint64, width int) bool {
	return offset <= uint64(width) && count <= uint64(width)-offset
}

// integerToFloat rounds once. An integer that a float64 cannot hold overflows a half anyway.
func integerToFloat[T int64 | uint64](x T, width int) uint64 {
	if width == 32 {
		return FloatBits(float64(float32(x)), width)
	}
	return FloatBits(float64(x), width)
}

// extended computes one lane of an operation whose result has twice the width of its operands.
func extended(op operation, a, b scalar, width int) (low, high scalar) {
	if a.undefined || b.undefined {
		return undefined, undefined
	}
	x, y := new(big.Int).SetUint64(a.bits), new(big.Int).SetUint64(b.bits)
	switch op {
	case spirv.OpIAddCarry:
		x.Add(x, y)
	case spirv.OpISubBorrow:
		return scalar{bits: (a.bits - b.bits) & mask(width)}, boolean(a.bits < b.bits)
	case spirv.OpUMulExtended:
		x.Mul(x, y)
	default:
		x.Mul(x.SetInt64(signed(a.bits, width)), y.SetInt64(signed(b.bits, width)))
	}
	ones := new(big.Int).SetUint64(mask(width))
	low.bits = y.And(x, ones).Uint64()
	high.bits = y.And(x.Rsh(x, uint(width)), ones).Uint64()
	return low, high
}
