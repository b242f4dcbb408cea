package reduce

import (
	"cmp"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// The edits in this file may break the rules of structured control flow. The verifier knows those.

func (e *editor) blocks(wanted func(*ir.Block) bool) (list []*ir.Block) {
	for _, f := range e.Functions {
		for _, b := range f.Blocks {
			if wanted(b) {
				list = append(list, b)
			}
		}
	}
	return list
}

func dropConstructs(e *editor) { e.skipConstructs(func(*ir.Block) bool { return true }) }

// dropEmptyConstructs takes in one step the many constructs that dropInstructions has emptied.
func dropEmptyConstructs(e *editor) {
	e.skipConstructs(func(header *ir.Block) bool {
		inside := header.Fn.Blocks[header.Order+1 : header.Merge.Order]
		return !slices.ContainsFunc(inside, func(b *ir.Block) bool { return b.First != b.Last })
	})
}

func (e *editor) skipConstructs(wanted func(header *ir.Block) bool) {
	for _, header := range chosen(e, e.blocks(func(b *ir.Block) bool { return b.Merge != nil && !b.Merge.Dead && wanted(b) })) {
		merge := header.Merge
		header.SetMerge(nil)
		header.Jump(merge)
	}
	e.repairFlow()
}

func takeLargestArms(e *editor)  { e.takeArms(slices.MaxFunc) }
func takeSmallestArms(e *editor) { e.takeArms(slices.MinFunc) }

// takeArms makes conditional branches plain. A switch stays one, for the breaks in its last case.
func (e *editor) takeArms(pick func([]*ir.Block, func(a, b *ir.Block) int) *ir.Block) {
	sizes := map[*ir.Block]int{} // The instructions, other than terminators, that a block dominates.
	for _, f := range e.Functions {
		for _, b := range slices.Backward(f.Blocks) {
			sizes[b] += b.Size() - 2
			sizes[b.Idom] += sizes[b]
		}
	}
	for _, b := range chosen(e, e.blocks(func(b *ir.Block) bool { return len(b.Succs) > 1 })) {
		size := func(arm *ir.Block) int {
			if arm.MergeOf != nil || arm.ContinueOf != nil || arm.Order <= b.Order {
				return -1 // No arm, but a way out or back.
			}
			return sizes[arm]
		}
		arm := pick(b.Succs, func(x, y *ir.Block) int { return cmp.Compare(size(x), size(y)) })
		if b.IsSwitch() {
			b.Terminate(spirv.OpSwitch, b.Last.Arg(0), arm)
		} else {
			branchTo(b, arm)
		}
	}
	e.repairFlow()
}

func branchTo(b, target *ir.Block) {
	if !b.IsLoop() {
		b.SetMerge(nil)
	}
	b.Jump(target)
}

// dropCases leaves the values of cases to the default.
func dropCases(e *editor) {
	type switchCase struct {
		header *ir.Block
		index  int
	}
	var all []switchCase
	for _, b := range e.blocks((*ir.Block).IsSwitch) {
		for i := range b.Succs[1:] {
			all = append(all, switchCase{b, i})
		}
	}
	for _, c := range chosen(e, all) {
		b := c.header
		words := len(b.Last.Lits()) / (len(b.Succs) - 1)
		b.Last.ShareLits(slices.Delete(slices.Clone(b.Last.Lits()), c.index*words, (c.index+1)*words))
		b.SetSuccs(without(b.Succs, 1+c.index)...)
	}
	e.repairFlow()
}

// loopsToSelections makes loops end after one iteration, which lets the optimizer take them apart.
func loopsToSelections(e *editor) {
	for _, loop := range chosen(e, e.blocks((*ir.Block).IsLoop)) {
		// The continue construct can become the end of the body only if one plain path leads to it.
		target := loop.Continue
		if target == loop || len(target.Preds) == 1 && target.Preds[0].Construct() == loop {
			loop.Preds[loop.Latch()].Retarget(loop, loop.Merge)
			continue
		}
		for _, b := range slices.Clone(target.Preds) {
			b.Retarget(target, loop.Merge)
		}
	}
	if e.repairFlow(); e.places.from < e.places.to && e.Verify() == nil {
		e.run(pass.Restructure, pass.MergeBlocks)
	}
}

// repairFlow drops the blocks that no longer run, and makes operands undefined that no longer dominate their uses.
func (e *editor) repairFlow() {
	for _, f := range e.Functions {
		for _, b := range f.Blocks {
			if b.Last.Op == spirv.OpBranchConditional && b.Succs[0] == b.Succs[1] { // SPIR-V 1.6 forbids it.
				branchTo(b, b.Succs[0])
			}
		}
		f.Analyze()
	}
	for inst := range e.code() {
		for i, arg := range inst.Args() {
			at := inst.Block
			if inst.Op == spirv.OpPhi {
				at = at.Preds[i]
			}
			if arg.Block != nil && arg.Op != spirv.OpFunction && (arg.Removed() || !arg.Block.Dominates(at)) && isReplaceable(arg) {
				inst.SetArg(i, e.Undef(arg.Type))
			}
		}
	}
}

// without returns a copy of list that lacks element i.
func without[T any](list []T, i int) []T { return slices.Concat(list[:i], list[i+1:]) }
