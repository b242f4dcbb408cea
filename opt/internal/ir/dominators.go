package ir

import "iter"

// findDominators builds the dominator tree. In a reducible graph back edges change
// nothing, so one pass in order is enough; Verify refuses other graphs.
// A dead block hangs under the header that names it.
func (f *Function) findDominators() {
	for _, b := range f.Blocks {
		var idom *Block
		for _, pred := range b.Preds {
			if pred.Order < b.Order {
				idom = CommonDominator(idom, pred)
			}
		}
		if idom == nil && b.Order > 0 {
			if idom = b.MergeOf; idom == nil || idom.Order >= b.Order {
				idom = b.ContinueOf
			}
			if idom == nil || idom.Order >= b.Order {
				idom = f.Entry() // Only in a graph that Verify refuses.
			}
		}
		b.setIdom(idom)
		b.leave = 1 // For now, the size of the subtree.
	}
	for i := len(f.Blocks) - 1; i > 0; i-- {
		f.Blocks[i].Idom.leave += f.Blocks[i].leave
	}
	// A block's leave is the next free place in its range, until its children have taken theirs.
	f.DomOrder = f.Module.edges.Append(f.DomOrder[:0], f.Blocks...) // For its length.
	for _, b := range f.Blocks {
		b.enter = 0
		if b.Idom != nil {
			b.enter = b.Idom.leave
			b.Idom.leave += b.leave
		}
		b.leave = b.enter + 1
		f.DomOrder[b.enter] = b
	}
	f.head.enter, f.head.leave = -1, int32(len(f.Blocks))
}

// setIdom keeps skew-binary skip pointers (Myers, 1983).
func (b *Block) setIdom(idom *Block) {
	b.Idom = idom
	if idom == nil {
		b.depth, b.skip = 0, b
		return
	}
	b.depth, b.skip = idom.depth+1, idom
	if far := idom.skip; idom.depth-far.depth == far.depth-far.skip.depth {
		b.skip = far.skip
	}
}

// CommonDominator returns the nearest block that dominates both. a may be nil.
func CommonDominator(a, b *Block) *Block {
	if a == nil || a == b {
		return b
	}
	if a.depth < b.depth {
		a, b = b, a
	}
	for a.depth > b.depth {
		if a.skip.depth >= b.depth {
			a = a.skip
		} else {
			a = a.Idom
		}
	}
	for a != b {
		if a.skip != b.skip {
			a, b = a.skip, b.skip
		} else {
			a, b = a.Idom, b.Idom
		}
	}
	return a
}

// Dominates tells whether every path to other goes through b. A block dominates itself.
func (b *Block) Dominates(other *Block) bool { return b.enter <= other.enter && other.enter < b.leave }

// Children yields the blocks whose immediate dominator is b.
func (b *Block) Children() iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for i := b.enter + 1; i < b.leave; i = b.Fn.DomOrder[i].leave {
			if !yield(b.Fn.DomOrder[i]) {
				return
			}
		}
	}
}

// AvailableOnEntry tells whether value is defined on every path into b.
func (inst *Inst) AvailableOnEntry(b *Block) bool {
	return inst.Block == nil || inst.Block != b && inst.Block.Dominates(b)
}
