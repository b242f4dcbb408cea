package reduce

import (
	"iter"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// member is a member of a struct type.
type member struct {
	of    *ir.Inst
	index uint32
}

// step is the choice of a member by an instruction.
type step struct {
	member
	operand int // Which id of an access chain, or which literal of another instruction.
}

// structSteps yields the members that inst chooses by number.
func structSteps(inst *ir.Inst) iter.Seq[step] {
	var t *ir.Inst
	path, first := inst.Lits(), 0
	switch inst.Op {
	case spirv.OpCompositeExtract:
		t = inst.Arg(0).Type
	case spirv.OpCompositeInsert:
		t = inst.Type
	case spirv.OpArrayLength:
		t = inst.Arg(0).Pointee()
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		t, path, first = inst.Arg(0).Pointee(), nil, 1
		for _, index := range inst.Args()[1:] {
			bits, _ := index.Bits()
			path = append(path, uint32(bits))
		}
	}
	return func(yield func(step) bool) {
		for i := 0; t != nil && i < len(path); i, t = i+1, t.Member(path[i]) {
			if t.Op == spirv.OpTypeStruct && !yield(step{member{t, path[i]}, first + i}) {
				return
			}
		}
	}
}

// takesAnyStruct tells whether op works for a struct with any members, once they are renumbered.
func takesAnyStruct(op spirv.Op) bool {
	switch op {
	case spirv.OpVariable, spirv.OpLoad, spirv.OpStore, spirv.OpCopyMemory, spirv.OpAccessChain, spirv.OpInBoundsAccessChain,
		spirv.OpArrayLength, spirv.OpCompositeExtract, spirv.OpCompositeInsert, spirv.OpCopyObject, spirv.OpPhi, spirv.OpSelect,
		spirv.OpFunctionCall, spirv.OpReturnValue, spirv.OpUndef, spirv.OpConstantNull,
		spirv.OpConvertUToPtr, spirv.OpConvertPtrToU, spirv.OpBitcast:
		return true
	}
	return listsMembers(op)
}

func listsMembers(op spirv.Op) bool {
	return op == spirv.OpCompositeConstruct || op == spirv.OpConstantComposite || op == spirv.OpSpecConstantComposite
}

// unusedMembers returns the members that nothing chooses, of the structs whose form no instruction dictates.
func (e *editor) unusedMembers(all []*ir.Inst) (unused []member) {
	used, fixed := map[member]bool{}, typeSet{}
	for _, inst := range all {
		for s := range structSteps(inst) {
			used[s.member] = true
		}
		if inst.Op == spirv.OpTypeUntypedPointerKHR {
			return nil // Its access chains name their types as operands.
		}
		if !takesAnyStruct(inst.Op) && !inst.Has(ir.Debug) {
			fixed.add(inst.Type)
			for _, arg := range inst.Args() {
				fixed.add(arg.Type)
			}
		}
	}
	for _, t := range e.Globals {
		if t.Op == spirv.OpTypeStruct && t.Members() > 1 && !fixed[t] {
			for i := range uint32(t.Members()) {
				if !used[member{t, i}] {
					unused = append(unused, member{t, i})
				}
			}
		}
	}
	return unused
}

// dropMembers removes members of structs, and leaves each struct at least one. The others keep their offsets.
// Unlike the optimizer's pass, it takes them one by one, and also where another stage or the host would notice.
func dropMembers(e *editor) {
	all := slices.AppendSeq(slices.Clone(e.Globals), e.code())
	gone := removedMembers{}
	for _, m := range chosen(e, e.unusedMembers(all)) {
		if len(gone[m.of]) < m.of.Members()-1 {
			gone[m.of] = append(gone[m.of], m.index)
		}
	}
	for _, inst := range all {
		for s := range structSteps(inst) {
			e.renumber(inst, s, gone.newIndex(s.member))
		}
		if listsMembers(inst.Op) {
			e.dropOperands(inst, gone[inst.Type])
		}
	}
	for t, indexes := range gone {
		e.dropOperands(t, indexes)
		e.EditNotes(t, func(n *ir.Note) bool {
			if !n.OnMember() {
				return true
			}
			old := n.Lits[0]
			n.Lits = append([]uint32{gone.newIndex(member{t, old})}, n.Lits[1:]...)
			return !slices.Contains(indexes, old)
		})
	}
}

// removedMembers has, for each struct, the indexes of the members that go, the highest first.
type removedMembers map[*ir.Inst][]uint32

func (gone removedMembers) newIndex(m member) uint32 {
	index := m.index
	for _, removed := range gone[m.of] {
		if removed < m.index {
			index--
		}
	}
	return index
}

func (e *editor) renumber(inst *ir.Inst, s step, index uint32) {
	switch {
	case index == s.index:
	case inst.Op.IsAccessChain():
		old := inst.Arg(s.operand)
		e.doomed[old] = true
		inst.SetArg(s.operand, e.Constant(old.Type, uint64(index)))
	default:
		inst.ShareLits(slices.Clone(inst.Lits()))
		inst.Lits()[s.operand] = index
	}
}

func (e *editor) dropOperands(inst *ir.Inst, highestFirst []uint32) {
	args := slices.Clone(inst.Args())
	for _, i := range highestFirst {
		args = slices.Delete(args, int(i), int(i)+1)
	}
	e.SetArgs(inst, args...)
}
