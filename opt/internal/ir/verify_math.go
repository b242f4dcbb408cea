package ir

import "github.com/spvd/spvd/opt/internal/spirv"

// This file checks the types of arithmetic: all that a folding rule may evaluate or look through.

// shape is what arithmetic asks of a type.
type shape struct {
	lane  *Inst // The type of one lane; for a type that has none, itself.
	lanes int   // 0 for a long vector or cooperative matrix, which no rule takes apart and so may have any.
}

func shapeOf(t *Inst) shape {
	switch t.Op {
	case spirv.OpTypeVector:
		if t.IsVector() {
			return shape{t.Arg(0), t.Lanes()}
		}
		return shape{t.Arg(0), 0}
	case spirv.OpTypeVectorIdEXT, spirv.OpTypeCooperativeMatrixKHR, spirv.OpTypeCooperativeMatrixNV:
		return shape{t.Arg(0), 0}
	}
	return shape{t, 1}
}

func (s shape) isBool() bool     { return s.lane.Op == spirv.OpTypeBool }
func (s shape) isInt() bool      { return s.lane.Op == spirv.OpTypeInt }
func (s shape) isUnsigned() bool { return s.isInt() && !s.lane.IsSigned() }
func (s shape) isFloat() bool    { return s.lane.Op == spirv.OpTypeFloat }
func (s shape) width() uint      { return s.lane.Width() }

func (s shape) hasLanes(n int) bool { return s.lanes == n || s.lanes == 0 || n == 0 }

// is tells whether s has exactly this kind of lane, width and length.
func (s shape) is(kind spirv.Op, width uint, lanes int) bool {
	return s.lane.Op == kind && s.width() == width && s.hasLanes(lanes)
}

func allAre(values []*Inst, kind spirv.Op, width uint, lanes int) bool {
	for _, v := range values {
		if !shapeOf(v.Type).is(kind, width, lanes) {
			return false
		}
	}
	return true
}

func areIndexes(values ...*Inst) bool {
	for _, v := range values {
		if v.Type.Op != spirv.OpTypeInt {
			return false
		}
	}
	return true
}

func isMatrix(t *Inst) bool { return t.Op == spirv.OpTypeMatrix }

// isMatrixOf tells whether t is a matrix with that type of column, and a column for each lane of row.
func isMatrixOf(t, column, row *Inst) bool {
	r := shapeOf(row)
	return isMatrix(t) && shapeOf(column).lane == r.lane && r.lane == t.Arg(0).Scalar() &&
		shapeOf(column).hasLanes(t.Arg(0).Lanes()) && r.hasLanes(t.Members())
}

