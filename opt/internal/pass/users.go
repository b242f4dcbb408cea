package pass

import (
	"iter"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// link is an element of a list of instructions.
type link struct {
	inst *ir.Inst
	next *link
}

// userLists has the users of the few values that a pass cares about.
type userLists struct {
	first ir.Table[*link]
	links ir.Slab[link]
}

func (u *userLists) reset() {
	u.first.Reset()
	u.links.Reset()
}

func (u *userLists) add(value, user *ir.Inst) {
	first := u.first.At(value)
	*first = u.links.New(link{user, *first})
}

// follow adds the users in f of the tracked values. It also tracks their chains and copies, and the aggregates that are read from them.
func (u *userLists) follow(f *ir.Function, tracked ir.Marks) {
	for inst := range tracked.Users(f) {
		if inst.Op == spirv.OpPhi || inst.Has(ir.Debug) {
			continue
		}
		if u.addUses(inst, tracked); inst.Op.IsAccessChain() || inst.Op == spirv.OpCopyObject || readsAggregate(inst) {
			tracked.Add(inst)
		}
	}
	// These may come before their operands.
	for b := range ir.Walk(f.Blocks) {
		for phi := range b.Phis() {
			u.addUses(phi, tracked)
		}
	}
	for inst := range f.AllOf(ir.Exotic) {
		if inst.Has(ir.Debug) {
			u.addUses(inst, tracked)
		}
	}
}

func readsAggregate(inst *ir.Inst) bool {
	return (inst.Op == spirv.OpLoad || inst.Op == spirv.OpCompositeExtract) && inst.Type.IsAggregate()
}

func (u *userLists) addUses(user *ir.Inst, tracked ir.Marks) {
	for arg := range user.Operands() {
		if tracked.Has(arg) {
			u.add(arg, user)
		}
	}
}

// of yields the users of value, newest first, without removed instructions.
func (u *userLists) of(value *ir.Inst) iter.Seq[*ir.Inst] {
	return func(yield func(*ir.Inst) bool) {
		for l := u.first.Get(value); l != nil; l = l.next {
			if !l.inst.Removed() && !yield(l.inst) {
				return
			}
		}
	}
}
