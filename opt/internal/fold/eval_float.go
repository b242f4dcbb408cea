package fold

import (
	"math"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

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
