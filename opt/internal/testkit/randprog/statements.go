package randprog

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

const maxDepth = 4

// statements emits a few statements, as far as the budget allows.
func (g *generator) statements() {
	g.depth++
	for range g.between(1, 3) {
		if g.live() && g.nested > 0 {
			g.nested--
			g.statement()
		}
	}
	if g.live() && g.oneIn(2) { // Leave a trace of the path taken.
		g.observe(g.Uint(g.below(100)))
	}
	g.depth--
}

func (g *generator) statement() {
	g.function.cost += g.turns
	if g.source != 0 {
		g.Emit(spirv.OpLine, g.source, uint32(g.between(1, 99)), 0)
	}
	switch choice := g.below(20); {
	case g.straight || choice < 11:
		g.simpleStatement()
	case choice < 16 && g.depth < maxDepth:
		g.construct()
	default:
		g.conditionalExit()
	}
}

func (g *generator) construct() {
	switch g.below(8) {
	case 0, 1:
		g.selection(g.condition(), g.arm, nil)
	case 2:
		g.selection(g.condition(), g.arm, g.arm)
	case 3: // Small enough to become selects.
		g.selection(g.condition(), g.assignCheaply, pick(g, g.assignCheaply, nil))
	case 4:
		g.switchStatement()
	default:
		g.loop()
	}
}

func (g *generator) simpleStatement() {
	switch g.below(20) {
	case 0, 1, 2:
		g.use(g.remembered(g.someType()))
	case 3, 4, 5:
		v := pick(g, g.variables...)
		g.set(v, g.remembered(v.typ))
	case 6:
		g.rotate()
	case 7, 8, 9:
		g.storeStatement()
	case 10, 11:
		pick(g, g.declareLocal, g.declareLocal, g.declareLocal, g.partlySet)()
	case 12, 13:
		g.reloadAroundWrite()
	case 14:
		g.copyStatement()
	case 15:
		pick(g, g.atomic, g.atomic, g.barrier, g.splitThroughPointer)()
	case 16:
		pick(g, g.partlySet, g.partlySet, g.partlySet, g.unsetLanes, g.storeUnset, g.specSizedArray)()
	default:
		if f, ok := g.affordable(nil); ok {
			g.callStatement(f)
		} else {
			g.use(g.remembered(pick(g, g.integers...)))
		}
	}
}

// use observes v, and may also keep it in a variable.
func (g *generator) use(v value) {
	if holder, ok := pickWhere(g, g.variables, func(h variable) bool { return h.typ == v.Type }); ok && g.oneIn(3) {
		g.set(holder, v)
	}
	g.observe(v)
}

func (g *generator) assignCheaply() {
	v := pick(g, g.variables...)
	g.set(v, g.expression(v.typ, g.below(2)))
}

// rotate hands each of some variables the value of the next.
func (g *generator) rotate() {
	t := g.variables[0].typ
	ring := slices.DeleteFunc(slices.Clone(g.variables), func(v variable) bool { return v.typ != t })
	old := repeat(len(ring), func(i int) value { return g.get(ring[i]) })
	if g.oneIn(2) {
		old[0] = g.expression(t, 1)
	}
	for i, v := range ring {
		g.set(v, old[(i+1)%len(ring)])
	}
}

// condition returns one that goes both ways more often than a random expression does.
func (g *generator) condition() value {
	switch g.below(10) {
	case 0:
		return g.constant(g.Bool())
	case 1, 2:
		if earlier, ok := pickWhere(g, g.facts, func(f fact) bool { return f.Type.Kind == testmod.Bool }); ok {
			return earlier.value
		}
	case 3, 4, 5:
		c := g.chance(1)
		g.facts = append(g.facts, fact{value: c})
		return c
	}
	return g.remembered(g.Bool())
}

// chance returns a condition that holds about once in 2^bits times, and changes with the hash.
func (g *generator) chance(bits int) value {
	mixed := g.Op(spirv.OpIMul, g.u32, g.mix(g.get(g.hash), g.leaf(g.u32)), g.Constant(g.u32, g.bits()|1))
	return g.Op(spirv.OpULessThan, g.Bool(), mixed, g.Constant(g.u32, 1<<(32-bits)))
}

