package memorymodel

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// traceCoherence finds, for each pointer and image, whether it may refer to a place that is
// decorated Coherent or Volatile. The flags flow from variables, parameters and members
// along a graph. A function stands for all that it returns, and a type
// for all pointers of that type that are kept in memory.
func traceCoherence(m *ir.Module) *ir.Table[ir.Flags] {
	flows := ir.Users{}
	traced, work := new(ir.Table[ir.Flags]), []*ir.Inst(nil)
	add := func(inst *ir.Inst, flags ir.Flags) {
		if old := traced.Get(inst); flags&^old != 0 {
			traced.Set(inst, old|flags)
			work = append(work, inst)
		}
	}
	for inst := range m.All() {
		addFlows(flows, inst)
		if refersToMemory(inst) {
			add(inst, declaredCoherence(inst))
		}
	}
	for len(work) > 0 {
		from := work[len(work)-1]
		work = work[:len(work)-1]
		for _, to := range flows[from] {
			add(to, traced.Get(from))
		}
	}
	return traced
}

func refersToMemory(value *ir.Inst) bool {
	return value.Type != nil && (value.Type.IsPointer() || value.Type.Has(ir.Opaque))
}

func addFlows(flows ir.Users, inst *ir.Inst) {
	flow := func(from, to *ir.Inst) {
		if refersToMemory(from) {
			flows.Add(from, to)
		}
	}
	switch args := inst.Args(); {
	case inst.Op == spirv.OpFunctionCall:
		flow(args[0], inst)
		for i, param := range inst.Callee().Params {
			flow(args[1+i], param)
		}
	case inst.Op == spirv.OpReturnValue:
		flow(args[0], inst.Block.Fn.Def)
	case inst.Op == spirv.OpStore:
		flow(args[1], args[1].Type)
	case inst.Op == spirv.OpVariable && len(args) > 0:
		flow(args[0], args[0].Type)
	case refersToMemory(inst):
		for _, arg := range args {
			flow(arg, inst)
		}
		if inst.Op == spirv.OpLoad {
			flows.Add(inst.Type, inst)
		}
	}
}

// declaredCoherence returns what the decorations of value say, and for a chain those of the members that it goes through.
func declaredCoherence(value *ir.Inst) (flags ir.Flags) {
	for n := range value.Notes.All() {
		flags |= coherenceOfNote(n)
	}
	var t *ir.Inst
	var indexes []*ir.Inst
	switch args := value.Args(); value.Op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		t, indexes = args[0].Pointee(), args[1:]
	case spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain:
		t, indexes = args[0].Pointee(), args[2:]
	case spirv.OpUntypedAccessChainKHR, spirv.OpUntypedInBoundsAccessChainKHR:
		t, indexes = args[0], args[2:]
	case spirv.OpUntypedPtrAccessChainKHR, spirv.OpUntypedInBoundsPtrAccessChainKHR:
		t, indexes = args[0], args[3:]
	case spirv.OpRawAccessChainNV: // A byte offset may lead to any member.
		if t = args[0].Pointee(); t != nil {
			flags |= t.Flags & (ir.Volatile | ir.Coherent)
		}
	}
	for _, index := range indexes {
		if t == nil || !t.Has(ir.Volatile|ir.Coherent) {
			break
		}
		member, _ := index.Bits()
		for n := range t.Notes.All() {
			if !n.OnMember() || uint64(n.Lits[0]) == member {
				flags |= coherenceOfNote(n)
			}
		}
		t = t.Member(uint32(member))
	}
	return flags
}

func coherenceOfNote(n *ir.Note) ir.Flags {
	switch {
	case n.Is(spirv.DecorationCoherent):
		return ir.Coherent
	case n.Is(spirv.DecorationVolatile):
		return ir.Volatile
	}
	return 0
}
