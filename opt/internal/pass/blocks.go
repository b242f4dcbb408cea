package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// MergeBlocks joins each block with a successor that only it leads to. A merge block is never
// joined to the block before it: lanes reconverge there, and would do so too early.
var MergeBlocks = leaving(noWork, OnFunctions("merge-blocks", mergeBlocks))

func mergeBlocks(c *Context, f *ir.Function) {
	for b := range ir.Walk(f.Blocks) {
		for b.Fn != nil && mayAbsorbNext(b) && c.Change("merge-blocks") {
			if loop := b.Succs[0].ContinueOf; loop != nil {
				loop.SetContinue(b)
			}
			b.Absorb()
		}
	}
	f.AnalyzeJoined()
}

func mayAbsorbNext(b *ir.Block) bool {
	if b.Dead || b.Last.Op != spirv.OpBranch {
		return false
	}
	next := b.Succs[0]
	switch {
	case len(next.Preds) != 1 || next.MergeOf != nil || next.IsLoop():
		return false
	case b.IsLoop() && (next.Merge != nil || len(next.Succs) == 0):
		return false // A loop's header has one merge instruction, and ends in a branch.
	case next.ContinueOf != nil:
		// Only a loop of one block may be its own continue target.
		return b == next.ContinueOf && next.BranchesTo(b) || b.Header == next.ContinueOf && b.MergeOf == nil && !b.IsLoop()
	}
	return true
}
