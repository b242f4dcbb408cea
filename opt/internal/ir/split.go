package ir

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// SplitBefore makes room for a construct ahead of inst, which is no phi or variable. It returns
// a block that heads nothing and is open for a terminator, and the new one that starts with inst.
func (inst *Inst) SplitBefore() (front, rest *Block) {
	if inst.Block.IsLoop() {
		inst.Block.SplitLoopHeader()
	}
	front = inst.Block
	return front, front.SplitAfter(inst.Prev())
}

// SplitLoopHeader leaves only the phis and the OpLoopMerge in the header b, where the back edge needs them.
func (b *Block) SplitLoopHeader() {
	rest := b.SplitAfter(b.FirstAfterPhis().Prev())
	b.Jump(rest)
	exits := func(target *Block) bool { return target == b.Merge || target == b.Continue }
	if len(rest.Succs) > 1 && !slices.ContainsFunc(rest.Succs, exits) {
		rest.SetMerge(b.Fn.NewBlock())
		rest.Merge.Terminate(spirv.OpUnreachable, nil)
	}
	if b.Continue == b {
		b.SetContinue(rest)
		rest.InContinue = true
	}
}
