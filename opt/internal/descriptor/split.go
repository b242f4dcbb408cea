package descriptor

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Split replaces each array or struct of resources by a variable for each member. The members take
// the bindings from the whole's upwards, in order, and are named as in the source: "lights[2].map".
func Split(c *pass.Context) {
	splitIf(c, func(t *ir.Inst) bool { return isSizedArray(t) || isResourceStruct(t) })
}

// SplitArrays is Split for arrays only, of structs too.
func SplitArrays(c *pass.Context) { splitIf(c, isSizedArray) }

// SplitStructs is Split for structs, and arrays of them, only.
func SplitStructs(c *pass.Context) { splitIf(c, holdsResourceStructs) }

func isSizedArray(t *ir.Inst) bool { return t.Op == spirv.OpTypeArray && t.Members() > 0 }

func holdsResourceStructs(t *ir.Inst) bool {
	for isSizedArray(t) {
		t = t.Arg(0)
	}
	return isResourceStruct(t)
}

// isResourceStruct tells a struct of resources from one that is the contents of a buffer.
func isResourceStruct(t *ir.Inst) bool {
	for n := range t.Notes.All() {
		if n.Is(spirv.DecorationOffset) || n.Is(spirv.DecorationBlock) || n.Is(spirv.DecorationBufferBlock) {
			return false
		}
	}
	return t.Op == spirv.OpTypeStruct
}

func isDescriptor(g *ir.Inst) bool {
	return g.Op == spirv.OpVariable && g.IsDecorated(spirv.DecorationDescriptorSet) && g.IsDecorated(spirv.DecorationBinding)
}

type splitter struct {
	*pass.Context
	splits   func(t *ir.Inst) bool
	users    ir.Users
	queue    []*ir.Inst
	parts    map[memberOf]*ir.Inst
	bindings map[*ir.Inst]uint64 // How many a type takes.
}

type memberOf struct {
	whole  *ir.Inst
	member uint32
}

func splitIf(c *pass.Context, splits func(t *ir.Inst) bool) {
	s := splitter{Context: c, splits: splits, parts: map[memberOf]*ir.Inst{}, bindings: map[*ir.Inst]uint64{}}
	s.queue = slices.DeleteFunc(slices.Clone(c.M.Globals), func(g *ir.Inst) bool { return !s.wants(g) })
	// It is one rewrite, since a buffer and its counter must be split together.
	if len(s.queue) == 0 || !c.Change("split-descriptors") {
		return
	}
	s.users = findResourceUsers(c.M)
	for ; len(s.queue) > 0; s.queue = s.queue[1:] {
		s.split(s.queue[0])
	}
	for _, g := range c.M.Globals {
		if g.IsDecorated(spirv.DecorationCounterBuffer) {
			c.M.EditNotes(g, func(n *ir.Note) bool { return !slices.ContainsFunc(n.Args, (*ir.Inst).Removed) })
		}
	}
	pass.DropRemoved(c.M)
	c.Run(pass.Alone, pass.SweepGlobalsIf(isTypeOfResources)) // Vulkan refuses even an unused struct of resources.
}

func isTypeOfResources(g *ir.Inst) bool {
	if g.Op == spirv.OpTypePointer {
		g = g.Arg(0)
	}
	return g.IsAggregate() && g.Has(ir.Opaque)
}

func (s *splitter) wants(g *ir.Inst) bool { return isDescriptor(g) && s.splits(g.Pointee()) }

func (s *splitter) split(v *ir.Inst) {
	members := v.Pointee().Members()
	for _, chain := range directChains(s.Context, s.users, v, 1) {
		i, ok := chain.Arg(1).IndexBelow(members)
		if !ok {
			s.Failf("cannot split %s: an index into it is not a constant below %d", v.Describe(), members)
		}
		part := s.part(v, i)
		if chain.NumArgs() > 2 {
			s.M.SetArgs(chain, slices.Concat([]*ir.Inst{part}, chain.Args()[2:])...)
			s.users.Add(part, chain)
			continue
		}
		for _, user := range s.users.Of(chain) {
			s.users.Add(part, user)
		}
		chain.ReplaceWith(part)
	}
	allParts := func() (parts []*ir.Inst) {
		for i := range members {
			parts = append(parts, s.part(v, uint32(i)))
		}
		return parts
	}
	if s.PreserveBindings {
		allParts()
	}
	for _, e := range s.M.Entries {
		if i := slices.IndexFunc(e.Interface, func(listed *ir.Inst) bool { return listed.Current() == v }); i >= 0 {
			e.Interface = slices.Concat(e.Interface[:i], e.Interface[i+1:], allParts())
		}
	}
	v.Remove()
}

