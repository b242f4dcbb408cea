package fold

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// joinChains makes one access chain of two, and drops a chain with no index.
func joinChains(f *Folder, inst *ir.Inst) *ir.Inst {
	const maxIndexes = 255 // The limit in the specification.
	base := inst.Arg(0)
	switch {
	case inst.NumArgs() == 1 && base.Type == inst.Type:
		return base
	case !base.Op.IsAccessChain() || base.Has(ir.Decorated) || base.NumArgs()+inst.NumArgs()-2 > maxIndexes:
		return nil
	}
	op := inst.Op
	if base.Op != op {
		op = spirv.OpAccessChain
	}
	var buffer [8]*ir.Inst
	inst.Flags |= base.Flags & ir.NonUniform
	return f.m.Become(inst, op, append(append(buffer[:0], base.Args()...), inst.Args()[1:]...)...)
}

// narrowLoad turns an extract from a loaded struct or array into a load of that member.
// The new load stands where the old one does, so that no store comes between.
func narrowLoad(f *Folder, inst *ir.Inst) *ir.Inst {
	load := inst.Arg(0)
	if f.Plain || !is(load, spirv.OpLoad) || !load.Type.IsAggregate() || load.Arg(0).Pointee() == nil || f.m.AccessFlags(load) != 0 || !f.narrowingPays(load, inst) {
		return nil
	}
	pointer := load.Arg(0)
	storage := pointer.Type.Storage()
	if storage == spirv.StorageClassFunction || storage == spirv.StorageClassPrivate {
		return nil
	}
	args, path, typ := []*ir.Inst{pointer}, inst.Lits(), load.Type
	var offsets uint32 // All of them ored together, which keeps the lowest set bit.
	for ; len(path) > 0 && typ.IsAggregate(); typ, path = typ.Member(path[0]), path[1:] {
		args = append(args, f.m.Uint(path[0]))
		offsets |= memberOffset(typ, path[0])
	}
	chain := f.m.Emit(load, spirv.OpAccessChain, f.m.PointerType(storage, typ), args...)
	narrow := f.m.Emit(load, spirv.OpLoad, typ, chain)
	chain.Flags = (pointer.Flags | load.Flags) & ir.NonUniform
	joinChains(f, chain) // The simplifier has passed this place.
	narrow.Flags = (load.Flags | inst.Flags) & ir.Qualifiers
	narrow.ShareLits(load.Lits())
	if len(load.Lits()) > 1 { // The alignment.
		offsets |= load.Lits()[1]
		f.m.SetLits(narrow, load.Lits()[0], offsets&-offsets)
	}
	if len(path) == 0 {
		return narrow
	}
	f.m.Become(inst, spirv.OpCompositeExtract, narrow).ShareLits(path)
	return inst
}

// narrowingPays weighs a chain and a load for each use against loading much that is not used.
func (f *Folder) narrowingPays(load, extract *ir.Inst) bool {
	const few, scalarsPerUse = 2, 32
	uses := usesOf(load, extract)
	return !f.Thrifty || uses > 0 && (uses <= few || holdsMoreThan(load.Type, uses*scalarsPerUse))
}

func holdsMoreThan(t *ir.Inst, scalars int) bool {
	var spend func(t *ir.Inst, copies, depth int) bool
	spend = func(t *ir.Inst, copies, depth int) (spent bool) {
		switch n := t.Members(); {
		case n == 0 || copies > scalars || depth > 8:
			scalars -= copies
		case t.Op != spirv.OpTypeStruct:
			return spend(t.Arg(0), copies*n, depth+1)
		default:
			for member := range t.Operands() {
				if spend(member, copies, depth+1) {
					break
				}
			}
		}
		return scalars < 0
	}
	return spend(t, 1, 0)
}

// memberOffset returns the byte offset of a member of a struct or array, or 1 if the type has no layout.
func memberOffset(t *ir.Inst, member uint32) uint32 {
	for n := range t.Notes.All() {
		if n.Is(spirv.DecorationArrayStride) {
			return member * n.Body()[1]
		}
		if n.Is(spirv.DecorationOffset) && n.OnMember() && n.Lits[0] == member {
			return n.Body()[1]
		}
	}
	return 1
}
