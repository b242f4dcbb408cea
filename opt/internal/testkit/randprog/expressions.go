package randprog

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// recipe repeats an expression: the same dice, with the same facts in view, make
// the same instructions again. Its loads may well give other values.
type recipe struct {
	dice  dice
	facts int
	depth int
}

// remembered emits an expression that later code may use or repeat.
func (g *generator) remembered(t *typ) value {
	r := &recipe{depth: g.between(1, 3), facts: len(g.facts)}
	r.dice = g.dice
	v := g.expression(t, r.depth)
	g.facts = append(g.facts, fact{value: v, recipe: r})
	return v
}

func (g *generator) again(f fact) value {
	dice, facts := g.dice, g.facts
	g.dice, g.facts = f.recipe.dice, slices.Clip(facts[:f.recipe.facts])
	v := g.expression(f.Type, f.recipe.depth)
	g.dice, g.facts = dice, slices.Clip(facts)
	return v
}

// leaf returns a value of type t with little new computation.
func (g *generator) leaf(t *typ) value {
	switch g.below(10) {
	case 0:
		return g.constant(t)
	case 1, 2, 3:
		if f, ok := pickWhere(g, g.facts, func(f fact) bool { return f.Type == t }); ok {
			if f.recipe != nil && g.oneIn(3) {
				return g.again(f)
			}
			return f.value
		}
		fallthrough
	case 4, 5, 6:
		if v, ok := pickWhere(g, g.variables, func(v variable) bool { return v.typ == t }); ok {
			return g.get(v)
		}
	}
	if pointer, ok := g.place(t, isPointer); ok {
		return g.load(pointer)
	}
	switch t.Kind {
	case testmod.Bool:
		return g.comparison(t, 0)
	case testmod.Int:
		return g.Op(spirv.OpSConvert, t, g.leaf(g.i32))
	case testmod.Float:
		return g.Op(spirv.OpFConvert, t, g.leaf(g.f32))
	}
	return g.build(t, func(i uint32) value { return g.leaf(t.At(i)) })
}

// expression returns a value of type t, from operations nested about depth deep.
func (g *generator) expression(t *typ, depth int) value {
	if depth <= 0 {
		return g.leaf(t)
	}
	depth--
	switch g.below(24) {
	case 0:
		return g.leaf(t)
	case 1:
		return g.Op(spirv.OpCopyObject, t, g.expression(t, depth))
	case 2, 3:
		return g.choose(t, depth)
	case 4:
		if !g.straight {
			return g.conditional(g.expression(g.Bool(), depth), g.leaf(t), func() value { return g.expression(t, depth) })
		}
	case 5, 6, 7:
		if v, ok := g.extract(t, depth); ok {
			return v
		}
	case 8, 9:
		if f, ok := g.affordable(t); ok {
			return g.call(f)
		}
	}
	switch kind := t.Scalar().Kind; {
	case t.Kind == testmod.Matrix && g.oneIn(2):
		return g.matrixExpression(t, depth)
	case t.Kind == testmod.Vector && g.oneIn(3):
		return g.vectorExpression(t, depth)
	case t.Kind == testmod.Vector && g.oneIn(4):
	case kind == testmod.Int:
		return g.integerExpression(t, depth)
	case kind == testmod.Float:
		return g.floatExpression(t, depth)
	case kind == testmod.Bool:
		return g.logicalExpression(t, depth)
	}
	return g.compositeExpression(t, depth)
}

// like returns the type with the lanes of t and the given scalar.
func (g *generator) like(t, scalar *typ) *typ { return g.Vector(scalar, t.Lanes()) }

