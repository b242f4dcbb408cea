// Package layout holds the passes that change where a shader finds its data: in buffers, and among its inputs.
package layout

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Pack moves the members of the first struct with this name down to the offsets that a rule gives them.
// Inner structs stay as they are, and so do strides, unless an array would then reach into the next member.
//
// Applications are written against the offsets that spirv-opt gives, and it moves no member whose
// offset comes after another kind of decoration of a member. So those stay here too, with a warning.
func Pack(c *pass.Context, name string, rule Rule) {
	i := slices.IndexFunc(c.M.Globals, func(g *ir.Inst) bool { return g.Op == spirv.OpTypeStruct && g.Name() == name })
	if i < 0 {
		c.Failf("cannot pack %q: no struct has that name", name)
	}
	if !c.Change("pack") {
		return
	}
	t := c.M.Globals[i]
	sizes := sizer{rule: rule, structs: map[*ir.Inst]extent{}, spans: map[*ir.Inst]uint64{}}
	members := membersOf(t)
	packed, _ := sizes.place(members)
	movable := leadingOffsets(t)
	stuck := -1
	for i, member := range members {
		switch {
		case !movable[uint32(i)]:
			if stuck < 0 && packed[i] != member.offset {
				stuck = i
			}
		case packed[i] > member.offset:
			c.Failf("cannot pack %q: member %d is at offset %d, and %s would move it up to %d", name, i, member.offset, rule.Name, packed[i])
		case i > 0 && movable[uint32(i-1)]:
			if room := packed[i] - packed[i-1]; sizes.span(members[i-1]) > room {
				restride(c, t, members[i-1], sizes)
				if sizes.span(members[i-1]) > room {
					c.Failf("cannot pack %q: member %d would overlap the next, since it has a type that is not laid out by %s", name, i-1, rule.Name)
				}
			}
		}
	}
	if stuck >= 0 {
		c.Warnf("%q is packed only up to its first matrix or qualified member, as by spirv-opt: member %d stays at offset %d, where %s has %d",
			name, stuck, members[stuck].offset, rule.Name, packed[stuck])
	}
	c.M.EditNotes(t, func(n *ir.Note) bool {
		if n.Is(spirv.DecorationOffset) && n.OnMember() && movable[n.Lits[0]] {
			n.Lits = []uint32{n.Lits[0], spirv.DecorationOffset, uint32(packed[n.Lits[0]])}
		}
		return true
	})
}

// restride gives the rule's strides to the levels of an array in owner, as far as no other type holds them.
func restride(c *pass.Context, owner *ir.Inst, array member, sizes sizer) {
	for holder := owner; array.t.Op == spirv.OpTypeArray; holder, array = array.t, array.element() {
		if slices.ContainsFunc(c.M.Globals, func(g *ir.Inst) bool { return g != holder && g.Member(0) != nil && g.Uses(array.t) }) {
			return
		}
		stride := uint32(sizes.extentOf(array).size / lengthOf(array.t))
		c.M.EditNotes(array.t, func(n *ir.Note) bool {
			if n.Is(spirv.DecorationArrayStride) && n.Lits[1] != stride {
				c.Warnf("the stride of an array in %q has changed from %d to %d, to fit %s", owner.Name(), n.Lits[1], stride, sizes.rule.Name)
				n.Lits = []uint32{spirv.DecorationArrayStride, stride}
			}
			return true
		})
	}
}

// leadingOffsets returns the members whose offsets the module gives before any other decoration of a member.
func leadingOffsets(t *ir.Inst) map[uint32]bool {
	members := map[uint32]bool{}
	for n := range t.Notes.All() { // The last comes first.
		if n.Op == spirv.OpMemberDecorate && n.Is(spirv.DecorationOffset) && int(n.Lits[0]) < t.Members() {
			members[n.Lits[0]] = true
		} else if n.Op == spirv.OpMemberDecorate {
			clear(members)
		}
	}
	return members
}