// selection emits an if. A nil arm is an edge to the merge.
func (g *generator) selection(condition value, then, otherwise func()) {
	if g.oneIn(4) {
		condition, then, otherwise = g.Op(spirv.OpLogicalNot, g.Bool(), condition), otherwise, then
	}
	merge := g.newTarget()
	arms, targets := []func(){then, otherwise}, []*target{merge, merge}
	for i, arm := range arms {
		if arm != nil {
			targets[i] = g.newTarget()
		}
	}
	g.Emit(spirv.OpSelectionMerge, merge.id, pick[uint32](g, 0, 0, 0, 0, spirv.SelectionControlFlatten, spirv.SelectionControlDontFlatten))
	g.branch(condition, targets[0], targets[1])
	for i, arm := range arms {
		if arm != nil {
			g.begin(targets[i])
			arm()
			g.jump(merge)
		}
	}
	g.begin(merge)
}

// arm emits statements that may end in a break, continue or return. If all arms do,
// their merge is unreachable, and a continue construct must have no such dead end.
func (g *generator) arm() {
	g.statements()
	switch exits := g.exits(); {
	case !g.live() || g.inContinue:
	case len(exits) > 0 && g.oneIn(3):
		g.jump(pick(g, exits...))
	case g.oneIn(10):
		g.leave()
	}
}

func (g *generator) exits() []*target {
	return slices.DeleteFunc([]*target{g.loopMerge, g.loopContinue, g.switchMerge}, func(t *target) bool { return t == nil })
}

func (g *generator) conditionalExit() {
	exits := g.exits()
	switch {
	case len(exits) > 0 && !g.oneIn(4):
		g.branchOut(g.condition(), pick(g, exits...), g.oneIn(2))
	case g.inContinue:
		g.simpleStatement()
	case g.model == spirv.ExecutionModelFragment && g.oneIn(3):
		g.selection(g.chance(3), g.kill, nil)
	default:
		g.selection(g.chance(2), g.leave, nil)
	}
}

// branchOut leaves for exit when condition has the value when, in one of the three ways to spell that.
func (g *generator) branchOut(condition value, exit *target, when bool) {
	next, out := g.newTarget(), exit
	switch g.below(4) {
	case 0, 1:
		out = g.newTarget()
		fallthrough
	case 2:
		g.Emit(spirv.OpSelectionMerge, next.id, spirv.SelectionControlNone)
	}
	g.branchWhen(condition, when, out, next)
	if out != exit {
		g.begin(out)
		g.jump(exit)
	}
	g.begin(next)
}

func (g *generator) branchWhen(condition value, when bool, to, otherwise *target) {
	if !when {
		to, otherwise = otherwise, to
	}
	g.branch(condition, to, otherwise)
}

func (g *generator) switchStatement() {
	const spread = 4 // The selector is one of this many numbers from base.
	t := pick(g, g.integers...)
	base := pick(g, 0, 0, g.number(t))
	selector := g.Constant(t, base+uint64(g.below(spread)))
	if !g.oneIn(4) {
		low := g.Op(spirv.OpBitwiseAnd, t, g.expression(t, 1), g.integer(t, spread-1))
		selector = g.Op(spirv.OpIAdd, t, low, g.Constant(t, base))
	}
	merge := g.newTarget()
	cases := repeat(g.between(1, 4), func(int) *target { return g.newTarget() })
	byDefault := pick(g, merge, cases[len(cases)-1], pick(g, cases...))

	// The literals follow the order of the cases, as falling through requires.
	words, targets := []uint32{selector.ID, byDefault.id}, []*target{byDefault}
	number := g.below(spread)
	for _, to := range append(cases, merge) {
		literals := pick(g, 1, 1, 1, 2)
		if to == merge || to == byDefault {
			literals = pick(g, 0, 0, 0, 1)
		}
		for range literals {
			literal := number
			if len(targets) <= spread {
				literal %= spread
			}
			words, targets = append(append(words, t.Literal(base+uint64(literal))...), to.id), append(targets, to)
			number++
		}
	}
	g.Emit(spirv.OpSelectionMerge, merge.id, spirv.SelectionControlNone)
	g.end(spirv.OpSwitch, words, targets...)

	outer := g.surroundings
	g.switchMerge = merge
	for i, to := range cases {
		g.begin(to)
		g.arm()
		if i+1 < len(cases) && g.oneIn(3) {
			g.jump(cases[i+1])
		}
		g.jump(merge)
	}
	g.surroundings = outer
	g.begin(merge)
}
