package hlsl

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// joinInterlocks makes one critical section of all those in an entry point. An HLSL compiler
// puts one round each access to a rasterizer-ordered view, but a shader must begin and end
// exactly once. The section grows to hold whole constructs, so that every path runs through it.
func joinInterlocks(c *pass.Context, f *ir.Function) {
	const begin, end = spirv.OpBeginInvocationInterlockEXT, spirv.OpEndInvocationInterlockEXT
	var marks []*ir.Inst
	for inst := range f.All() {
		if inst.Op == begin || inst.Op == end {
			marks = append(marks, inst)
		}
	}
	if len(marks) == 0 || !c.M.IsEntry(f) {
		return
	}
	first, last := marks[0], marks[len(marks)-1]
	opens, closes := first, last.Next() // The new marks go before these.
	if header := outermostConstruct(first.Block); header != nil && header.IsLoop() {
		opens = header.Preds[1-header.Latch()].Last
	} else if header != nil {
		opens = header.Last
	}
	if header := outermostConstruct(last.Block); header != nil {
		closes = header.Merge.FirstAfterPhis()
	}
	inOrder := slices.EqualFunc(marks, []spirv.Op{begin, end}, func(mark *ir.Inst, op spirv.Op) bool { return mark.Op == op })
	if inOrder && opens == first && closes == last.Next() || !c.Change("one-critical-section") {
		return
	}
	c.M.Emit(opens, begin, nil)
	for _, b := range f.Blocks[:closes.Block.Order] {
		switch op := b.Last.Op; {
		case b.Order >= opens.Block.Order && (op.IsReturn() || op.EndsInvocation()):
			c.M.Emit(b.Last, end, nil)
		case op.IsReturn():
			c.M.Emit(b.Last, begin, nil)
			c.M.Emit(b.Last, end, nil)
		}
	}
	if !closes.Block.Dead {
		c.M.Emit(closes, end, nil)
	}
	for _, mark := range marks {
		mark.Remove()
	}
}

func outermostConstruct(b *ir.Block) *ir.Block {
	header := b.Construct()
	for header != nil && header.Header != nil {
		header = header.Header
	}
	return header
}
