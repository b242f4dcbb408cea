package ir

import (
	"math/bits"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// This file has every edit of the control-flow graph. Each keeps Preds, Succs and
// phi operands in step, and leaves the rest to the next Function.Analyze.

// PredIndex returns the place of pred in b.Preds, or -1. It searches outwards from
// the last hit, which makes a pass over the many edges into one merge linear.
func (b *Block) PredIndex(pred *Block) int {
	n := len(b.Preds)
	from := min(int(b.cursor), n-1)
	for lo, hi := from, from+1; lo >= 0 || hi < n; lo, hi = lo-1, hi+1 {
		if lo >= 0 && b.Preds[lo] == pred {
			b.cursor = int32(lo)
			return lo
		}
		if hi < n && b.Preds[hi] == pred {
			b.cursor = int32(hi)
			return hi
		}
	}
	return -1
}

// BranchesTo tells whether there is an edge from b to target.
func (b *Block) BranchesTo(target *Block) bool {
	if len(b.Succs) <= 2 {
		return slices.Contains(b.Succs, target)
	}
	return target.PredIndex(b) >= 0
}

// addPred adds an edge along which every phi is undefined.
func (b *Block) addPred(pred *Block) {
	b.growPreds(pred)
	for phi := range b.Phis() {
		pred.Fn.Module.appendArg(phi, pred.Fn.Module.Placeholder(phi.Type))
	}
}

// appendArg takes constant time on average, as a merge may gain thousands of edges.
func (m *Module) appendArg(phi, arg *Inst) {
	if n := phi.numArgs; !phi.roomy || n&(n-1) == 0 {
		room := m.args.Make(1 << bits.Len32(n))
		phi.shareArgs(room[:copy(room, phi.storedArgs())])
		phi.roomy = true
	}
	phi.numArgs++
	phi.SetArg(phi.NumArgs()-1, arg)
}

func (b *Block) growPreds(pred *Block) { b.Preds = pred.Fn.Module.edges.Append(b.Preds, pred) }

func (b *Block) removePred(i int) {
	last := len(b.Preds) - 1
	b.Preds[i], b.Preds = b.Preds[last], b.Preds[:last]
	for phi := range b.Phis() {
		phi.SetArg(i, phi.storedArgs()[last])
		phi.numArgs--
	}
}

// keepPreds drops all edges into b that keep rejects, in one pass.
func (b *Block) keepPreds(keep func(*Block) bool) {
	for i, pred := range slices.Backward(b.Preds) {
		if !keep(pred) {
			b.removePred(i)
		}
	}
}

func (m *Module) newStamp() uint32 {
	m.stamp++
	return m.stamp
}

// SetSuccs gives b's terminator these targets. Phis are undefined along new edges.
func (b *Block) SetSuccs(succs ...*Block) {
	m := b.Fn.Module
	wanted, linked := m.newStamp(), m.newStamp()
	dropped := m.newStamp()
	for _, s := range succs {
		s.member = wanted
	}
	for _, s := range b.Succs {
		if s.member == wanted {
			s.member = linked
		} else if s.member != linked && s.member != dropped {
			s.member = dropped
			s.removePred(s.PredIndex(b))
		}
	}
	for _, s := range succs {
		if s.member == wanted {
			s.member = linked
			s.addPred(b)
		}
	}
	b.Succs, b.Fn.analyzed = m.edges.Copy(succs), false
}

// Terminate gives b a new terminator, at the source location of the old one, if any.
func (b *Block) Terminate(op spirv.Op, operand *Inst, succs ...*Block) {
	m := b.Fn.Module
	if b.Last == nil || !b.Last.Op.IsTerminator() {
		b.Append(m.New(op, nil))
		if prev := b.Last.prev; prev != nil {
			b.Last.Loc = prev.Loc
		}
	}
	if operand == nil {
		m.Become(b.Last, op)
	} else {
		m.Become(b.Last, op, operand)
	}
	b.SetSuccs(succs...)
}

// Jump makes b end in a plain branch.
func (b *Block) Jump(to *Block) { b.Terminate(spirv.OpBranch, nil, to) }

// Retarget makes the edges from b to old lead to with.
func (b *Block) Retarget(old, with *Block) {
	succs := b.Fn.Module.edges.Copy(b.Succs)
	replaceAll(succs, old, with)
	b.SetSuccs(succs...)
}

// SetMerge makes b the header of a selection or switch, or with nil, of nothing.
func (b *Block) SetMerge(merge *Block) {
	if merge == nil || b.IsLoop() {
		b.hints = nil
	}
	if b.Merge != nil && b.Merge.MergeOf == b {
		b.Merge.MergeOf = nil
	}
	b.SetContinue(nil)
	b.MoveMerge(merge)
}

// MoveMerge gives the construct that b heads another merge block.
func (b *Block) MoveMerge(merge *Block) {
	if b.Merge, b.Fn.analyzed = merge, false; merge != nil {
		merge.MergeOf = b
	}
}

// SetContinue gives the loop that b heads another continue target.
func (b *Block) SetContinue(target *Block) {
	if b.Continue != nil && b.Continue.ContinueOf == b {
		b.Continue.ContinueOf = nil
	}
	if b.Continue, b.Fn.analyzed = target, false; target != nil {
		target.ContinueOf = b
	}
}

// Bypass makes the one predecessor of the empty block b branch straight to b's target,
// which must not be a target of it already, and drops b.
func (b *Block) Bypass() {
	from, to := b.Preds[0], b.Succs[0]
	to.Preds[to.PredIndex(b)] = from
	replaceAll(from.Succs, b, to)
	b.drop()
}

// InsertBlockBefore returns a new block that takes over the edges into b, and its phis, and jumps to b.
func (b *Block) InsertBlockBefore() *Block {
	front := b.Fn.NewBlock()
	for phi := range b.Phis() {
		b.unlink(phi)
		front.Append(phi)
	}
	front.Preds, b.Preds = b.Preds, nil
	for _, pred := range front.Preds {
		replaceAll(pred.Succs, b, front)
	}
	front.Jump(b)
	front.Last.Loc = b.First.Loc
	return front
}

// JoinEdges returns a new block through which the edges into b from some of its predecessors now go.
func (b *Block) JoinEdges(from []*Block) *Block {
	join := b.Fn.NewBlock()
	for _, pred := range from {
		join.growPreds(pred)
		replaceAll(pred.Succs, b, join)
	}
	join.Jump(b)
	for phi := range b.Phis() {
		along := func(pred *Block) *Inst { return phi.Arg(b.PredIndex(pred)) }
		var joined *Inst
		if len(from) > 0 && !slices.ContainsFunc(from, func(pred *Block) bool { return along(pred) != along(from[0]) }) {
			joined = along(from[0])
		} else {
			joined = join.NewPhi(phi.Type)
			joined.Flags = phi.Flags & Qualifiers
			for i, pred := range from {
				joined.SetArg(i, along(pred))
			}
		}
		phi.SetArg(phi.NumArgs()-1, joined)
	}
	for _, pred := range slices.Backward(from) {
		b.removePred(b.PredIndex(pred))
	}
	return join
}

// addPreheader returns a new block through which all edges into the loop header b, but the back edge, now go.
func (b *Block) addPreheader() *Block {
	front := b.JoinEdges(slices.DeleteFunc(slices.Clone(b.Preds), b.isBackEdge))
	front.Order = b.Order - 1
	return front
}

// SplitAfter moves what follows inst, or with nil everything, with the terminator and its targets,
// to a new block and returns that.
// The old block is left open for a terminator. It keeps a loop's merge, and hands over a selection's.
func (b *Block) SplitAfter(inst *Inst) *Block {
	rest := b.Fn.NewBlock()
	rest.splice(b.After(inst), b.Last, nil)
	rest.takeExit(b)
	rest.InContinue, rest.Loop = b.InContinue, b.InnermostLoop()
	return rest
}

// takeExit gives b the outgoing edges of from, and the selection that they start.
func (b *Block) takeExit(from *Block) {
	b.Succs, from.Succs = from.Succs, nil
	done := b.Fn.Module.newStamp()
	for _, s := range b.Succs {
		if s.member != done {
			s.member = done
			s.Preds[s.PredIndex(from)] = b
		}
	}
	if from.Merge != nil && !from.IsLoop() {
		b.Merge, b.hints, from.Merge, from.hints = from.Merge, from.hints, nil, nil
		b.Merge.MergeOf = b
	}
}

// Absorb appends to b its only successor, which has no other predecessor and heads no loop.
func (b *Block) Absorb() {
	next := b.Succs[0]
	b.Last.Remove()
	m := b.Fn.Module
	for phi := range next.Phis() {
		m.Substitute(phi, phi.Arg(0))
	}
	b.splice(next.First, next.Last, nil)
	b.takeExit(next)
	next.drop()
}

// Adopt moves blocks, whose edges stay among themselves, from another function into f.
func (f *Function) Adopt(blocks []*Block) {
	for _, b := range blocks {
		b.Fn = f
	}
	f.Blocks, f.analyzed = f.Module.edges.Append(f.Blocks, blocks...), false
}

func (b *Block) drop() {
	b.Fn.analyzed = false
	b.Fn, b.First, b.Last, b.Preds, b.Succs = nil, nil, nil, nil, nil
}

func replaceAll(blocks []*Block, old, with *Block) {
	for i, b := range blocks {
		if b == old {
			blocks[i] = with
		}
	}
}
