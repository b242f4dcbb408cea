package ir

import (
	"cmp"
	"iter"
)

// findIdom returns the immediate dominator of b, once those of earlier blocks are known. In a reducible
// graph back edges change nothing; Verify refuses other graphs. A dead block hangs under the header that names it.
func (b *Block) findIdom() (idom *Block) {
	if len(b.Preds) == 1 && b.Preds[0].Order < b.Order {
		return b.Preds[0]
	}
	for _, pred := range b.Preds {
		if pred.Order < b.Order {
			idom = meet(cmp.Or(idom, pred), pred)
		}
	}
	if idom != nil || b.Order == 0 {
		return idom
	}
	for _, header := range [...]*Block{b.MergeOf, b.ContinueOf} {
		if header != nil && header.Order < b.Order {
			return header
		}
	}
	return b.Fn.Entry() // Only in a graph that Verify refuses.
}

// numberDominators gives each block its range in DomOrder. At first, its leave is the size of its subtree.
func (f *Function) numberDominators() {
	for b := range SkimBack(f.Blocks[1:]) {
		b.Idom.leave += b.leave
	}
	// Now it is the next free place in its range, until its children have taken theirs.
	f.DomOrder = f.Module.edges.Append(f.DomOrder[:0], f.Blocks...) // For its length.
	for b := range Skim(f.Blocks) {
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

// setIdom hangs b in the tree as a leaf. It keeps skew-binary skip pointers (Myers, 1983).
func (b *Block) setIdom(idom *Block) {
	b.Idom, b.leave = idom, 1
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
	if a == nil {
		return b
	} else if a.Dominates(b) {
		return a
	}
	return meet(a, b)
}

// meet is CommonDominator that needs no numbers.
func meet(a, b *Block) *Block {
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
