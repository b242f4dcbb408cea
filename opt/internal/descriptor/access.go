package descriptor

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Flatten turns an array of arrays of resources, which Vulkan does not have, into one array, row by row.
func Flatten(c *pass.Context) {
	var users ir.Users
	for _, v := range c.M.Globals {
		if v.Op != spirv.OpVariable || !ir.IsResourceStorage(v.Storage()) {
			continue
		}
		if levels := arrayLevels(v.Pointee()); len(levels) > 1 && c.Change("flatten-array") {
			if users == nil {
				users = findResourceUsers(c.M)
			}
			flattenArray(c, users, v, levels)
		}
	}
	if users != nil {
		pass.DropRemoved(c.M)
	}
}

// arrayLevels returns t and the arrays in it, outermost first, or nil if a length that flattening needs is not fixed.
func arrayLevels(t *ir.Inst) (levels []*ir.Inst) {
	for ; t.Op == spirv.OpTypeArray || t.Op == spirv.OpTypeRuntimeArray; t = t.Arg(0) {
		if t.Members() == 0 && (levels != nil || t.Op == spirv.OpTypeArray) {
			return nil
		}
		levels = append(levels, t)
	}
	return levels
}

func flattenArray(c *pass.Context, users ir.Users, v *ir.Inst, levels []*ir.Inst) {
	m := c.M
	length := 1
	for _, level := range levels {
		if n := max(1, level.Members()); length <= math.MaxInt32/n {
			length *= n
		} else {
			c.Failf("cannot flatten %s: it has more than %d elements", v.Describe(), math.MaxInt32)
		}
	}
	for _, chain := range directChains(c, users, v, len(levels)) {
		index := m.AsUint(chain, chain.Arg(1))
		for i, level := range levels[1:] {
			index = multiplyAdd(m, chain, index, uint32(level.Members()), m.AsUint(chain, chain.Arg(2+i)))
		}
		m.SetArgs(chain, slices.Concat([]*ir.Inst{v, index}, chain.Args()[1+len(levels):])...)
	}
	var elements *ir.Inst
	if levels[0].Op == spirv.OpTypeArray {
		elements = m.Uint(uint32(length))
	}
	v.Type = m.PointerType(v.Storage(), m.ArrayType(levels[0].Innermost(), elements))
}

func multiplyAdd(m *ir.Module, at, a *ir.Inst, factor uint32, b *ir.Inst) *ir.Inst {
	x, ok := a.Bits()
	product := m.Uint(uint32(x) * factor)
	if !ok {
		product = m.Emit(at, spirv.OpIMul, a.Type, a, m.Uint(factor)).UniformAs(a)
	} else if y, ok := b.Bits(); ok {
		return m.Uint(uint32(x)*factor + uint32(y))
	}
	return m.Emit(at, spirv.OpIAdd, a.Type, product, b).UniformAs(a, b)
}

// findResourceUsers returns the users of the pointers to resources, and of aggregates.
func findResourceUsers(m *ir.Module) ir.Users {
	return ir.FindUsers(m.All(), func(value *ir.Inst) bool {
		t := value.Type
		return t.IsAggregate() || t.IsPointer() && ir.IsResourceStorage(t.Storage())
	})
}

// directChains rewrites the accesses to a variable so that each goes through
// a chain of at least depth indexes on the variable itself, and returns those.
func directChains(c *pass.Context, users ir.Users, v *ir.Inst, depth int) (chains []*ir.Inst) {
	type partial struct {
		pointer *ir.Inst
		indexes []*ir.Inst
	}
	for work := []partial{{pointer: v}}; len(work) > 0; work = work[1:] {
		p := work[0]
		for _, user := range users.Of(p.pointer) {
			if user.Op == spirv.OpLoad {
				spendOn(c, v, 2*users.MembersUsed(user))
				users.LoadMembers(c.M, user)
			}
		}
		for _, user := range users.Of(p.pointer) {
			if !user.Op.IsAccessChain() && user.Op != spirv.OpCopyObject {
				c.Failf("cannot take %s apart: %v uses it whole", v.Describe(), user.Op)
			}
			user.UniformAs(p.pointer)
			if indexes := slices.Concat(p.indexes, user.Args()[1:]); len(indexes) < depth {
				work = append(work, partial{user, indexes})
			} else {
				c.M.SetArgs(user, slices.Insert(indexes, 0, v)...)
				chains = append(chains, user)
			}
		}
		if p.pointer != v {
			p.pointer.Remove()
		}
	}
	return chains
}

// spendOn takes n instructions from the budget, for work on v that cannot be left out.
func spendOn(c *pass.Context, v *ir.Inst, n int) {
	if !c.Grow(n) {
		c.Failf("cannot take %s apart: the module would grow too much", v.Describe())
	}
}
