package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/fold"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// A loop is unrolled only if its copies come to at most so many instructions.
const (
	maxUnrolled        = 1 << 16
	maxUnrolledPlain   = 256 // Where the driver can follow the hint as well, and would gain the same.
	maxUnrolledForSize = 24  // More than the loop has.
)

// blockWeight is how many instructions take the memory of one block.
const blockWeight = 3

// loop is a loop whose blocks all lie on one path, apart from those in constructs inside it, with one exit.
type loop struct {
	header, latch, exit *ir.Block
	stay                int // Which of exit's targets stays in the loop.
	blocks              []*ir.Block
	back                int // The index of the back edge in the phis.
}

// Unroll replaces each loop that has the Unroll hint and a constant number of turns by that many
// copies of its body. Of nested loops it takes the innermost, and the next run takes the next.
var Unroll = &Pass{Name: "unroll", Function: unroll}

func unroll(c *Context, f *ir.Function, policy *Policy) {
	blocks := f.Blocks
	lastUnrolled := len(blocks)
	for header := range ir.SkimBack(blocks) {
		if !header.IsLoop() || header.Hints()&spirv.LoopControlUnroll == 0 || lastUnrolled < header.Merge.Order {
			continue
		}
		l, ok := simpleLoop(header, blocks)
		if !ok || !policy.alone() && !policy.Exhaustive && slices.ContainsFunc(l.blocks[1:], (*ir.Block).IsLoop) {
			continue // Beside an inner loop, the outer one's own cost is nothing.
		}
		body := 0
		for _, b := range l.blocks {
			body += b.Size()
		}
		if turns, ok := l.countTurns(l.limit(policy, body) / body); ok && c.Grow(turns*(body+blockWeight*len(l.blocks))) && c.Change("unroll-loop") {
			l.unroll(turns, Scratch[ir.Cloner](c))
			lastUnrolled = header.Order
		}
	}
}

func simpleLoop(header *ir.Block, blocks []*ir.Block) (l loop, ok bool) {
	onPath := func(b *ir.Block) bool { return b == header || b.Header == header && b.Merge == nil }
	if len(header.Merge.Preds) != 1 || header.Continue.Dead {
		return l, false
	}
	l = loop{header: header, exit: header.Merge.Preds[0], back: header.Latch(), blocks: blocks[header.Order:header.Merge.Order]}
	l.latch = header.Preds[l.back]
	if l.exit.Last.Op != spirv.OpBranchConditional || !onPath(l.exit) || !l.exit.Dominates(l.latch) || l.exit != header && !isJump(header) {
		return l, false
	}
	if from := header.Continue.Preds; header.Continue != header && (len(from) != 1 || !onPath(from[0]) || from[0] != l.exit && !isJump(from[0])) {
		return l, false
	}
	if slices.ContainsFunc(l.blocks, func(b *ir.Block) bool { return b.Last.Op.IsReturn() }) {
		return l, false // A return is a second exit.
	}
	if l.exit.Succs[0] == header.Merge {
		l.stay = 1
	}
	return l, true
}

// limit returns how many instructions are worth spending on copies of a loop of the given size.
func (l *loop) limit(policy *Policy, size int) int {
	const straight = 2 // Blocks: the header and the body.
	switch {
	case policy.Small:
		return maxUnrolledForSize + size
	case policy.alone() || policy.Exhaustive || l.indexesLocals():
		return maxUnrolled
	case len(l.blocks) <= straight:
		return maxUnrolledPlain
	}
	return size // Copies of branches gain nothing, but a single turn needs no loop.
}

// indexesLocals tells whether the loop indexes a local variable at run time. Unrolling may let that leave memory.
func (l *loop) indexesLocals() bool {
	for _, b := range l.blocks {
		for inst := range b.All() {
			if inst.Op.IsAccessChain() && inst.PointsIntoFunction() && hasRunTimeIndex(inst) {
				return true
			}
		}
	}
	return false
}

// countTurns runs the loop's integer counters, and returns how often the back edge is taken if that is at most limit.
func (l *loop) countTurns(limit int) (turns int, ok bool) {
	counters, next := map[*ir.Inst]uint64{}, map[*ir.Inst]uint64{}
	for phi := range l.header.Phis() {
		if start, ok := phi.Arg(1 - l.back).Bits(); ok {
			counters[phi] = start
		}
	}
	for ; turns <= limit; turns++ {
		condition, ok := evaluate(l.exit.Last.Arg(0), counters, 0)
		if !ok || int(condition) == l.stay {
			return turns, ok
		}
		clear(next)
		for phi := range counters {
			if value, ok := evaluate(phi.Arg(l.back), counters, 0); ok {
				next[phi] = value
			}
		}
		counters, next = next, counters
	}
	return 0, false
}

func evaluate(value *ir.Inst, counters map[*ir.Inst]uint64, depth int) (bits uint64, ok bool) {
	const maxDepth = 4
	if value.Block == nil {
		return value.Bits()
	}
	if bits, ok = counters[value]; ok || value.NumArgs() != 2 || !value.Type.IsScalar() || depth > maxDepth {
		return bits, ok
	}
	a, aKnown := evaluate(value.Arg(0), counters, depth+1)
	b, bKnown := evaluate(value.Arg(1), counters, depth+1)
	if !aKnown || !bKnown {
		return 0, false
	}
	return fold.Integer(value.Op, value.Arg(0).Type.Width(), a, b)
}

// unroll puts a copy of the loop in front of it for each full turn. The original then
// runs as far as its exit, so the code after the loop still sees the values that it names.
func (l *loop) unroll(turns int, cloner *ir.Cloner) {
	header, m := l.header, l.header.Fn.Module
	copyOf := func(copies []*ir.Block, b *ir.Block) *ir.Block { return copies[b.Order-header.Order] }
	phis := slices.Collect(header.Phis())
	values := make([]*ir.Inst, len(phis))
	for i, phi := range phis {
		values[i] = phi.Arg(1 - l.back)
	}
	first, entry := header, header.Preds[1-l.back]
	var last *ir.Block
	for range turns {
		cloner.Reset(m)
		copies := cloner.Clone(header.Fn, l.blocks)
		for i, phi := range phis {
			m.Substitute(cloner.Value(phi), values[i])
		}
		for i, phi := range phis {
			values[i] = cloner.Value(phi.Arg(l.back)).Current()
		}
		copies[0].SetMerge(nil)
		exit := copyOf(copies, l.exit)
		exit.Jump(exit.Succs[l.stay])
		if last == nil {
			first = copies[0]
		} else {
			last.Jump(copies[0])
		}
		last = copyOf(copies, l.latch)
	}
	for i, phi := range phis {
		m.Substitute(phi, values[i])
	}
	if last != nil {
		last.Jump(header)
		entry.Retarget(header, first)
	}
	merge := header.Merge
	header.SetMerge(nil)
	l.exit.Jump(merge)
}
