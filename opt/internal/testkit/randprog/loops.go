package randprog

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// maxTurns bounds the product of the trip counts of nested loops.
const maxTurns = 24

// counter ends a loop. Only the loop itself sets it.
type counter struct {
	variable
	step  int
	limit int // As in fact, inside the loop's body.
	test  spirv.Op
	bound value // The loop goes on while test holds of the counter and this.
}

type loop struct {
	counter
	header, merge, continuing *target
	control                   uint32
	entry                     []value // The registers before the loop.
	closePhis                 []func(next value, latch uint32)
}

func (g *generator) loop() {
	outer, registers := g.surroundings, len(g.registers)
	turns := g.between(1, min(4, maxTurns/g.turns))
	l := &loop{control: pick[uint32](g, 0, 0, spirv.LoopControlUnroll, spirv.LoopControlUnroll, spirv.LoopControlDontUnroll)}
	form := g.below(10)
	testsFirst := form < 6
	l.counter = g.newCounter(turns, testsFirst)
	l.header, l.merge, l.continuing = g.newTarget(), g.newTarget(), g.newTarget()
	g.turns *= turns
	g.loopMerge, g.loopContinue, g.switchMerge = l.merge, l.continuing, nil

	g.beginHeader(l)
	switch form {
	case 0, 1, 2:
		g.forLoop(l, false)
	case 3, 4:
		g.forLoop(l, true)
	case 5:
		g.whileLoop(l)
	case 6, 7:
		g.doLoop(l)
	case 8:
		g.singleBlockLoop(l)
	default:
		g.oneShotLoop(l)
	}

	g.surroundings = outer
	if g.begin(l.merge); !g.live() {
		return
	}
	if g.oneIn(3) {
		g.observe(g.get(l.variable))
	}
	if last := g.facts[len(g.facts)-1]; last.recipe != nil && g.oneIn(2) { // Perhaps from inside the loop.
		g.observe(last.value)
	}
	g.registers = g.registers[:registers]
}

// newCounter returns a counter that passes its test at most turns times. Where the
// test comes first, that may be never.
func (g *generator) newCounter(turns int, testsFirst bool) counter {
	t := pick(g, g.integers...)
	c := counter{step: 1}
	if g.oneIn(2) {
		c.variable, c.limit = g.newVariable(g.integer(t, 0)), turns
		c.test, c.bound = pick(g, spirv.OpULessThan, spirv.OpSLessThan), g.integer(t, turns)
		switch g.below(6) {
		case 0:
			c.bound = g.Op(spirv.OpBitwiseAnd, t, g.leaf(t), c.bound)
		case 1:
			if t.Width == 32 {
				c.bound = g.specOp(spirv.OpUMod, g.u32, g.specUint, g.Uint(turns+1))
			}
		}
		return c
	}

	if testsFirst && g.oneIn(10) {
		turns = 0
	}
	c.step = pick(g, 1, 1, 2, 3, -1, -2)
	signed, inclusive := g.oneIn(2), g.oneIn(2)
	// Start near either end of the range, or the middle, but never wrap around.
	const reach = 12
	start := pick(g, reach, 1<<(t.Width-1)+uint64(g.between(-4, 4)), ^uint64(reach))
	if signed {
		start += 1 << (t.Width - 1)
	}
	end := start + uint64(turns*c.step)
	direction := uint64(max(-1, min(c.step, 1)))
	c.test = orderings[[3]bool{signed, c.step < 0, inclusive}]
	switch {
	case g.oneIn(4):
		c.test = spirv.OpINotEqual
	case inclusive:
		end -= direction
	case g.oneIn(2): // The last step overshoots.
		end -= uint64(c.step) - direction
	}
	c.variable, c.bound = g.newVariable(g.Constant(t, start)), g.Constant(t, end)
	return c
}

// orderings holds the comparisons by whether they are signed, greater-than and inclusive.
var orderings = map[[3]bool]spirv.Op{
	{false, false, false}: spirv.OpULessThan, {false, false, true}: spirv.OpULessThanEqual,
	{false, true, false}: spirv.OpUGreaterThan, {false, true, true}: spirv.OpUGreaterThanEqual,
	{true, false, false}: spirv.OpSLessThan, {true, false, true}: spirv.OpSLessThanEqual,
	{true, true, false}: spirv.OpSGreaterThan, {true, true, true}: spirv.OpSGreaterThanEqual,
}

// respelled gives for each comparison the one with its operands swapped, and its negation.
var respelled = func() map[spirv.Op][2]spirv.Op {
	table := map[spirv.Op][2]spirv.Op{spirv.OpINotEqual: {spirv.OpINotEqual, spirv.OpIEqual}}
	for key, op := range orderings {
		table[op] = [2]spirv.Op{orderings[[3]bool{key[0], !key[1], key[2]}], orderings[[3]bool{key[0], !key[1], !key[2]}]}
	}
	return table
}()

// test returns the loop's condition, and the value that it has when the loop goes on.
func (g *generator) test(c counter) (condition value, goesOn bool) {
	i := g.get(c.variable)
	switch g.below(8) {
	case 0:
		return g.Op(respelled[c.test][0], g.Bool(), c.bound, i), true
	case 1:
		return g.Op(respelled[c.test][1], g.Bool(), i, c.bound), false
	}
	condition = g.Op(c.test, g.Bool(), i, c.bound)
	if g.oneIn(6) {
		if f, ok := g.affordable(nil); ok {
			g.callStatement(f)
		}
		rare := g.chance(2)
		condition = g.Op(spirv.OpLogicalAnd, g.Bool(), condition, g.Op(spirv.OpLogicalNot, g.Bool(), rare))
	}
	return condition, true
}

