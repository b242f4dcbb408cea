package pass

import (
	"github.com/spvd/spvd/opt/internal/fold"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

const narrowLoadRule = "narrow-load"

// NarrowLoadsBelow returns the pass that replaces the load of a struct or array by loads
// of its members, where nothing needs it whole and less than the given share of them is used.
func NarrowLoadsBelow(share float64) *Pass {
	return OnFunctions(narrowLoadRule, func(c *Context, f *ir.Function) {
		var users userLists
		loads := c.M.NewMarks()
		for inst := range f.All() {
			if readsAggregate(inst) {
				loads.Add(inst)
			}
		}
		users.follow(f, loads)
		folder, sparse := newFolder(c, fold.Options{Only: narrowLoadRule}), c.M.NewMarks()
		for inst := range f.All() {
			if inst.Op == spirv.OpLoad && inst.Type.IsAggregate() && usesLessThan(share, inst, &users) {
				sparse.Add(inst)
			} else if inst.Op == spirv.OpCompositeExtract && sparse.Has(inst.Arg(0)) && !c.Spent() {
				if member, rule := folder.Fold(inst); member != nil && c.Change(rule) && member != inst {
					c.M.Substitute(inst, member)
				}
			}
		}
	})
}

func usesLessThan(share float64, load *ir.Inst, users *userLists) bool {
	used := map[uint32]bool{}
	for user := range users.of(load) {
		if user.Op == spirv.OpCompositeExtract && len(user.Lits()) > 0 {
			used[user.Lits()[0]] = true
		} else if !user.Has(ir.Debug) {
			return false
		}
	}
	members := load.Type.Members() // With 0, a specialization constant sets it.
	return members == 0 || float64(len(used)) < share*float64(members)
}
