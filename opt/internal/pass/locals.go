package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// This file has what the passes on local variables share.

// exposeCopies spells out the copies of and through pointers to locals, so that other code need know only loads and stores.
func exposeCopies(c *Context, f *ir.Function) {
	for inst := range f.AllOf(ir.Copies) {
		switch {
		case inst.Op == spirv.OpCopyObject && inst.Arg(0).Root().IsLocal() && c.Change("pointer-copy"):
			inst.ReplaceWith(inst.Arg(0))
		case inst.Op == spirv.OpCopyMemory && len(inst.Lits()) == 0:
			to, from := inst.Arg(0), inst.Arg(1)
			if (to.Root().IsLocal() || from.Root().IsLocal()) && to.Pointee() == from.Pointee() && c.Change("memory-copy") {
				c.M.Become(inst, spirv.OpStore, to, c.M.Emit(inst, spirv.OpLoad, from.Pointee(), from))
			}
		}
	}
}

// aggregateLocals appends the local structs and arrays to list.
func aggregateLocals(list []*ir.Inst, f *ir.Function) []*ir.Inst {
	for v := range f.Locals() {
		if v.Pointee().IsAggregate() {
			list = append(list, v)
		}
	}
	return list
}

// findFor fills the lists for some variables of f, and for what comes of them.
func (u *userLists) findFor(f *ir.Function, variables []*ir.Inst) {
	tracked := f.Module.NewMarks()
	for _, v := range variables {
		tracked.Add(v)
	}
	u.reset()
	u.follow(f, tracked)
}

// hasMovableDecorations tells whether all decorations of a local variable hold for its parts and its value too.
func hasMovableDecorations(v *ir.Inst) bool {
	if !v.Has(ir.Decorated) {
		return true
	}
	for n := range v.Notes.All() {
		if !n.IsName() && !slices.Contains(movableDecorations, n.Lits[0]) {
			return false
		}
	}
	return true
}

var movableDecorations = []uint32{
	spirv.DecorationAliasedPointer, spirv.DecorationRestrictPointer, spirv.DecorationInvariant, spirv.DecorationRestrict,
	spirv.DecorationAlignment, spirv.DecorationAlignmentId, spirv.DecorationMaxByteOffset, spirv.DecorationNonWritable,
}

// isPlainAccess tells whether inst loads or stores through pointer, and may be removed or taken apart.
func isPlainAccess(inst, pointer *ir.Inst) bool {
	if inst.Op != spirv.OpLoad && (inst.Op != spirv.OpStore || inst.Arg(1) == pointer) {
		return false
	}
	return inst.NumArgs() <= 2 && inst.Arg(0) == pointer && (len(inst.Lits()) == 0 || inst.Lits()[0]&spirv.MemoryAccessVolatile == 0)
}
