package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Restructure replaces constructs by simpler ones, and branches past empty blocks.
// It works from the inside out. Most rewrites only take blocks out of a construct, so
// an outdated Header errs on the safe side. One that puts blocks into a construct
// ends the work on those around it, until the function has been analyzed again.
var Restructure = leaving(unsettledWork, OnFunctions("restructure", restructure))

func restructure(c *Context, f *ir.Function) {
	const maxWalks = 4
	type blockMarks []bool
	marks := Scratch[blockMarks](c)
	for range maxWalks {
		before := c.Rewrites
		*marks = ir.Zeroed(*marks, len(f.Blocks))
		outdated := *marks
		for b := range ir.WalkBack(f.Blocks) {
			if b.Fn == nil || b.Dead {
				continue
			}
			if outdated[b.Order] = outdated[b.Order] || restructureAt(c, b); outdated[b.Order] && b.Header != nil {
				outdated[b.Header.Order] = true
			}
		}
		if c.Rewrites == before {
			return
		}
		f.Analyze()
	}
}

// DissolveSwitches removes the switches that folding has left with one case, and leaves every other construct in its form.
var DissolveSwitches = OnFunctions("restructure", dissolveSwitches)

func dissolveSwitches(c *Context, f *ir.Function) {
	for _, b := range slices.Backward(f.Blocks) {
		if !b.Dead && b.IsSwitch() {
			dissolve(c, b)
		}
	}
}

// restructureAt tries the rewrites on b, and tells whether it has put blocks into a construct.
func restructureAt(c *Context, b *ir.Block) (grew bool) {
	if b.IsLoop() && b.Continue.Dead || b.IsSwitch() && len(b.Succs) == 1 {
		switch {
		case dissolve(c, b):
			return false
		case b.IsLoop():
			return loopToSwitch(c, b)
		}
		return switchToIf(c, b)
	}
	if len(b.Succs) > 1 {
		for i := range b.Succs {
			skipEmptyBlock(c, b, b.Succs[i])
		}
		replaceDeadMerge(c, b)
	}
	return false
}

// headerOf returns the header of the innermost construct around b that still exists.
func headerOf(b *ir.Block) *ir.Block {
	header := b.Header
	for header != nil && header.Merge == nil {
		header = header.Header
	}
	return header
}

func isJump(b *ir.Block) bool { return b.Last.Op == spirv.OpBranch }

// dissolve removes a construct that runs once and that nothing breaks out of early.
func dissolve(c *Context, header *ir.Block) bool {
	if len(header.Succs) != 1 || len(header.Merge.Preds) > 1 {
		return false
	}
	for _, last := range header.Merge.Preds {
		if last != header && (!isJump(last) || headerOf(last) != header) {
			return false
		}
	}
	if !c.Change("dissolve-construct") {
		return false
	}
	header.SetMerge(nil)
	header.Jump(header.Succs[0])
	return true
}

// loopToSwitch turns a loop that never repeats into a switch with one case.
func loopToSwitch(c *Context, header *ir.Block) bool {
	merge := header.Merge
	fromInnerSwitch := func(b *ir.Block) bool { return b != header && (b.Breakable != header || b.IsSwitch()) }
	if slices.ContainsFunc(merge.Preds, fromInnerSwitch) || len(header.Succs) > 1 && !slices.Contains(header.Succs, merge) ||
		!c.Change("loop-to-switch") {
		return false
	}
	body := header.SplitAfter(header.Last.Prev())
	header.Terminate(spirv.OpSwitch, c.M.Uint(0), body)
	header.SetMerge(merge)
	return true
}

// switchToIf removes a switch with one case whose one break skips the rest of it.
// The branch that decides on the break takes over the merge block.
func switchToIf(c *Context, header *ir.Block) bool {
	merge := header.Merge
	fork := merge.Idom
	if len(merge.Preds) != 2 || fork.Fn == nil || fork.Last.Op != spirv.OpBranchConditional || fork.IsLoop() || headerOf(fork) != header {
		return false
	}
	for _, b := range merge.Preds {
		if b != fork && (!isJump(b) || b.IsLoop() || headerOf(b) != header && headerOf(b) != fork) {
			return false
		}
	}
	if fork.Merge != nil && !hasSimpleMerge(fork) || !c.Change("switch-to-if") {
		return false
	}
	header.SetMerge(nil)
	header.Jump(header.Succs[0])
	fork.SetMerge(merge)
	return true
}

// hasSimpleMerge tells whether the merge block of a selection could be an ordinary block.
func hasSimpleMerge(header *ir.Block) bool {
	return len(header.Merge.Preds) <= 1 && !isLeftConditionally(header, header.Merge)
}

// isEmpty tells whether b only jumps on. Debug values do not count: where
// they differ between paths, there is another for the phi that follows.
func isEmpty(b *ir.Block) bool {
	for inst := b.First; inst != b.Last; inst = inst.Next() {
		if !inst.IsDebug(spirv.DebugValue) {
			return false
		}
	}
	return isJump(b) && b.Merge == nil
}

// skipEmptyBlock lets b branch straight to where its empty target jumps. If that
// is a break or continue, b needs no merge block: "if (c) break" is one instruction.
func skipEmptyBlock(c *Context, b, empty *ir.Block) {
	if len(empty.Preds) != 1 || empty.MergeOf != nil || empty.ContinueOf != nil || !isEmpty(empty) {
		return
	}
	target := empty.Succs[0]
	if b.BranchesTo(target) {
		return
	}
	leaves := target.ContinueOf != nil && !target.IsLoop() || target.MergeOf != nil && (target.MergeOf.IsLoop() || target.MergeOf.IsSwitch())
	switch {
	case target == b.Merge || leaves && (b.Merge == nil || b.IsLoop()) && b.Last.Op != spirv.OpSwitch:
		if c.Change("skip-empty-block") {
			empty.Bypass()
		}
	case leaves && !b.IsSwitch() && b.Merge != nil && hasSimpleMerge(b) && b.Hints() == 0 && c.Change("conditional-exit"):
		empty.Bypass()
		b.SetMerge(nil)
	}
}

// replaceDeadMerge makes the last arm of a selection whose arms never meet its merge block.
func replaceDeadMerge(c *Context, header *ir.Block) {
	if header.Merge == nil || !header.Merge.Dead || header.IsLoop() {
		return
	}
	arm := header.Succs[0] // A switch's default.
	if !header.IsSwitch() {
		arm = header.Succs[1]
	}
	if len(arm.Preds) != 1 || arm.MergeOf != nil || arm.ContinueOf != nil {
		return
	}
	for b := range header.Children() {
		if len(b.Preds) > 1 && !b.IsLoop() && header.Encloses(b) {
			return // The arms do meet, in an ordinary block or a case that another falls into.
		}
	}
	if c.Change("replace-dead-merge") {
		header.SetMerge(arm)
	}
}
