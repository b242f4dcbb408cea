package pass

import "github.com/spvd/spvd/opt/internal/ir"

// frontiers are the dominance frontiers of a function's blocks, found when first needed.
type frontiers struct {
	known   bool
	first   []int32 // By block order: where its frontier starts in entries. Entry 0 ends a list.
	entries []frontierEntry
	seenIn  []int32 // By block order: the last search that reached it.
	search  int32
	work    []*ir.Block
	found   []*ir.Block
}

type frontierEntry struct {
	join *ir.Block
	next int32
}

func (d *frontiers) forget() { d.known = false }

// find walks up from the predecessors of each join to its dominator (Cooper, Harvey and Kennedy, 2001).
func (d *frontiers) find(f *ir.Function) {
	d.known, d.search = true, 0
	d.first, d.seenIn = ir.Zeroed(d.first, len(f.Blocks)), ir.Zeroed(d.seenIn, len(f.Blocks))
	d.entries = append(ir.Emptied(d.entries, 2*len(f.Blocks)), frontierEntry{})
	for join := range ir.Skim(f.Blocks) {
		if len(join.Preds) < 2 {
			continue
		}
		for _, b := range join.Preds {
			for ; b != nil && b != join.Idom && d.entries[d.first[b.Order]].join != join; b = b.Idom {
				d.entries = append(d.entries, frontierEntry{join, d.first[b.Order]})
				d.first[b.Order] = int32(len(d.entries) - 1)
			}
		}
	}
}

// iterated returns, until the next call, the iterated frontier of the blocks of some
// instructions. If within is not nil, it stops at blocks that within does not strictly dominate.
func (d *frontiers) iterated(f *ir.Function, from *link, within *ir.Block) []*ir.Block {
	if !d.known {
		d.find(f)
	}
	d.search++
	d.work, d.found = ir.Emptied(d.work, 2*len(f.Blocks)), ir.Emptied(d.found, len(f.Blocks))
	for ; from != nil; from = from.next {
		d.work = append(d.work, from.inst.Block)
	}
	for i := 0; i < len(d.work); i++ {
		for e := d.entries[d.first[d.work[i].Order]]; e.join != nil; e = d.entries[e.next] {
			if d.seenIn[e.join.Order] != d.search && (within == nil || within != e.join && within.Dominates(e.join)) {
				d.seenIn[e.join.Order] = d.search
				d.work, d.found = append(d.work, e.join), append(d.found, e.join)
			}
		}
	}
	return d.found
}
