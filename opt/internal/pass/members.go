package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// DropMembers removes the members of structs that nothing selects. A struct stays whole if another
// stage or an instruction that is not modelled here sees it, or if it is stored whole where others can read it.
// Of the structs in buffers, only the blocks of uniforms and push constants lose members. Those that
// stay keep their offsets, and no shading language can say that of a struct inside a block.
var DropMembers = &Pass{Name: "drop-members", Module: dropMembers}

type memberDropper struct {
	*Context
	used  map[*ir.Inst][]bool // For each struct, by member.
	whole ir.Marks            // The types that keep all members.
	// places has, for each struct that loses members, the new index of each old one.
	places map[*ir.Inst][]uint32
}

const dropped = ^uint32(0)

func dropMembers(c *Context, policy *Policy) {
	d := memberDropper{Context: c, used: map[*ir.Inst][]bool{}, places: map[*ir.Inst][]uint32{}}
	for _, g := range c.M.Globals {
		if g.Op == spirv.OpTypeStruct {
			d.used[g] = make([]bool, g.NumArgs())
		}
	}
	if len(d.used) == 0 || !c.M.IsStructured() || c.M.HasRawPointers() {
		return
	}
	d.whole = c.M.NewMarks()
	for inst := range c.M.All() {
		d.noteUses(inst)
	}
	for _, g := range c.M.Globals {
		d.choosePlaces(g)
	}
	if len(d.places) == 0 {
		return
	}
	for inst := range c.M.All() {
		d.renumber(inst)
	}
	for _, g := range c.M.Globals { // Last, since paths are followed through the old types.
		if places := d.places[g]; places != nil {
			d.shrinkStruct(g, places)
		}
	}
	if c.M.DropRemoved(); !policy.alone() {
		c.Run(policy, Sweep)
	}
}

func (d *memberDropper) noteUses(inst *ir.Inst) {
	switch inst.Op {
	case spirv.OpTypePointer:
		d.notePointerType(inst)
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		t := inst.Arg(0).Pointee()
		for _, index := range inst.Args()[1:] {
			i, _ := index.Bits()
			t = d.use(t, uint32(i))
		}
	case spirv.OpCompositeExtract:
		t := inst.Arg(0).Type
		for _, i := range inst.Lits() {
			t = d.use(t, i)
		}
	case spirv.OpLoad, spirv.OpStore:
		pointer := inst.Arg(0)
		storage := pointer.Type.Storage()
		isSeen := inst.Op == spirv.OpStore && storage != spirv.StorageClassFunction && storage != spirv.StorageClassPrivate
		if isSeen || pointer.Pointee() == nil || d.M.AccessFlags(inst)&ir.Volatile != 0 {
			d.useAllOf(inst)
		}
	case spirv.OpVariable, spirv.OpFunction:
		if inst.IsDecorated(spirv.DecorationLinkageAttributes) {
			d.useAllOf(inst)
		}
	case spirv.OpFunctionCall:
		for i, param := range inst.Callee().Params {
			if arg := inst.Arg(1 + i); arg.Type != param.Type {
				d.useWhole(arg.Type)
				d.useWhole(param.Type)
			}
		}
	case spirv.OpTypeStruct, spirv.OpTypeArray, spirv.OpTypeRuntimeArray, spirv.OpTypeFunction, spirv.OpTypeForwardPointer,
		spirv.OpConstantComposite, spirv.OpSpecConstantComposite, spirv.OpConstantNull, spirv.OpUndef, spirv.OpFunctionParameter,
		spirv.OpCompositeConstruct, spirv.OpCompositeInsert, spirv.OpCopyObject, spirv.OpPhi, spirv.OpSelect, spirv.OpReturnValue:
		// These only carry members along.
	default:
		d.useAllOf(inst)
	}
}

func (d *memberDropper) notePointerType(t *ir.Inst) {
	switch pointee := t.Arg(0); t.Storage() {
	case spirv.StorageClassFunction, spirv.StorageClassPrivate:
	case spirv.StorageClassWorkgroup:
		if isBlock(pointee.Innermost()) { // Such blocks overlay each other.
			d.useWhole(pointee)
		}
	case spirv.StorageClassUniform, spirv.StorageClassPushConstant:
		block := pointee.Innermost()
		if !block.IsDecorated(spirv.DecorationBlock) || !hasOffsets(block) {
			d.useWhole(block)
		}
		for member := range block.Operands() {
			d.useWhole(member)
		}
	default:
		d.useWhole(pointee)
	}
}

