// Package descriptor holds the passes that change how a module's resources are declared, numbered and reached.
package descriptor

import (
	"cmp"
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Slot is where the application binds a resource.
type Slot struct{ Set, Binding uint32 }

// Compare orders slots by set, and then by binding.
func (s Slot) Compare(other Slot) int {
	return cmp.Or(cmp.Compare(s.Set, other.Set), cmp.Compare(s.Binding, other.Binding))
}

// slotOf returns the slot of a global, if it is a resource.
func slotOf(g *ir.Inst) (slot Slot, ok bool) {
	set, inSet := g.Decoration(spirv.DecorationDescriptorSet)
	binding, bound := g.Decoration(spirv.DecorationBinding)
	if !inSet || !bound {
		return Slot{}, false
	}
	return Slot{set[0], binding[0]}, true
}

// renumber gives v's decoration, which has one operand, another.
func renumber(m *ir.Module, v *ir.Inst, decoration, number uint32) {
	m.EditNotes(v, func(n *ir.Note) bool {
		if !n.OnMember() && n.Is(decoration) {
			n.Lits = []uint32{decoration, number}
		}
		return true
	})
}

// SwitchSet moves the resources of one descriptor set to another.
func SwitchSet(c *pass.Context, from, to uint32) {
	for _, g := range c.M.Globals {
		if set, ok := g.Decoration(spirv.DecorationDescriptorSet); ok && set[0] == from && c.Change("switch-set") {
			renumber(c.M, g, spirv.DecorationDescriptorSet, to)
		}
	}
}

// ResolveConflicts raises bindings until no entry point uses two resources in one slot. The
// resources keep their order, in which a sampler comes after the others that share its slot.
func ResolveConflicts(c *pass.Context) {
	m := c.M
	slots := map[*ir.Inst]Slot{}
	var resources []*ir.Inst
	for _, g := range m.Globals {
		if slot, ok := slotOf(g); ok {
			slots[g], resources = slot, append(resources, g)
		}
	}
	slices.SortStableFunc(resources, func(a, b *ir.Inst) int {
		return cmp.Or(slots[a].Compare(slots[b]), cmp.Compare(rankInSlot(a), rankInSlot(b)))
	})
	users := entriesUsing(m, slots)

	// All that must be below a resource is before it in the order, and so has its final slot.
	latest := map[*ir.EntryPoint]Slot{}
	var moved []*ir.Inst
	for _, v := range resources {
		slot := slots[v]
		for _, e := range users[v] {
			if below, ok := latest[e]; ok && below.Compare(slot) >= 0 {
				if below.Binding == math.MaxUint32 {
					c.Failf("cannot give %s a binding of its own: it would not fit 32 bits", v.Describe())
				}
				slot.Binding = below.Binding + 1
			}
		}
		for _, e := range users[v] {
			latest[e] = slot
		}
		if slot != slots[v] {
			slots[v], moved = slot, append(moved, v)
		}
	}
	if len(moved) > 0 && c.Change("resolve-conflicts") {
		for _, v := range moved {
			renumber(m, v, spirv.DecorationBinding, slots[v].Binding)
		}
	}
}

func rankInSlot(v *ir.Inst) int {
	if t := v.Pointee(); t != nil && t.Innermost().Op == spirv.OpTypeSampler {
		return 1
	}
	return 0
}

// entriesUsing returns, for each resource, the entry points whose code mentions it.
func entriesUsing(m *ir.Module, resources map[*ir.Inst]Slot) map[*ir.Inst][]*ir.EntryPoint {
	users := map[*ir.Inst][]*ir.EntryPoint{}
	for _, e := range m.Entries {
		for _, f := range ir.CallTree(e.Function()) {
			for inst := range f.All() {
				for _, arg := range inst.Args() {
					if _, ok := resources[arg]; ok && !inst.Has(ir.Debug) {
						users[arg] = slices.Compact(append(users[arg], e))
					}
				}
			}
		}
	}
	return users
}
