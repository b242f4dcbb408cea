package randprog

import (
	"github.com/spvd/spvd/opt/internal/spirv"
)

func (g *generator) integerExpression(t *typ, depth int) value {
	switch g.below(20) {
	case 0, 1, 2, 3, 4:
		a, b := g.operands(g.eitherSign(t), depth)
		return g.Op(g.someOperation(t.Scalar()), t, a, b)
	case 5, 6, 7, 8:
		return g.constantChain(t, depth)
	case 9:
		return g.negate(g.expression(t, depth+1))
	case 10, 11:
		return g.division(t, depth)
	case 12:
		counts := g.like(t, pick(g, g.integers...))
		count := g.Op(spirv.OpBitwiseAnd, counts, g.leaf(counts), g.integer(counts, t.Scalar().Width-1))
		return g.Op(pick(g, shifts...), t, g.expression(g.eitherSign(t), depth), count)
	case 13, 14:
		return g.integerFunction(t, depth)
	case 15:
		if t.Scalar().Width == 32 {
			return g.bitOperation(t, depth)
		}
	case 16:
		return g.extendedOperation(t, depth)
	}
	return g.toInteger(t, depth)
}

var (
	shifts    = []spirv.Op{spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic}
	divisions = []spirv.Op{spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod, spirv.OpUDiv, spirv.OpUMod}
)

func (g *generator) withSign(t *typ, signed bool) *typ {
	return g.like(t, g.Int(t.Scalar().Width, signed))
}

// eitherSign returns t, or now and then its twin of the other signedness.
func (g *generator) eitherSign(t *typ) *typ { return g.withSign(t, t.Scalar().Signed != g.oneIn(5)) }

func (g *generator) as(t *typ, v value) value {
	if v.Type == t {
		return v
	}
	return g.Op(spirv.OpBitcast, t, v)
}

// divide makes the casts that unsigned division needs.
func (g *generator) divide(op spirv.Op, t *typ, a, b value) value {
	if op != spirv.OpUDiv && op != spirv.OpUMod {
		return g.Op(op, t, a, b)
	}
	unsigned := g.withSign(t, false)
	return g.as(t, g.Op(op, unsigned, g.as(unsigned, a), g.as(unsigned, b)))
}

// constantChain applies a few operations with constants, which tend to repeat.
func (g *generator) constantChain(t *typ, depth int) value {
	scalar := t.Scalar()
	v, op := g.expression(t, depth), g.someOperation(scalar)
	// Neither 0 nor -1, so that it can divide.
	divisor := g.constantFrom(t, func() uint64 {
		if n := g.number(scalar); n != 0 && n != 1<<scalar.Width-1 {
			return n
		}
		return 3
	})
	for range g.between(1, 3) {
		c := pick(g, divisor, g.constant(t))
		switch g.below(8) {
		case 0:
			v = g.divide(pick(g, divisions...), t, v, divisor)
		case 1, 2:
			counts := g.like(t, pick(g, g.integers...))
			v = g.Op(pick(g, shifts...), t, v, g.constantFrom(counts, func() uint64 { return uint64(g.below(scalar.Width)) }))
		case 3:
			v = g.negate(v)
		case 4:
			v = g.Op(op, t, c, v)
		case 5:
			v = g.Op(op, t, v, c)
		default:
			v = g.Op(g.someOperation(scalar), t, v, c)
		}
	}
	return v
}

func (g *generator) division(t *typ, depth int) value {
	a, b := g.operands(t, depth)
	if t.Lanes() == 1 && !g.straight && g.oneIn(2) { // Must stay behind its test.
		nonzero := g.Op(spirv.OpINotEqual, g.Bool(), b, g.integer(t, 0))
		return g.conditional(nonzero, a, func() value { return g.divide(pick(g, spirv.OpUDiv, spirv.OpUMod), t, a, b) })
	}
	// An odd number is neither zero nor the most negative one.
	a, b = g.Op(spirv.OpBitwiseOr, t, a, g.integer(t, 1)), g.Op(spirv.OpBitwiseOr, t, b, g.integer(t, 1))
	if g.oneIn(4) {
		b = g.Op(spirv.OpSNegate, t, pick(g, a, b))
	}
	return g.divide(pick(g, divisions...), t, a, b)
}

func (g *generator) integerFunction(t *typ, depth int) value {
	a, b := g.operands(t, depth)
	family := pick(g, [3]spirv.Op{spirv.GLSLUMin, spirv.GLSLUMax, spirv.GLSLUClamp}, [3]spirv.Op{spirv.GLSLSMin, spirv.GLSLSMax, spirv.GLSLSClamp})
	switch g.below(4) {
	case 0:
		return g.Op(glsl+pick[spirv.Op](g, spirv.GLSLSAbs, spirv.GLSLSSign), t, a)
	case 1:
		c := g.constant(t)
		return g.Op(glsl+family[2], t, a, g.Op(glsl+family[0], t, b, c), g.Op(glsl+family[1], t, b, c))
	}
	return g.Op(glsl+family[g.below(2)], t, a, b)
}

func (g *generator) bitOperation(t *typ, depth int) value {
	v := g.expression(t, depth)
	offset := pick(g, 0, 8, g.below(33))
	field := []value{g.Uint(offset), g.integer(g.i32, pick(g, 0, 32-offset, g.below(33-offset)))}
	switch g.below(4) {
	case 0:
		return g.Op(spirv.OpBitFieldInsert, t, v, g.leaf(t), field[0], field[1])
	case 1:
		return g.Op(pick(g, spirv.OpBitFieldSExtract, spirv.OpBitFieldUExtract), t, v, field[0], field[1])
	}
	return g.Op(pick(g, spirv.OpBitReverse, spirv.OpBitCount, glsl+spirv.GLSLFindILsb, glsl+spirv.GLSLFindSMsb, glsl+spirv.GLSLFindUMsb), t, v)
}

func (g *generator) extendedOperation(t *typ, depth int) value {
	op := spirv.OpSMulExtended
	if !t.Scalar().Signed {
		op = pick(g, spirv.OpIAddCarry, spirv.OpISubBorrow, spirv.OpUMulExtended)
	}
	a, b := g.operands(t, depth)
	return g.Extract(g.Op(op, g.Struct(t, t), a, b), uint32(g.below(2)))
}

func (g *generator) toInteger(t *typ, depth int) value {
	from, width := pick(g, g.integers...), t.Scalar().Width
	switch lanes := t.Lanes() * width / from.Width; {
	case g.oneIn(4):
		return g.floatToInteger(t, depth)
	case from.Width == width:
		return g.as(t, g.expression(g.withSign(t, !t.Scalar().Signed), depth+1))
	case lanes <= 4 && lanes*from.Width == t.Lanes()*width && g.oneIn(2):
		return g.as(t, g.expression(g.Vector(from, lanes), depth))
	case t.Scalar().Signed:
		return g.Op(spirv.OpSConvert, t, g.expression(g.like(t, from), depth+1))
	}
	return g.Op(pick(g, spirv.OpSConvert, spirv.OpUConvert), t, g.expression(g.like(t, from), depth+1))
}
