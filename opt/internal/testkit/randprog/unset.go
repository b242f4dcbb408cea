package randprog

import (
	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// Values that may be unset are kept out of other statements: whether a store of one happens
// depends on how much an optimizer can prove. They are only observed, or stored where all paths agree.

// partlySet sets some parts of a fresh variable, some of them only on some paths, and reads all of it.
func (g *generator) partlySet() {
	t := g.someType()
	local := g.Variable(spirv.StorageClassFunction, t)
	somePart := func() value {
		part := g.partOf(t)
		path := g.path(t, part)
		if len(path) == 0 {
			return local
		}
		return g.Chain(part, local, repeat(len(path), func(i int) value { return g.Uint(int(path[i])) })...)
	}
	write := func() {
		pointer := somePart()
		g.Store(pointer, pick(g, g.constant, g.leaf)(pointer.Type.Element))
	}
	for range g.below(3) {
		if g.straight || g.oneIn(2) {
			write()
		} else {
			g.selection(g.condition(), write, nil)
		}
	}
	switch g.below(4) {
	case 0:
		g.observe(g.Load(somePart()))
	case 1:
		g.observe(g.Load(g.temporary(g.Load(local))))
	case 2:
		if !g.straight && t.Kind == testmod.Bool {
			g.selection(g.Load(local), func() { g.observe(g.Uint(1)) }, nil)
		}
		fallthrough
	default:
		g.observe(g.Load(local))
	}
	if g.oneIn(2) { // The next call must not see this.
		write()
	}
}

// unsetLanes mixes an undefined value with others.
func (g *generator) unsetLanes() {
	t := g.Vector(pick(g, g.u32, g.f32), g.between(2, 4))
	lane := uint32(g.below(t.Length))
	switch g.below(5) {
	case 0:
		g.observe(g.Insert(g.leaf(t.Element), g.undefined(t), lane))
	case 1:
		g.observe(g.Insert(g.undefined(t.Element), g.leaf(t), lane))
	case 2:
		g.observe(g.build(t, func(uint32) value { return pick(g, g.undefined, g.leaf, g.constant)(t.Element) }))
	case 3:
		arms := []value{g.leaf(t.Element), g.undefined(t.Element)}
		g.observe(g.Op(spirv.OpSelect, t.Element, g.condition(), arms[lane%2], arms[1-lane%2]))
	default:
		lanes := repeat(t.Length, func(int) uint32 { return pick(g, uint32(g.below(2*t.Length)), lane, spirv.UndefinedLane) })
		g.observe(g.Raw(spirv.OpVectorShuffle, t, append([]uint32{g.leaf(t).ID, g.undefined(t).ID}, lanes...)...))
	}
}

// storeUnset copies a variable that nothing sets over a word of a buffer, which must keep its value.
func (g *generator) storeUnset() {
	pointer, ok := g.place(g.u32, func(f fact) bool {
		return f.writable && (f.Type.Class == spirv.StorageClassUniform || f.Type.Class == spirv.StorageClassStorageBuffer)
	})
	if ok {
		g.Store(pointer, g.leaf(g.u32))
		g.Store(pointer, g.Load(g.Variable(spirv.StorageClassFunction, g.u32)))
		g.observe(g.Load(pointer))
	}
}