func (g *generator) advance(c counter) {
	op, step := spirv.OpIAdd, c.step
	if g.oneIn(4) {
		op, step = spirv.OpISub, -step
	}
	g.set(c.variable, g.Op(op, c.typ, g.get(c.variable), g.integer(c.typ, step)))
}

// beginHeader gives every register a phi, whether or not the loop changes it.
func (g *generator) beginHeader(l *loop) {
	before := g.label
	l.entry = g.registers
	g.jump(l.header)
	g.Emit(spirv.OpLabel, l.header.id)
	g.point = point{l.header.id, slices.Clip(g.facts), slices.Clone(l.entry)}
	l.closePhis = make([]func(value, uint32), len(l.entry))
	for i, v := range l.entry {
		g.registers[i], l.closePhis[i] = g.LoopPhi(v, before)
	}
}

func (g *generator) declareLoop(l *loop) {
	g.Emit(spirv.OpLoopMerge, l.merge.id, l.continuing.id, l.control)
}

// endHeader ends the header with a plain branch, and opens the block after it.
func (g *generator) endHeader(l *loop) {
	next := g.newTarget()
	g.declareLoop(l)
	g.jump(next)
	g.begin(next)
}

// closeLoop completes the header's phis, just before the back edge.
func (g *generator) closeLoop(l *loop) {
	for i, closePhi := range l.closePhis {
		closePhi(g.registers[i], g.label)
	}
}

// count offers the counter to the statements of a body.
func (g *generator) count(c counter) {
	f := fact{value: g.get(c.variable), limit: c.limit}
	g.facts = append(g.facts, f, f)
	if !g.straight && g.oneIn(4) {
		g.guardedIndex(f.value)
	}
}

func (g *generator) loopBody(l *loop) {
	if g.oneIn(3) {
		g.rotate()
	}
	g.statements()
	if g.live() && g.oneIn(8) {
		g.branchWhen(g.condition(), g.oneIn(2), l.merge, l.continuing)
	}
	g.jump(l.continuing)
}

// beginContinue opens the continue construct. If nothing reaches it, it emits just the back edge.
func (g *generator) beginContinue(l *loop) (reached bool) {
	if len(l.continuing.edges) == 0 {
		g.Emit(spirv.OpLabel, l.continuing.id)
		g.label, g.registers = l.continuing.id, slices.Clone(l.entry)
		g.repeatAlways(l)
		return false
	}
	g.begin(l.continuing)
	g.loopMerge, g.loopContinue, g.inContinue = nil, nil, true
	if f, ok := g.affordable(nil); ok && g.oneIn(4) {
		g.callStatement(f)
	}
	if g.oneIn(6) {
		g.statements()
	}
	return true
}

func (g *generator) repeatAlways(l *loop) {
	g.closeLoop(l)
	g.jump(l.header)
}

func (g *generator) repeatWhile(l *loop, condition value, goesOn bool) {
	g.closeLoop(l)
	g.branchWhen(condition, goesOn, l.header, l.merge)
}

// forLoop tests in its header, or as glslang does in the block after it.
func (g *generator) forLoop(l *loop, inHeader bool) {
	if !inHeader {
		g.endHeader(l)
	}
	g.straight = inHeader
	condition, goesOn := g.test(l.counter)
	g.straight = false
	if inHeader {
		g.declareLoop(l)
	}
	body := g.newTarget()
	g.branchWhen(condition, goesOn, body, l.merge)
	g.begin(body)
	g.count(l.counter)
	g.loopBody(l)
	if g.beginContinue(l) {
		g.advance(l.counter)
		g.repeatAlways(l)
	}
}

// whileLoop is "while (true)", with a break and a step in its body.
func (g *generator) whileLoop(l *loop) {
	g.endHeader(l)
	if g.oneIn(2) {
		g.use(g.remembered(g.someType()))
	}
	condition, goesOn := g.test(l.counter)
	g.branchOut(condition, l.merge, !goesOn)
	g.count(l.counter)
	g.advance(l.counter)
	g.loopBody(l)
	if g.beginContinue(l) {
		g.repeatAlways(l)
	}
}

func (g *generator) doLoop(l *loop) {
	g.endHeader(l)
	g.count(l.counter)
	g.loopBody(l)
	if g.beginContinue(l) {
		g.advance(l.counter)
		condition, goesOn := g.test(l.counter)
		g.repeatWhile(l, condition, goesOn)
	}
}

func (g *generator) singleBlockLoop(l *loop) {
	l.continuing, g.straight = l.header, true
	g.count(l.counter)
	g.statements()
	g.advance(l.counter)
	condition, goesOn := g.test(l.counter)
	g.declareLoop(l)
	g.repeatWhile(l, condition, goesOn)
}

// oneShotLoop exists to be broken out of. It ends in a break or in "while (false)".
func (g *generator) oneShotLoop(l *loop) {
	g.endHeader(l)
	g.statements()
	g.jump(pick(g, l.merge, l.continuing))
	if g.beginContinue(l) {
		g.repeatWhile(l, g.Constant(g.Bool(), 0), true)
	}
}
