package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

const narrowLoadRule = "narrow-load"

// NarrowLoadsBelow returns the pass that replaces the load of a struct or array by loads
// of its members, where nothing needs it whole and less than the given share of them is used.
func NarrowLoadsBelow(share float64) *Pass {
	return &Pass{Name: narrowLoadRule, Function: func(c *Context, f *ir.Function) {
		c.findAggregateUsers(f)
		c.folder.Only = narrowLoadRule
		c.marks.Reset()
		for inst := range f.All() {
			if inst.Op == spirv.OpLoad && inst.Type.IsAggregate() {
				c.marks.Set(inst, c.usesLessThan(share, inst))
			} else if inst.Op == spirv.OpCompositeExtract && c.marks.Get(inst.Arg(0)) && !c.spent() {
				if member, rule := c.folder.Fold(inst); member != nil && c.rewrite(rule) && member != inst {
					c.M.Substitute(inst, member)
				}
			}
		}
		c.folder.Only = ""
	}}
}

func (c *Context) usesLessThan(share float64, load *ir.Inst) bool {
	used := map[uint32]bool{}
	for user := range c.usersOf(load) {
		if user.Op == spirv.OpCompositeExtract && len(user.Lits) > 0 {
			used[user.Lits[0]] = true
		} else if !user.Has(ir.Debug) {
			return false
		}
	}
	members := load.Type.Members() // With 0, a specialization constant sets it.
	return members == 0 || float64(len(used)) < share*float64(members)
}
