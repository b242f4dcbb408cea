package fold

import (
	"math"
	"math/bits"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// constantGLSL evaluates a function of GLSL.std.450, where the specification defines its result.
func constantGLSL(f *Folder, inst *ir.Inst) *ir.Inst {
	args := inst.Args()[1:]
	if !inst.Has(ir.GLSL) || !allConstant(args) {
		return nil
	}
	number, width := inst.Lits()[0], inst.Type.Width()
	for _, arg := range args {
		if arg.Type.Scalar().Op != inst.Type.Scalar().Op || arg.Type.Width() != width {
			return nil
		}
	}
	switch {
	case inst.Type.Scalar().Op == spirv.OpTypeInt:
		return f.mapLanes(inst.Type, args, func(in operands) (uint64, bool) { return evalIntegerGLSL(number, width, in) })
	case !f.roundsEven:
		return nil
	case number == spirv.GLSLLength || number == spirv.GLSLNormalize:
		return f.constantLength(inst, args[0])
	}
	return f.mapLanes(inst.Type, args, func(in operands) (uint64, bool) {
		x, y, z := floatValue(in[0], width), floatValue(in[1], width), floatValue(in[2], width)
		if !isOrdinary(x, width) || !isOrdinary(y, width) || !isOrdinary(z, width) {
			return 0, false
		}
		if result, ok := exactGLSL(number, width, x, y, z); ok {
			return floatBits(result, width, true)
		}
		return approximateBits(approximateGLSL(number, x, y), width)
	})
}

func evalIntegerGLSL(number uint32, width uint, in operands) (result uint64, ok bool) {
	a, b, c := in[0], in[1], in[2]
	sa, sb, sc := ir.SignExtend(a, width), ir.SignExtend(b, width), ir.SignExtend(c, width)
	switch number {
	case spirv.GLSLSAbs:
		return uint64(max(sa, -sa)), true
	case spirv.GLSLSSign:
		return uint64(min(max(sa, -1), 1)), true
	case spirv.GLSLUMin:
		return min(a, b), true
	case spirv.GLSLUMax:
		return max(a, b), true
	case spirv.GLSLSMin:
		return uint64(min(sa, sb)), true
	case spirv.GLSLSMax:
		return uint64(max(sa, sb)), true
	case spirv.GLSLUClamp:
		return min(max(a, b), c), b <= c
	case spirv.GLSLSClamp:
		return uint64(min(max(sa, sb), sc)), sb <= sc
	case spirv.GLSLFindILsb:
		return uint64(bits.Len64(a&-a) - 1), true
	case spirv.GLSLFindUMsb:
		return uint64(bits.Len64(a) - 1), true
	case spirv.GLSLFindSMsb:
		return uint64(bits.Len64(uint64(max(sa, ^sa))) - 1), true
	}
	return 0, false
}

// exactGLSL computes the functions that are made of correctly rounded steps.
func exactGLSL(number uint32, width uint, x, y, z float64) (result float64, ok bool) {
	// Going through the bits also keeps Go from fusing a multiply and an add.
	round := func(v float64) float64 { return floatValue(roundedBits(v, width), width) }
	zerosDiffer := func(a, b float64) bool { return a == b && math.Signbit(a) != math.Signbit(b) }
	switch number {
	case spirv.GLSLRound:
		return math.Round(x), math.Abs(x-math.Trunc(x)) != 0.5
	case spirv.GLSLRoundEven:
		return math.RoundToEven(x), true
	case spirv.GLSLTrunc:
		return math.Trunc(x), true
	case spirv.GLSLFloor:
		return math.Floor(x), true
	case spirv.GLSLCeil:
		return math.Ceil(x), true
	case spirv.GLSLFract:
		return x - math.Floor(x), round(x-math.Floor(x)) < 1
	case spirv.GLSLFAbs:
		return math.Abs(x), true
	case spirv.GLSLFSign:
		if x == 0 {
			return 0, !math.Signbit(x)
		}
		return math.Copysign(1, x), true
	case spirv.GLSLSqrt:
		return math.Sqrt(x), true
	case spirv.GLSLFMin, spirv.GLSLNMin:
		return min(x, y), !zerosDiffer(x, y)
	case spirv.GLSLFMax, spirv.GLSLNMax:
		return max(x, y), !zerosDiffer(x, y)
	case spirv.GLSLFClamp, spirv.GLSLNClamp:
		return min(max(x, y), z), y <= z && !zerosDiffer(x, y) && !zerosDiffer(max(x, y), z)
	case spirv.GLSLStep:
		if y < x {
			return 0, true
		}
		return 1, true
	case spirv.GLSLFMix:
		return round(float64(x*round(1-z))) + round(float64(y*z)), true
	case spirv.GLSLFma: // Only where fusing makes no difference.
		return float64(x*y) + z, width < 64 && round(float64(x*y)) == float64(x*y)
	}
	return 0, false
}

// approximateGLSL computes the functions for which a device has some leeway. NaN stands for no result.
func approximateGLSL(number uint32, x, y float64) float64 {
	switch number {
	case spirv.GLSLRadians:
		return x * (math.Pi / 180)
	case spirv.GLSLDegrees:
		return x * (180 / math.Pi)
	case spirv.GLSLSin:
		return math.Sin(x)
	case spirv.GLSLCos:
		return math.Cos(x)
	case spirv.GLSLTan:
		return math.Tan(x)
	case spirv.GLSLAsin:
		return math.Asin(x)
	case spirv.GLSLAcos:
		return math.Acos(x)
	case spirv.GLSLAtan:
		return math.Atan(x)
	case spirv.GLSLSinh:
		return math.Sinh(x)
	case spirv.GLSLCosh:
		return math.Cosh(x)
	case spirv.GLSLTanh:
		return math.Tanh(x)
	case spirv.GLSLExp:
		return math.Exp(x)
	case spirv.GLSLExp2:
		return math.Exp2(x)
	case spirv.GLSLLog:
		return math.Log(x)
	case spirv.GLSLLog2:
		return math.Log2(x)
	case spirv.GLSLInverseSqrt:
		return 1 / math.Sqrt(x)
	case spirv.GLSLAtan2:
		if x != 0 {
			return math.Atan2(x, y)
		}
	case spirv.GLSLPow:
		if x > 0 {
			return math.Pow(x, y)
		}
	}
	return math.NaN()
}

// approximateBits rounds a result of package math, whose last bits differ between
// processors. It fails if they could matter, so that all machines give the same bytes.
func approximateBits(x float64, width uint) (bits uint64, ok bool) {
	const slack = 0x1p-42
	return floatBits(x, width, width < 64 && roundedBits(x*(1-slack), width) == roundedBits(x*(1+slack), width))
}

// constantLength evaluates Length and Normalize.
func (f *Folder) constantLength(inst, vector *ir.Inst) *ir.Inst {
	width := inst.Type.Width()
	square, ok := f.dot(vector, func(i int) (uint64, bool) { return laneBits(vector, i) })
	if !ok {
		return nil
	}
	length := roundedBits(math.Sqrt(floatValue(square, width)), width)
	if inst.Lits()[0] == spirv.GLSLLength {
		return f.m.Constant(inst.Type, length)
	}
	return f.mapLanes(inst.Type, []*ir.Inst{vector}, func(in operands) (uint64, bool) {
		return evalFloat(spirv.OpFDiv, width, width, in[0], length)
	})
}

// repeatedGLSL drops a function that does nothing the second time, as in abs(abs(x)),
// clamp(clamp(x, a, b), a, b) and min(x, x).
func repeatedGLSL(f *Folder, inst *ir.Inst) *ir.Inst {
	if !inst.Has(ir.GLSL) {
		return nil
	}
	number, inner := inst.Lits()[0], inst.Arg(1)
	switch number {
	case spirv.GLSLFMin, spirv.GLSLFMax, spirv.GLSLUMin, spirv.GLSLUMax, spirv.GLSLSMin, spirv.GLSLSMax:
		if inner == inst.Arg(2) && f.roundsEven {
			return f.as(inst, inner)
		}
	case spirv.GLSLFAbs, spirv.GLSLSAbs, spirv.GLSLFloor, spirv.GLSLCeil, spirv.GLSLTrunc, spirv.GLSLRoundEven,
		spirv.GLSLFClamp, spirv.GLSLNClamp, spirv.GLSLUClamp, spirv.GLSLSClamp:
	default:
		return nil
	}
	if !inner.IsGLSL(number) || inner.Type != inst.Type || inner.Flags != inst.Flags {
		return nil
	}
	for i := 2; i < inst.NumArgs(); i++ {
		if inner.Arg(i) != inst.Arg(i) {
			return nil
		}
	}
	return inner
}
