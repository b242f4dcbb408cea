package randprog

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// fact is a value or pointer that later code may use. What it holds or points to is defined.
type fact struct {
	value
	writable bool
	declared bool    // A variable or parameter, which may be passed to a function.
	limit    int     // If not 0, the value is an integer from 0 to limit-1.
	recipe   *recipe // How to compute it again.
}

func variableFact(pointer value) fact { return fact{value: pointer, writable: true, declared: true} }

// point is a place in a function, with all that is available there.
type point struct {
	label     uint32  // Of the open block, or 0 if control cannot get here.
	facts     []fact  // Those that dominate the point, oldest first.
	registers []value // The present value of each variable that is kept in SSA form.
}

// target is a block that has not begun, with the edges that lead to it so far.
type target struct {
	id        uint32
	registers int
	edges     []point
}

func (g *generator) newTarget() *target { return &target{id: g.NewID(), registers: len(g.registers)} }

func (g *generator) live() bool { return g.label != 0 }

// end closes the open block with a terminator that leads to targets.
func (g *generator) end(op spirv.Op, words []uint32, targets ...*target) {
	g.Emit(op, words...)
	for i, to := range targets {
		if !slices.Contains(targets[:i], to) {
			to.edges = append(to.edges, g.point)
		}
	}
	g.label = 0
}

// jump does nothing where control cannot get.
func (g *generator) jump(to *target) {
	if g.live() {
		g.end(spirv.OpBranch, []uint32{to.id}, to)
	}
}

func (g *generator) branch(condition value, ifTrue, ifFalse *target) {
	g.end(spirv.OpBranchConditional, []uint32{condition.ID, ifTrue.id, ifFalse.id}, ifTrue, ifFalse)
}

// begin opens a block, with the facts that all its edges share and a phi for each
// register on which they differ. A block without edges ends at once.
func (g *generator) begin(t *target) {
	g.Emit(spirv.OpLabel, t.id)
	if len(t.edges) == 0 {
		g.end(spirv.OpUnreachable, nil)
		return
	}
	first := t.edges[0]
	g.point = point{t.id, first.facts, slices.Clone(first.registers[:t.registers])}
	for _, edge := range t.edges[1:] {
		common := 0
		for common < min(len(g.facts), len(edge.facts)) && g.facts[common] == edge.facts[common] {
			common++
		}
		g.facts = g.facts[:common]
	}
	g.facts = slices.Clip(g.facts)
	for i, v := range g.registers {
		if slices.ContainsFunc(t.edges, func(edge point) bool { return edge.registers[i] != v }) || g.oneIn(24) {
			var words []uint32
			for _, edge := range t.edges {
				words = append(words, edge.registers[i].ID, edge.label)
			}
			g.registers[i] = g.Raw(spirv.OpPhi, v.Type, words...)
		}
	}
}

// variable lives in memory, as glslang would have it, or else in a register.
type variable struct {
	typ      *typ
	pointer  value
	register int
}

func (v variable) inMemory() bool { return v.pointer.ID != 0 }

// newVariable returns a variable that lasts until the end of the enclosing construct.
func (g *generator) newVariable(initial value) variable {
	if g.below(100) < g.percentInMemory {
		return variable{typ: initial.Type, pointer: g.temporary(initial)}
	}
	g.registers = append(g.registers, initial)
	return variable{typ: initial.Type, register: len(g.registers) - 1}
}

func (g *generator) temporary(initial value) value {
	pointer := g.Variable(spirv.StorageClassFunction, initial.Type)
	g.Store(pointer, initial)
	return pointer
}

func (g *generator) get(v variable) value {
	if v.inMemory() {
		return g.Load(v.pointer)
	}
	return g.registers[v.register]
}

// take returns the value of the newest variable, and ends its life.
func (g *generator) take(v variable) value {
	last := g.get(v)
	if !v.inMemory() {
		g.registers = g.registers[:v.register]
	}
	return last
}

func (g *generator) set(v variable, to value) {
	if v.inMemory() {
		g.Store(v.pointer, to)
	} else {
		g.registers[v.register] = to
	}
}

// observe makes the function's hash depend on v, or on some parts of it. The other
// parts are left for the optimizer to find dead.
func (g *generator) observe(v value) {
	switch t := v.Type; {
	case t.Parts() > 0:
		first := g.below(t.Parts())
		for i := range g.between(min(2, t.Parts()), t.Parts()) {
			g.observe(g.Extract(v, uint32((first+i)%t.Parts())))
		}
	case t.Kind == testmod.Bool:
		g.observe(g.Op(spirv.OpSelect, g.u32, v, g.Uint(1), g.Uint(0)))
	case t.Kind == testmod.Float:
		g.observe(g.Op(spirv.OpBitcast, g.Int(t.Width, false), g.withoutNaN(v)))
	case t.Width == 64:
		g.observe(g.Op(spirv.OpBitcast, g.Vector(g.u32, 2), v))
	case t.Width < 32:
		g.observe(g.Op(pick(g, spirv.OpUConvert, spirv.OpSConvert), g.u32, v))
	default:
		g.set(g.hash, g.mix(g.get(g.hash), v))
	}
}

// mix loses nothing of either operand, since its factor is odd.
func (g *generator) mix(hash, v value) value {
	return g.Op(spirv.OpIAdd, g.u32, g.Op(spirv.OpIMul, g.u32, hash, g.Uint(0x01000193)), v)
}
