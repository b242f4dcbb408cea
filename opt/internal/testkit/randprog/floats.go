package randprog

import (
	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

func (g *generator) floatExpression(t *typ, depth int) value {
	switch g.below(16) {
	case 0, 1, 2, 3, 4:
		a, b := g.operands(t, depth)
		v := g.Op(g.someOperation(t.Scalar()), t, a, b)
		if g.oneIn(8) {
			g.Decorate(v.ID, spirv.DecorationNoContraction)
		}
		return v
	case 5, 6:
		c := g.constant(t)
		inner := g.Op(g.someOperation(t.Scalar()), t, g.expression(t, depth), c)
		return g.Op(g.someOperation(t.Scalar()), t, inner, pick(g, c, g.constant(t)))
	case 7, 8:
		op := pick(g, spirv.OpFNegate, spirv.OpFNegate, glsl+spirv.GLSLFAbs, glsl+spirv.GLSLFloor, glsl+spirv.GLSLCeil, glsl+spirv.GLSLTrunc, glsl+spirv.GLSLRoundEven)
		return g.Op(op, t, g.expression(t, depth+1))
	case 9:
		a, b := g.operands(t, depth)
		op := pick[spirv.Op](g, spirv.GLSLFMin, spirv.GLSLFMax, spirv.GLSLNMin, spirv.GLSLNMax, spirv.GLSLStep)
		return g.Op(glsl+op, t, g.ordinary(a), g.ordinary(b))
	case 10, 11:
		return g.withoutNegativeZero(g.compoundOperation(t))
	case 12:
		if t.Kind == testmod.Vector {
			return g.Op(spirv.OpVectorTimesScalar, t, g.expression(t, depth), g.expression(t.Element, depth))
		}
	case 13:
		if from := g.like(t, pick(g, g.floats...)); from != t {
			return g.Op(spirv.OpFConvert, t, g.expression(from, depth+1))
		}
		// One set bit in the exponent rules out a denormal.
		bits := g.like(t, g.Int(t.Scalar().Width, false))
		return g.as(t, g.Op(spirv.OpBitwiseOr, bits, g.leaf(bits), g.Constant(bits, 1<<(t.Scalar().Width-2))))
	}
	return g.Op(pick(g, spirv.OpConvertSToF, spirv.OpConvertUToF), t, g.expression(g.like(t, pick(g, g.integers...)), depth))
}

func (g *generator) withoutNaN(v value) value {
	return g.Op(spirv.OpSelect, v.Type, g.Op(spirv.OpIsNan, g.like(v.Type, g.Bool()), v), g.float(v.Type, 1.75), v)
}

func (g *generator) withoutNegativeZero(v value) value {
	return g.Op(spirv.OpFAdd, v.Type, v, g.float(v.Type, 0))
}

// ordinary returns v without the values for which a minimum is not defined.
func (g *generator) ordinary(v value) value { return g.withoutNegativeZero(g.withoutNaN(v)) }

func (g *generator) floatToInteger(t *typ, depth int) value {
	from := g.like(t, pick(g, g.floats...))
	op, low := spirv.OpConvertFToS, -128.0
	if !t.Scalar().Signed {
		op, low = spirv.OpConvertFToU, 0
	}
	x := g.ordinary(g.expression(from, depth))
	return g.Op(op, t, g.Op(glsl+spirv.GLSLFClamp, from, x, g.float(from, low), g.float(from, low+255)))
}

// smallFloat returns whole numbers from -4 to 3. Even in a half, a few sums and
// products of them are exact, so their order and fusing change only the sign of a zero.
func (g *generator) smallFloat(t *typ) value {
	switch {
	case t.Kind == testmod.Matrix || t.Kind == testmod.Vector && g.oneIn(3):
		return g.build(t, func(uint32) value { return g.smallFloat(t.Element) })
	case g.oneIn(2):
		return g.float(t, float64(pick(g, 0, 1, g.between(-4, 3))))
	}
	integers := g.like(t, g.i32)
	low := g.Op(spirv.OpBitwiseAnd, integers, g.leaf(integers), g.integer(integers, 7))
	return g.Op(spirv.OpConvertSToF, t, g.Op(spirv.OpISub, integers, low, g.integer(integers, 4)))
}

// compoundOperation emits an operation that an implementation may round in several ways.
func (g *generator) compoundOperation(t *typ) value {
	other := g.Vector(t.Scalar(), g.between(2, 4))
	switch choice := g.below(5); {
	case choice == 0:
		return g.Op(glsl+pick[spirv.Op](g, spirv.GLSLFMix, spirv.GLSLFma), t, g.smallFloat(t), g.smallFloat(t), g.smallFloat(t))
	case choice == 1:
		return g.Op(pick(g, spirv.OpFMod, spirv.OpFRem), t, g.smallFloat(t), g.float(t, pick(g, 2.0, -2, 4)))
	case t.Lanes() == 1:
		return g.Op(spirv.OpDot, t, g.smallFloat(other), g.smallFloat(other))
	case choice == 2 && t.Lanes() == 3:
		return g.Op(glsl+spirv.GLSLCross, t, g.smallFloat(t), g.smallFloat(t))
	case choice == 3:
		return g.Op(spirv.OpVectorTimesMatrix, t, g.smallFloat(other), g.smallFloat(g.Matrix(other, t.Length)))
	}
	return g.Op(spirv.OpMatrixTimesVector, t, g.smallFloat(g.Matrix(t, other.Length)), g.smallFloat(other))
}

func (g *generator) matrixExpression(t *typ, depth int) value {
	column, scalar := t.Element, t.Element.Element
	row := g.Vector(scalar, t.Length)
	var product value
	switch g.below(6) {
	case 0:
		return g.Op(spirv.OpMatrixTimesScalar, t, g.expression(t, depth), g.leaf(scalar))
	case 1:
		return g.Op(spirv.OpTranspose, t, g.expression(g.Matrix(row, column.Length), depth+1))
	case 2, 3: // A transpose spelled out, or something very like one.
		source, slip := g.leaf(g.Matrix(row, column.Length)), g.oneIn(3)
		return g.build(t, func(c uint32) value {
			return g.build(column, func(r uint32) value {
				if slip && c == 1 && r == 1 {
					r = 0
				}
				return g.Extract(source, r, c)
			})
		})
	case 4:
		product = g.Op(spirv.OpOuterProduct, t, g.smallFloat(column), g.smallFloat(row))
	default:
		product = g.Op(spirv.OpMatrixTimesMatrix, t, g.smallFloat(g.Matrix(column, 2)), g.smallFloat(g.Matrix(g.Vector(scalar, 2), t.Length)))
	}
	return g.build(t, func(i uint32) value { return g.withoutNegativeZero(g.Extract(product, i)) })
}