func hasOffsets(t *ir.Inst) bool {
	for n := range t.Notes.All() {
		if n.Is(spirv.DecorationOffset) {
			return true
		}
	}
	return false
}

// use notes that member i of a composite type is selected, and returns the member's type.
func (d *memberDropper) use(t *ir.Inst, i uint32) *ir.Inst {
	if t.Op == spirv.OpTypeStruct && int(i) < t.NumArgs() {
		d.used[t][i] = true
	}
	return t.Member(i)
}

func (d *memberDropper) useAllOf(inst *ir.Inst) {
	d.useWhole(inst.Type)
	for arg := range inst.Operands() {
		switch {
		case arg.Op == spirv.OpFunction:
			d.useWhole(arg.Arg(0))
		case arg.Type != nil:
			d.useWhole(arg.Type)
		default:
			d.useWhole(arg)
		}
	}
}

// useWhole keeps all members of a type, which may be nil, and of the types that it holds or points at.
func (d *memberDropper) useWhole(t *ir.Inst) {
	if t == nil || !d.whole.Add(t) {
		return
	}
	for work := []*ir.Inst{t}; len(work) > 0; work = work[1:] {
		for _, arg := range work[0].Args() {
			if arg.Block == nil && d.whole.Add(arg) {
				work = append(work, arg)
			}
		}
	}
}

func (d *memberDropper) choosePlaces(t *ir.Inst) {
	used := d.used[t]
	if len(used) < 2 || d.whole.Has(t) || !slices.Contains(used, false) || !d.Change("unused-members") {
		return
	}
	used[0] = used[0] || !slices.Contains(used, true) // Not every consumer takes an empty struct.
	places, next := make([]uint32, len(used)), uint32(0)
	for i := range places {
		if places[i] = dropped; used[i] {
			places[i] = next
			next++
		}
	}
	d.places[t] = places
}

// place returns the new index of member i of a composite type.
func (d *memberDropper) place(t *ir.Inst, i uint32) uint32 {
	if places := d.places[t]; int(i) < len(places) {
		return places[i]
	}
	return i
}

func (d *memberDropper) renumber(inst *ir.Inst) {
	switch inst.Op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		t, indexes := inst.Arg(0).Pointee(), inst.Args()[1:]
		for at, index := range indexes {
			i, _ := index.Bits()
			if place := d.place(t, uint32(i)); place != uint32(i) {
				indexes[at] = d.M.Constant(index.Type, uint64(place))
			}
			t = t.Member(uint32(i))
		}
	case spirv.OpCompositeExtract:
		inst.ShareLits(d.newPath(inst.Arg(0).Type, inst.Lits()))
	case spirv.OpCompositeInsert:
		if inst.ShareLits(d.newPath(inst.Type, inst.Lits())); slices.Contains(inst.Lits(), dropped) {
			d.M.Substitute(inst, inst.Arg(1))
		}
	case spirv.OpCompositeConstruct, spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		if places := d.places[inst.Type]; places != nil {
			d.keepArgs(inst, places)
		}
	}
}

func (d *memberDropper) newPath(t *ir.Inst, old []uint32) []uint32 {
	if t.IsVector() {
		return old
	}
	path := make([]uint32, len(old))
	for at, i := range old {
		path[at], t = d.place(t, i), t.Member(i)
	}
	return path
}

func (d *memberDropper) keepArgs(inst *ir.Inst, places []uint32) {
	var kept []*ir.Inst
	for i, arg := range inst.Args() {
		if places[i] != dropped {
			kept = append(kept, arg)
		}
	}
	d.M.SetArgs(inst, kept...)
}

func (d *memberDropper) shrinkStruct(t *ir.Inst, places []uint32) {
	d.keepArgs(t, places)
	d.M.EditNotes(t, func(n *ir.Note) bool {
		if !n.OnMember() {
			return true
		}
		place := d.place(t, n.Lits[0])
		if place != dropped {
			n.Lits = slices.Concat([]uint32{place}, n.Body())
		}
		return place != dropped
	})
}
