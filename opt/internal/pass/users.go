package pass

import (
	"iter"

	"github.com/spvd/spvd/opt/internal/ir"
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