// arithmeticFits checks a core instruction whose operands are all values.
func arithmeticFits(op spirv.Op, t *Inst, args []*Inst) bool {
	to, from := shapeOf(t), shapeOf(args[0].Type)
	switch op {
	case spirv.OpQuantizeToF16:
		return to.isFloat() && allHaveType(args, t) && to.width() == 32
	case spirv.OpUDiv, spirv.OpUMod:
		return to.isUnsigned() && allHaveType(args, t)
	case spirv.OpSNegate, spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod,
		spirv.OpBitwiseAnd, spirv.OpBitwiseOr, spirv.OpBitwiseXor, spirv.OpNot:
		return to.isInt() && allAre(args, spirv.OpTypeInt, to.width(), to.lanes)
	case spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic:
		count := shapeOf(args[1].Type)
		return to.isInt() && from.is(spirv.OpTypeInt, to.width(), to.lanes) && count.isInt() && count.hasLanes(to.lanes)
	case spirv.OpBitFieldInsert, spirv.OpBitFieldSExtract, spirv.OpBitFieldUExtract:
		return to.isInt() && allHaveType(args[:len(args)-2], t) && areIndexes(args[len(args)-2:]...)
	case spirv.OpBitReverse:
		return to.isInt() && args[0].Type == t
	case spirv.OpBitCount:
		return to.isInt() && from.isInt() && from.hasLanes(to.lanes)
	case spirv.OpLogicalAnd, spirv.OpLogicalOr, spirv.OpLogicalNot, spirv.OpLogicalEqual, spirv.OpLogicalNotEqual:
		return to.isBool() && allHaveType(args, t)
	case spirv.OpAny, spirv.OpAll:
		return t.Op == spirv.OpTypeBool && from.isBool() && from.lanes != 1
	case spirv.OpIsNan, spirv.OpIsInf:
		return to.isBool() && from.isFloat() && from.hasLanes(to.lanes)
	case spirv.OpVectorExtractDynamic:
		return from.lanes != 1 && from.lane == t && areIndexes(args[1])
	case spirv.OpVectorInsertDynamic:
		return to.lanes != 1 && args[0].Type == t && args[1].Type == to.lane && areIndexes(args[2])
	}
	switch {
	case spirv.OpIEqual <= op && op <= spirv.OpSLessThanEqual:
		return to.isBool() && allAre(args, spirv.OpTypeInt, from.width(), to.lanes)
	case spirv.OpFOrdEqual <= op && op <= spirv.OpFUnordGreaterThanEqual:
		return to.isBool() && from.isFloat() && from.hasLanes(to.lanes) && args[0].Type == args[1].Type
	case spirv.OpConvertFToU <= op && op <= spirv.OpBitcast:
		return conversionFits(op, to, from)
	}
	return productFits(op, t, args)
}

func conversionFits(op spirv.Op, to, from shape) (ok bool) {
	resizes := from.width() != to.width() || to.lanes == 0 // A cooperative matrix may change its use instead.
	switch op {
	case spirv.OpConvertFToU:
		ok = to.isUnsigned() && from.isFloat()
	case spirv.OpConvertFToS:
		ok = to.isInt() && from.isFloat()
	case spirv.OpConvertSToF, spirv.OpConvertUToF:
		ok = to.isFloat() && from.isInt()
	case spirv.OpUConvert:
		ok = to.isUnsigned() && from.isInt() && resizes
	case spirv.OpSConvert:
		ok = to.isInt() && from.isInt() && resizes
	case spirv.OpFConvert:
		ok = to.isFloat() && from.isFloat() && (from.lane != to.lane || resizes)
	case spirv.OpBitcast:
		return bitcastFits(to, from)
	default:
		return true
	}
	return ok && from.hasLanes(to.lanes)
}

func bitcastFits(to, from shape) bool {
	if to.lane.IsPointer() || from.lane.IsPointer() {
		return (to.lane.IsPointer() || to.isInt()) && (from.lane.IsPointer() || from.isInt())
	}
	sameSize := to.lanes == 0 || from.lanes == 0 || int(to.width())*to.lanes == int(from.width())*from.lanes
	return (to.isInt() || to.isFloat()) && (from.isInt() || from.isFloat()) && sameSize
}

// productFits checks linear algebra, and passes everything else.
func productFits(op spirv.Op, t *Inst, args []*Inst) bool {
	a, b := args[0].Type, args[len(args)-1].Type
	switch op {
	case spirv.OpDot:
		return t.Op == spirv.OpTypeFloat && a == b && a != t && shapeOf(a).lane == t
	case spirv.OpVectorTimesScalar:
		return b.Op == spirv.OpTypeFloat && a == t && a != b && shapeOf(a).lane == b
	case spirv.OpMatrixTimesScalar:
		return a == t && (isMatrix(t) && t.Arg(0).Scalar() == b || shapeOf(t) == shape{b, 0})
	case spirv.OpMatrixTimesVector:
		return isMatrixOf(a, t, b)
	case spirv.OpVectorTimesMatrix:
		return isMatrixOf(b, a, t)
	case spirv.OpMatrixTimesMatrix:
		return isMatrix(t) && isMatrix(b) && t.Members() == b.Members() && isMatrixOf(a, t.Arg(0), b.Arg(0))
	case spirv.OpOuterProduct:
		return isMatrixOf(t, a, b)
	case spirv.OpTranspose:
		return isMatrix(t) && isMatrix(a) && t.Arg(0).Scalar() == a.Arg(0).Scalar() &&
			t.Members() == a.Arg(0).Lanes() && a.Members() == t.Arg(0).Lanes()
	}
	return true
}