// choose emits an OpSelect, where the version has one for t.
func (g *generator) choose(t *typ, depth int) value {
	if t.Scalar().Parts() > 0 && g.Version < spirv.Version14 {
		return g.leaf(t)
	}
	conditions := g.like(t, g.Bool())
	if g.Version >= spirv.Version14 && g.oneIn(2) {
		conditions = g.Bool()
	}
	condition := g.expression(conditions, depth)
	a, b := g.operands(t, depth)
	switch g.below(6) {
	case 0:
		a, b = g.constant(t), g.constant(t)
	case 1:
		a = g.Op(spirv.OpSelect, t, condition, a, g.leaf(t))
	}
	return g.Op(spirv.OpSelect, t, condition, a, b)
}

// conditional evaluates then only where condition holds.
func (g *generator) conditional(condition, otherwise value, then func() value) value {
	result := g.newVariable(otherwise)
	g.selection(condition, func() { g.set(result, then()) }, nil)
	return g.take(result)
}

// operands returns two values of type t, often related as folding rules like them.
func (g *generator) operands(t *typ, depth int) (a, b value) {
	a = g.expression(t, depth)
	scalar := t.Scalar()
	switch choice := g.below(12); {
	case choice < 4:
		b = g.constant(t)
	case choice == 4:
		b = a
	case scalar.Parts() > 0 || choice > 8:
		b = g.expression(t, depth)
	case choice == 5:
		b = g.negate(a)
	case choice == 6:
		a, b = g.negate(a), g.negate(g.leaf(t))
	case choice == 7:
		b = a
		a = g.Op(g.someOperation(scalar), t, a, pick(g, g.leaf, g.constant)(t))
	default:
		a = g.Op(spirv.OpSelect, t, g.leaf(g.like(t, g.Bool())), g.constant(t), g.constant(t))
		b = g.constant(t)
	}
	if g.oneIn(3) {
		return b, a
	}
	return a, b
}

func (g *generator) negate(v value) value {
	switch v.Type.Scalar().Kind {
	case testmod.Bool:
		return g.Op(spirv.OpLogicalNot, v.Type, v)
	case testmod.Float:
		return g.Op(spirv.OpFNegate, v.Type, v)
	}
	return g.Op(pick(g, spirv.OpSNegate, spirv.OpNot), v.Type, v)
}

// someOperation returns a binary operation that is defined for all values of a scalar type.
func (g *generator) someOperation(scalar *typ) spirv.Op {
	switch scalar.Kind {
	case testmod.Bool:
		return pick(g, spirv.OpLogicalAnd, spirv.OpLogicalOr, spirv.OpLogicalEqual, spirv.OpLogicalNotEqual)
	case testmod.Float:
		return pick(g, spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv)
	}
	return pick(g, spirv.OpIAdd, spirv.OpIAdd, spirv.OpISub, spirv.OpISub, spirv.OpIMul, spirv.OpBitwiseAnd, spirv.OpBitwiseOr, spirv.OpBitwiseXor)
}

func (g *generator) logicalExpression(t *typ, depth int) value {
	switch g.below(8) {
	case 0:
		return g.negate(g.expression(t, depth+1))
	case 1, 2:
		a, b := g.operands(t, depth)
		return g.Op(g.someOperation(t.Scalar()), t, a, b)
	case 3:
		if t.Kind == testmod.Bool {
			return g.Op(pick(g, spirv.OpAny, spirv.OpAll), t, g.expression(g.Vector(t, g.between(2, 4)), depth))
		}
		return g.Op(pick(g, spirv.OpIsNan, spirv.OpIsInf), t, g.expression(g.like(t, g.f32), depth))
	}
	return g.comparison(t, depth)
}

func (g *generator) comparison(t *typ, depth int) value {
	scalar, first, last := pick(g, g.integers...), spirv.OpIEqual, spirv.OpSLessThanEqual
	if g.oneIn(3) {
		scalar, first, last = pick(g, g.floats...), spirv.OpFOrdEqual, spirv.OpFUnordGreaterThanEqual
	}
	a, b := g.operands(g.like(t, scalar), depth)
	return g.Op(spirv.Op(g.between(int(first), int(last))), t, a, b)
}
