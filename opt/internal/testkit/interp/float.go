package interp

import (
	"math"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// FloatValue returns the number that the bits of a float of the given width stand for.
func FloatValue(bits uint64, width int) float64 {
	switch width {
	case 64:
		return math.Float64frombits(bits)
	case 32:
		return float64(math.Float32frombits(uint32(bits)))
	}
	sign, exponent, fraction := 1-2*float64(bits>>15&1), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

// FloatBits returns the float of the given width that is nearest to x, with ties to even.
func FloatBits(x float64, width int) uint64 {
	switch width {
	case 64:
		return math.Float64bits(x)
	case 32:
		return uint64(math.Float32bits(float32(x)))
	}
	sign, size := math.Float64bits(x)>>63<<15, math.Abs(x)
	switch {
	case math.IsNaN(x):
		return 0x7E00
	case size >= 65520:
		return sign | 0x7C00
	}
	// Count units in the last place. The leading one, and a carry, add to the exponent.
	exponent := max(math.Ilogb(size), -14)
	return sign | (uint64(exponent+14)<<10 + uint64(math.RoundToEven(math.Ldexp(size, 10-exponent))))
}

// precision is the width of a float. Its methods round each step to that width. A
// float64 has enough bits that rounding through it does not change their results.
type precision int

func (p precision) round(x float64) float64 { return FloatValue(FloatBits(x, int(p)), int(p)) }

func (p precision) add(a, b float64) float64 { return p.round(a + b) }
func (p precision) sub(a, b float64) float64 { return p.round(a - b) }
func (p precision) div(a, b float64) float64 { return p.round(a / b) }

// mul converts explicitly, which forbids Go to fuse the product with a later sum.
func (p precision) mul(a, b float64) float64 { return p.round(float64(a * b)) }

// unaryFunction is a function with the closed interval on which it is defined.
type unaryFunction struct {
	apply     func(float64) float64
	low, high float64
}

var (
	infinity = math.Inf(1)
	belowOne = math.Nextafter(1, 0)
)

const aboveZero = math.SmallestNonzeroFloat64

func total(f func(float64) float64) unaryFunction { return unaryFunction{f, -infinity, infinity} }

var unaryFunctions = map[operation]unaryFunction{
	spirv.GLSLRoundEven:   total(math.RoundToEven),
	spirv.GLSLTrunc:       total(math.Trunc),
	spirv.GLSLFAbs:        total(math.Abs),
	spirv.GLSLFloor:       total(math.Floor),
	spirv.GLSLCeil:        total(math.Ceil),
	spirv.GLSLFract:       total(func(x float64) float64 { return x - math.Floor(x) }),
	spirv.GLSLRadians:     total(func(x float64) float64 { return x * (math.Pi / 180) }),
	spirv.GLSLDegrees:     total(func(x float64) float64 { return x * (180 / math.Pi) }),
	spirv.GLSLSin:         total(math.Sin),
	spirv.GLSLCos:         total(math.Cos),
	spirv.GLSLTan:         total(math.Tan),
	spirv.GLSLAsin:        {math.Asin, -1, 1},
	spirv.GLSLAcos:        {math.Acos, -1, 1},
	spirv.GLSLAtan:        total(math.Atan),
	spirv.GLSLSinh:        total(math.Sinh),
	spirv.GLSLCosh:        total(math.Cosh),
	spirv.GLSLTanh:        total(math.Tanh),
	spirv.GLSLAsinh:       total(math.Asinh),
	spirv.GLSLAcosh:       {math.Acosh, 1, infinity},
	spirv.GLSLAtanh:       {math.Atanh, -belowOne, belowOne},
	spirv.GLSLExp:         total(math.Exp),
	spirv.GLSLExp2:        total(math.Exp2),
	spirv.GLSLLog:         {math.Log, aboveZero, infinity},
	spirv.GLSLLog2:        {math.Log2, aboveZero, infinity},
	spirv.GLSLSqrt:        {math.Sqrt, 0, infinity},
	spirv.GLSLInverseSqrt: {func(x float64) float64 { return 1 / math.Sqrt(x) }, aboveZero, infinity},
}

// floatOperation computes one lane of an operation whose first operand is a float.
// from is the width of that operand, and to that of the result.
func floatOperation(op operation, x operands, from, to int) scalar {
	a, b, c := FloatValue(x[0], from), FloatValue(x[1], from), FloatValue(x[2], from)
	if op >= spirv.OpFOrdEqual && op <= spirv.OpFUnordGreaterThanEqual {
		return boolean(compareFloats(op, a, b))
	}
	p, defined := precision(from), true
	var r float64
	switch op {
	case spirv.OpIsNan:
		return boolean(math.IsNaN(a))
	case spirv.OpIsInf:
		return boolean(math.IsInf(a, 0))
	case spirv.OpConvertFToU:
		return scalar{bits: uint64(a) & mask(to), undefined: !(a > -1 && a < math.Ldexp(1, to))}
	case spirv.OpConvertFToS:
		limit := math.Ldexp(1, to-1)
		return scalar{bits: uint64(int64(a)) & mask(to), undefined: !(math.Trunc(a) >= -limit && a < limit)}

	case spirv.OpFConvert:
		r = a
	case spirv.OpQuantizeToF16:
		r, defined = precision(16).round(a), a == 0 || !(math.Abs(a) < 0x1p-14)
	case spirv.OpFNegate:
		r = -a
	case spirv.OpFAdd:
		r = a + b
	case spirv.OpFSub:
		r = a - b
	case spirv.OpFMul, spirv.OpVectorTimesScalar, spirv.OpMatrixTimesScalar:
		r = a * b
	case spirv.OpFDiv:
		r = a / b
	case spirv.OpFRem:
		r, defined = math.Mod(a, b), b != 0
	case spirv.OpFMod:
		if r, defined = math.Mod(a, b), b != 0; r != 0 && (r < 0) != (b < 0) {
			r += b
		}

	case glsl + spirv.GLSLRound:
		r, defined = roundEitherWay(a)
	case glsl + spirv.GLSLFSign:
		if defined = !math.IsNaN(a) && !opposedZeros(a, 0); a != 0 {
			r = math.Copysign(1, a)
		}
	case glsl + spirv.GLSLFMin, glsl + spirv.GLSLNMin:
		r, defined = extreme(math.Min, a, b, op == glsl+spirv.GLSLNMin)
	case glsl + spirv.GLSLFMax, glsl + spirv.GLSLNMax:
		r, defined = extreme(math.Max, a, b, op == glsl+spirv.GLSLNMax)
	case glsl + spirv.GLSLFClamp, glsl + spirv.GLSLNClamp:
		raised, ok := extreme(math.Max, a, b, op == glsl+spirv.GLSLNClamp)
		r, defined = extreme(math.Min, raised, c, op == glsl+spirv.GLSLNClamp)
		defined = defined && ok && !(b > c)
	case glsl + spirv.GLSLFMix:
		r = p.mul(a, p.sub(1, c)) + p.mul(b, c)
	case glsl + spirv.GLSLStep:
		r = float64(boolean(!(b < a)).bits)
	case glsl + spirv.GLSLSmoothStep:
		t := min(max(p.div(p.sub(c, a), p.sub(b, a)), 0), 1)
		r, defined = p.mul(t, t)*p.sub(3, p.mul(2, t)), a < b
	case glsl + spirv.GLSLFma:
		r = math.FMA(a, b, c)
	case glsl + spirv.GLSLAtan2:
		r, defined = math.Atan2(a, b), a != 0 || b != 0
	case glsl + spirv.GLSLPow:
		r, defined = math.Pow(a, b), a > 0 || a == 0 && b > 0
	case glsl + spirv.GLSLLdexp:
		r = p.round(math.Ldexp(a, int(min(max(int64(x[1]), -4096), 4096))))
		defined = !math.IsInf(r, 0)
	default:
		f, ok := unaryFunctions[op-glsl]
		if !ok {
			fail(ErrUnsupported, "this operation on floats")
		}
		r, defined = f.apply(a), !(a < f.low || a > f.high)
	}
	return scalar{bits: FloatBits(r, to), undefined: !defined}
}

func compareFloats(op operation, a, b float64) bool {
	// Each ordered comparison is followed by its unordered twin.
	unordered := (op - spirv.OpFOrdEqual) % 2
	if math.IsNaN(a) || math.IsNaN(b) {
		return unordered == 1
	}
	switch op - unordered {
	case spirv.OpFOrdEqual:
		return a == b
	case spirv.OpFOrdNotEqual:
		return a != b
	case spirv.OpFOrdLessThan:
		return a < b
	case spirv.OpFOrdGreaterThan:
		return a > b
	case spirv.OpFOrdLessThanEqual:
		return a <= b
	}
	return a >= b
}

// roundEitherWay leaves the direction of a tie to the implementation.
func roundEitherWay(x float64) (r float64, defined bool) {
	return math.Round(x), math.Abs(x-math.Trunc(x)) != 0.5
}

func opposedZeros(a, b float64) bool { return a == 0 && b == 0 && math.Signbit(a) != math.Signbit(b) }

// extreme picks the lesser or greater operand. Of two zeros either may be picked,
// and likewise of a NaN and a number unless skipNaN is set.
func extreme(pick func(a, b float64) float64, a, b float64, skipNaN bool) (r float64, defined bool) {
	switch {
	case math.IsNaN(a):
		return b, skipNaN
	case math.IsNaN(b):
		return a, skipNaN
	}
	return pick(a, b), !opposedZeros(a, b)
}
