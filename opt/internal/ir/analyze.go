package ir

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Analyze drops unreachable blocks, orders the rest, and finds their constructs and
// dominators. It does nothing if no edge has changed since the last time.
func (f *Function) Analyze() {
	if f.analyzed || len(f.Blocks) == 0 {
		return
	}
	f.prune()
	f.order()
	if f.normalizeLoops() {
		f.order()
	}
	f.relate()
}

// AnalyzeJoined is a quicker Analyze for a pass that has only joined blocks, and cut off blocks that lead nowhere. The rest keep their order.
func (f *Function) AnalyzeJoined() {
	if f.analyzed {
		return
	}
	kept := f.Blocks[:0]
	for b := range Skim(f.Blocks) {
		if b.Fn == nil || len(b.Preds) == 0 && b.Order > 0 && !b.Dead {
			b.Fn = nil
			continue
		}
		b.Order, b.MergeOf, b.ContinueOf = len(kept), nil, nil
		kept = append(kept, b)
	}
	f.Blocks = kept
	f.relate()
}

// relate finds the constructs and dominators of blocks that are in order.
func (f *Function) relate() {
	var open *Block
	f.size = 0
	for b := range Skim(f.Blocks) { // One walk, as the blocks of a large function do not fit the processor's caches.
		open = b.placeIn(open)
		b.setIdom(b.findIdom())
		f.size += b.Size()
	}
	f.numberDominators()
	f.analyzed = true
}

// prune drops the blocks that never run. A merge block or continue target must exist
// even so: it is emptied, and a loop keeps its one back edge.
func (f *Function) prune() {
	m := f.Module
	reached := m.newStamp()
	live := append(Emptied(m.pending, len(f.Blocks)), f.Entry())
	f.Entry().visit = reached
	for i := 0; i < len(live); i++ {
		live[i].fetchNeighbour(len(f.Blocks), +1)
		for _, s := range live[i].Succs {
			if s.visit != reached {
				s.visit = reached
				live = append(live, s)
			}
		}
	}
	m.pending = live
	isLive := func(b *Block) bool { return b.visit == reached }
	stale := false // Whether a live block may have a dead predecessor.
	for b := range Skim(f.Blocks) {
		if b.Dead = !isLive(b); b.Dead {
			stale = stale || len(b.Succs) > 0
			b.Fn, b.Preds, b.Succs = nil, nil, nil
		}
	}
	for b := range Skim(live) {
		if stale {
			b.keepPreds(isLive)
		}
		if b.Merge != nil && !isLive(b.Merge) {
			b.Merge = f.newDeadBlock(b.Merge)
			b.Merge.Terminate(spirv.OpUnreachable, nil)
		}
		if b.IsLoop() && !isLive(b.Continue) {
			b.addDeadContinue()
		}
	}
}

func (b *Block) addDeadContinue() {
	b.Continue = b.Fn.newDeadBlock(b.Continue)
	b.Continue.Jump(b)
}

// normalizeLoops gives each loop header two predecessors, the way in and the back edge,
// and takes from it any role as another construct's merge block or continue target.
func (f *Function) normalizeLoops() (changed bool) {
	for b := range Skim(f.Blocks) {
		if b.Merge != nil && b.Merge.IsLoop() && b.Merge.Order > b.Order {
			b.Merge, changed = b.Merge.addPreheader(), true
		}
		if !b.IsLoop() {
			continue
		}
		if b.Continue.IsLoop() && b.Continue.Order > b.Order {
			b.Continue, changed = b.Continue.addPreheader(), true
		}
		if !slices.ContainsFunc(b.Preds, b.isBackEdge) {
			b.addDeadContinue()
			b.Continue.Order, changed = b.Order, true
		}
		if len(b.Preds) > 2 {
			b.addPreheader()
			changed = true
		}
	}
	return changed
}

func (b *Block) isBackEdge(from *Block) bool { return from.Order >= b.Order }

// Latch returns the index in a loop header's Preds of the back edge. The way in is the other.
func (b *Block) Latch() int { return count(!b.isBackEdge(b.Preds[0])) }

func (f *Function) newDeadBlock(old *Block) *Block {
	b := f.NewBlock()
	b.Dead = true
	if old.Dead {
		b.Notes = old.Notes
	}
	return b
}

type searchStep struct {
	block *Block
	next  int
}

// structuralSucc returns the ith block to visit from b, or nil. The first visited comes
// last in reverse postorder, so a construct is laid out as body, continue target, merge.
func (b *Block) structuralSucc(i int) *Block {
	if b.Merge != nil {
		if i == 0 {
			return b.Merge
		}
		i--
	}
	if b.Continue != nil {
		if i == 0 {
			return b.Continue
		}
		i--
	}
	if i < len(b.Succs) {
		return b.Succs[len(b.Succs)-1-i]
	}
	return nil
}

func (f *Function) order() {
	m := f.Module
	seen := m.newStamp()
	path := append(Emptied(m.path, len(f.Blocks)), searchStep{block: f.Entry()})
	f.Entry().visit = seen
	blocks := len(f.Blocks)
	f.Blocks = f.Blocks[:0]
	for len(path) > 0 {
		top := &path[len(path)-1]
		s := top.block.structuralSucc(top.next)
		top.next++
		if s == nil {
			top.block.fetchNeighbour(blocks, -1)
			top.block.MergeOf, top.block.ContinueOf = nil, nil
			f.Blocks, path = append(f.Blocks, top.block), path[:len(path)-1]
		} else if s.visit != seen {
			s.visit = seen
			s.fetchNeighbour(blocks, +1)
			path = append(path, searchStep{block: s})
		}
	}
	m.path = path
	slices.Reverse(f.Blocks)
	for i, b := range f.Blocks {
		b.Order = i
	}
}

// placeIn finds the constructs around b, given the innermost that was open before it. It returns that for the next block.
func (b *Block) placeIn(open *Block) *Block {
	if b.MergeOf != nil {
		open = b.MergeOf.Header
	}
	if b.Merge != nil {
		b.Merge.MergeOf = b
	}
	if b.IsLoop() {
		b.Continue.ContinueOf = b
	}
	b.Header, b.Loop, b.Breakable, b.InContinue = open, nil, nil, false
	if open != nil {
		b.Loop, b.Breakable = open.Loop, open.Breakable
		if open.IsLoop() {
			b.Loop = open
		}
		if open.IsLoop() || open.IsSwitch() {
			b.Breakable = open
		}
		b.InContinue = open.InContinue || open.IsLoop() && open.Continue.ContinueOf == open && open.Continue.Order <= b.Order
	}
	if b.Merge != nil {
		return b
	}
	return open
}