// glslFits checks an instruction of GLSL.std.450.
func glslFits(number uint32, t *Inst, args []*Inst) bool {
	a := args[0].Type
	to, from := shapeOf(t), shapeOf(a)
	packs := func(word, lanes shape, n int) bool {
		return word.is(spirv.OpTypeInt, 32, 1) && lanes.is(spirv.OpTypeFloat, 32, n)
	}
	switch number {
	case spirv.GLSLSAbs, spirv.GLSLSSign, spirv.GLSLUMin, spirv.GLSLSMin, spirv.GLSLUMax, spirv.GLSLSMax, spirv.GLSLUClamp, spirv.GLSLSClamp,
		spirv.GLSLFindILsb, spirv.GLSLFindSMsb, spirv.GLSLFindUMsb:
		return to.isInt() && allAre(args, spirv.OpTypeInt, to.width(), to.lanes)
	case spirv.GLSLLength, spirv.GLSLDistance:
		return t.Op == spirv.OpTypeFloat && allAre(args, spirv.OpTypeFloat, to.width(), from.lanes)
	case spirv.GLSLCross:
		return to.isFloat() && to.hasLanes(3) && allHaveType(args, t)
	case spirv.GLSLRefract:
		return to.isFloat() && allHaveType(args[:2], t) && args[2].Type.Op == spirv.OpTypeFloat
	case spirv.GLSLLdexp:
		exponent := shapeOf(args[1].Type)
		return to.isFloat() && a == t && exponent.isInt() && exponent.hasLanes(to.lanes)
	case spirv.GLSLModf, spirv.GLSLFrexp:
		return to.isFloat() && a == t && args[1].Type.IsPointer()
	case spirv.GLSLModfStruct, spirv.GLSLFrexpStruct:
		return from.isFloat() && t.Op == spirv.OpTypeStruct && t.Members() == 2 && t.Arg(0) == a
	case spirv.GLSLDeterminant:
		return isMatrix(a) && isMatrixOf(a, a.Arg(0), a.Arg(0)) && a.Arg(0).Scalar() == t
	case spirv.GLSLMatrixInverse:
		return isMatrix(a) && isMatrixOf(a, a.Arg(0), a.Arg(0)) && a == t
	case spirv.GLSLPackSnorm4x8, spirv.GLSLPackUnorm4x8:
		return packs(to, from, 4)
	case spirv.GLSLPackSnorm2x16, spirv.GLSLPackUnorm2x16, spirv.GLSLPackHalf2x16:
		return packs(to, from, 2)
	case spirv.GLSLUnpackSnorm4x8, spirv.GLSLUnpackUnorm4x8:
		return packs(from, to, 4)
	case spirv.GLSLUnpackSnorm2x16, spirv.GLSLUnpackUnorm2x16, spirv.GLSLUnpackHalf2x16:
		return packs(from, to, 2)
	case spirv.GLSLPackDouble2x32:
		return to.is(spirv.OpTypeFloat, 64, 1) && from.is(spirv.OpTypeInt, 32, 2)
	case spirv.GLSLUnpackDouble2x32:
		return from.is(spirv.OpTypeFloat, 64, 1) && to.is(spirv.OpTypeInt, 32, 2)
	case spirv.GLSLInterpolateAtCentroid, spirv.GLSLInterpolateAtSample, spirv.GLSLInterpolateAtOffset:
		return to.isFloat() // HLSL compilers pass a value in place of the pointer.
	}
	return to.isFloat() && allHaveType(args, t)
}
