package randprog

import (
	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// build constructs a composite from one value for each of its parts.
func (g *generator) build(t *typ, part func(i uint32) value) value {
	return g.Op(spirv.OpCompositeConstruct, t, repeat(t.Parts(), func(i int) value { return part(uint32(i)) })...)
}

// container picks a type that has t as a proper part.
func (g *generator) container(t *typ) (*typ, bool) {
	outer, ok := pickWhere(g, g.palette, func(outer *typ) bool { return outer != t && g.contains(outer, t) })
	if t.Parts() == 0 && (!ok || g.oneIn(3)) {
		return g.Vector(t, g.between(2, 4)), true
	}
	return outer, ok
}

func (g *generator) extract(t *typ, depth int) (value, bool) {
	outer, ok := g.container(t)
	if !ok {
		return value{}, false
	}
	v, path := g.expression(outer, depth+1), g.path(outer, t)
	if len(path) > 1 && g.oneIn(2) {
		v, path = g.Extract(v, path[:len(path)-1]...), path[len(path)-1:]
	}
	if v.Type.Kind == testmod.Vector && g.oneIn(4) {
		return g.Op(spirv.OpVectorExtractDynamic, t, v, g.index(v.Type.Length)), true
	}
	return g.Extract(v, path...), true
}

func (g *generator) compositeExpression(t *typ, depth int) value {
	parts := t.Parts()
	somePart := func(i uint32) value { return g.expression(t.At(i), depth-1) }
	switch g.below(8) {
	case 0:
		return g.build(t, somePart)
	case 1: // Fill an undefined value in some order.
		v, first := g.undefined(t), g.below(parts)
		for i := range parts {
			at := uint32((first + i) % parts)
			v = g.Insert(somePart(at), v, at)
		}
		return v
	case 2, 3:
		return g.nearCopy(g.expression(t, depth))
	case 4: // Gather the parts from anywhere in another value.
		if outer, ok := g.container(t.At(0)); ok && t.Kind != testmod.Struct {
			source := g.leaf(outer)
			return g.build(t, func(uint32) value { return g.Extract(source, g.path(outer, t.Element)...) })
		}
	}
	source := g.expression(t, depth)
	v := source
	for range g.between(1, 3) {
		part := g.partOf(t.At(uint32(g.below(parts))))
		if g.oneIn(3) {
			v = g.Insert(g.Extract(source, g.path(t, part)...), v, g.path(t, part)...)
		} else {
			v = g.Insert(g.expression(part, depth-1), v, g.path(t, part)...)
		}
	}
	return v
}

func (g *generator) undefined(t *typ) value {
	if g.oneIn(2) {
		return g.Global(spirv.OpUndef, t)
	}
	return g.Op(spirv.OpUndef, t)
}

// nearCopy takes source apart and puts it together again, perhaps with a difference.
func (g *generator) nearCopy(source value) value {
	t := source.Type
	return g.build(t, func(i uint32) value {
		switch other := uint32(g.below(t.Parts())); g.below(8) {
		case 0:
			return g.Extract(g.leaf(t), i)
		case 1:
			if t.At(other) == t.At(i) {
				i = other
			}
		}
		return g.Extract(source, i)
	})
}

func (g *generator) vectorExpression(t *typ, depth int) value {
	someVector := func() *typ { return pick(g, t, g.Vector(t.Element, g.between(2, 4))) }
	switch g.below(6) {
	case 0:
		return g.Op(spirv.OpVectorInsertDynamic, t, g.expression(t, depth), g.leaf(t.Element), g.index(t.Length))
	case 1:
		lane := g.expression(t.Element, depth)
		return g.build(t, func(uint32) value { return lane })
	case 2:
		first := g.between(1, t.Length-1)
		return g.Op(spirv.OpCompositeConstruct, t,
			g.expression(g.Vector(t.Element, first), depth), g.expression(g.Vector(t.Element, t.Length-first), depth))
	}
	a := g.expression(someVector(), depth+g.below(2))
	b := a
	if g.oneIn(2) {
		b = g.expression(someVector(), depth)
	}
	lanes := repeat(t.Length, func(i int) uint32 {
		return uint32(pick(g, i%a.Type.Length, g.below(a.Type.Length+b.Type.Length)))
	})
	hole := g.below(4 * t.Length)
	if hole < t.Length {
		lanes[hole] = spirv.UndefinedLane
	}
	v := g.Raw(spirv.OpVectorShuffle, t, append([]uint32{a.ID, b.ID}, lanes...)...)
	switch {
	case hole >= t.Length:
		return v
	case g.oneIn(2):
		return g.Insert(g.leaf(t.Element), v, uint32(hole))
	}
	lanes = repeat(t.Length, func(i int) uint32 { return uint32(i) })
	lanes[hole] = uint32(t.Length + g.below(a.Type.Length))
	return g.Raw(spirv.OpVectorShuffle, t, append([]uint32{v.ID, a.ID}, lanes...)...)
}