// part returns the variable for member i of whole, and makes it the first time.
func (s *splitter) part(whole *ir.Inst, i uint32) *ir.Inst {
	if part := s.parts[memberOf{whole, i}]; part != nil {
		return part
	}
	spendOn(s.Context, whole, 1)
	m, t := s.M, whole.Pointee()
	part := m.Copy(whole)
	part.Type = m.PointerType(whole.Storage(), t.Member(i))
	m.SetArgs(part)
	s.parts[memberOf{whole, i}] = part
	m.EditNotes(part, func(n *ir.Note) bool {
		switch {
		case n.IsName():
			n.Lits = spirv.AppendString(nil, spirv.String(n.Lits)+memberSuffix(t, i))
		case n.Is(spirv.DecorationBinding):
			binding := uint64(n.Lits[1]) + s.bindingsBefore(t, i)
			if binding >= maxBindings {
				s.Failf("cannot split %s: its bindings do not fit 32 bits", whole.Describe())
			}
			n.Lits = []uint32{spirv.DecorationBinding, uint32(binding)}
		case n.Is(spirv.DecorationCounterBuffer) && len(n.Args) == 1:
			if counters := n.Args[0]; s.wants(counters) && counters.Pointee().Members() == t.Members() {
				n.Args = []*ir.Inst{s.part(counters, i)}
			}
		}
		return true
	})
	for n := range t.Notes.All() {
		if n.Op == spirv.OpMemberDecorate && n.Lits[0] == i {
			m.Decorate(part, n.Body()...)
		}
	}
	m.AddGlobal(part) // Only now, since its counter must come first.
	if s.wants(part) {
		s.queue = append(s.queue, part)
	}
	return part
}

func memberSuffix(t *ir.Inst, i uint32) string {
	if t.Op == spirv.OpTypeArray {
		return fmt.Sprintf("[%d]", i)
	}
	for n := range t.Notes.All() {
		if n.Op == spirv.OpMemberName && n.Lits[0] == i {
			return "." + spirv.String(n.Body())
		}
	}
	return "." + strconv.Itoa(int(i))
}

const maxBindings = 1 << 32

// bindingsBefore returns how many bindings the first n members of t take, or maxBindings if more.
func (s *splitter) bindingsBefore(t *ir.Inst, n uint32) (count uint64) {
	if t.Op == spirv.OpTypeArray {
		return min(uint64(n)*s.bindingsOf(t.Arg(0)), maxBindings)
	}
	for _, member := range t.Args()[:n] {
		count += s.bindingsOf(member)
	}
	return min(count, maxBindings)
}

func (s *splitter) bindingsOf(t *ir.Inst) uint64 {
	if !isSizedArray(t) && !isResourceStruct(t) {
		return 1
	}
	if _, known := s.bindings[t]; !known {
		s.bindings[t] = s.bindingsBefore(t, uint32(t.Members()))
	}
	return s.bindings[t]
}

// WarnOfStructs is for the end of a run on HLSL. Legalize does not split
// such a struct unasked, as that renames it and claims the bindings after its own.
func WarnOfStructs(c *pass.Context) {
	for _, g := range c.M.Globals {
		if isDescriptor(g) && g.Storage() == spirv.StorageClassUniformConstant && holdsResourceStructs(g.Pointee()) {
			c.Warnf("Vulkan allows no struct of resources, such as %s: add --descriptor-composite-scalar-replacement", g.Describe())
			return
		}
	}
}
