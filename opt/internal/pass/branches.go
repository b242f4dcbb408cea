package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// foldBranch removes the edges out of b that are never taken.
func (s *simplifier) foldBranch(b *ir.Block) {
	if couldStrandMerge(b) {
		return
	} else if b.Last.Op == spirv.OpSwitch {
		s.foldSwitch(b)
		return
	}
	condition := b.Last.Arg(0)
	if condition.Op == spirv.OpLogicalNot && s.jobs&foldValues != 0 && len(b.Last.Lits()) == 0 && s.Change("negated-branch") {
		condition = condition.Arg(0)
		b.Terminate(spirv.OpBranchConditional, condition, b.Succs[1], b.Succs[0])
	}
	value, known := s.knownCondition(condition, b).Bits()
	if !known && !isUndef(condition) && b.Succs[0] != b.Succs[1] {
		return
	}
	taken, other := b.Succs[1-value], b.Succs[value]
	switch {
	case other != taken && other.IsLoop() && other.Order <= b.Order && needsContinueTarget(other):
	case b.Merge != nil && !b.IsLoop() && isLeftConditionally(b, b.Merge):
	case s.Change("constant-branch"):
		if !b.IsLoop() {
			b.SetMerge(nil)
		}
		b.Jump(taken)
	}
}

// couldStrandMerge tells whether b lies in a selection of a continue construct that might be left with nothing
// but breaks. Its merge block would then be a dead end, and there every path must lead to the back edge.
func couldStrandMerge(b *ir.Block) bool {
	return b.InContinue && b.Breakable.InContinue && (b.IsSwitch() || !b.Header.IsLoop())
}

// needsContinueTarget tells whether the branches to a loop's continue target would be invalid
// if that were an ordinary block, as it becomes when the loop loses its back edge.
func needsContinueTarget(loop *ir.Block) bool {
	if loop.Continue == loop {
		return false
	}
	from := loop.Continue.Preds[0]
	return len(loop.Continue.Preds) > 1 || !isJump(from) && from.Merge == nil && !slices.Contains(from.Succs, loop.Merge)
}

// isLeftConditionally tells whether a block of header's construct has a conditional branch to target.
// Such a branch needs no merge block only as long as the construct exists.
func isLeftConditionally(header, target *ir.Block) bool {
	return slices.ContainsFunc(target.Preds, func(pred *ir.Block) bool { return pred != header && len(pred.Succs) > 1 })
}

// foldSwitch leaves a switch on a constant with one case. It stays a switch, for the breaks in that case.
func (s *simplifier) foldSwitch(b *ir.Block) {
	selector := b.Last.Arg(0)
	value, known := selector.Bits()
	if !known && !isUndef(selector) || slices.ContainsFunc(b.Succs, func(target *ir.Block) bool {
		return target.MergeOf == nil && target.ContinueOf == nil && !target.IsLoop() && isLeftConditionally(b, target)
	}) {
		return
	}
	taken, words := b.Succs[0], len(b.Last.Lits())/(len(b.Succs)-1)
	for i, target := range b.Succs[1:] {
		literal := uint64(b.Last.Lits()[i*words])
		if words > 1 {
			literal |= uint64(b.Last.Lits()[i*words+1]) << 32
		}
		if literal&ir.LowBits(selector.Type.Width()) == value {
			taken = target
		}
	}
	if !s.Change("constant-switch") {
		return
	}
	if b.Merge == nil {
		b.Jump(taken)
	} else {
		b.Terminate(spirv.OpSwitch, selector, taken)
	}
}
