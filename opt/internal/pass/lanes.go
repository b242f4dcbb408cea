package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// laneMask has a bit for each lane of a vector, or for each member of another composite.
// The last bit stands for all members from there on.
type laneMask uint32

const allLanes = ^laneMask(0)

func laneBit(i uint32) laneMask { return 1 << min(i, 31) }

// laneTrimmer finds which lanes of each composite anything needs, by passing demands back
// from uses to definitions. It then bypasses the inserts into other lanes, and
// makes undefined the operands that feed only those, for the sweep to remove.
type laneTrimmer struct {
	*Context
	needed ir.Table[laneMask]
}

func trimLanes(c *Context, f *ir.Function) {
	t := &c.lanes
	t.Context, c.work = c, c.work[:0]
	t.needed.Reset()
	for inst := range f.All() {
		if inst.Op == spirv.OpCompositeExtract && len(inst.Lits) > 0 && inst.Arg(0).Type.Members() > 0 {
			t.need(inst.Arg(0), laneBit(inst.Lits[0]))
		} else if !passesLanes(inst) {
			for _, arg := range inst.Args() {
				t.need(arg, allLanes)
			}
		}
	}
	for len(t.work) > 0 {
		inst := t.work[len(t.work)-1]
		t.work = t.work[:len(t.work)-1]
		for i, arg := range inst.Args() {
			t.need(arg, neededOf(inst, i, t.needed.Get(inst)))
		}
	}
	for inst := range f.All() {
		switch inst.Op {
		case spirv.OpCompositeInsert, spirv.OpCompositeConstruct, spirv.OpVectorShuffle:
			if needed := t.needed.Get(inst); needed != 0 && passesLanes(inst) && !inst.Type.Has(ir.Opaque|ir.Narrow) {
				t.trim(inst, needed)
			}
		}
	}
}

// passesLanes tells whether what inst needs of its operands depends on what is needed of it.
// Integer division is not among these: a lane that is not needed must still not divide by zero.
func passesLanes(inst *ir.Inst) bool {
	switch inst.Op {
	case spirv.OpCompositeInsert:
		return len(inst.Lits) > 0 && inst.Type.Members() > 0
	case spirv.OpCompositeConstruct, spirv.OpPhi:
		return inst.Type.Members() > 0
	case spirv.OpVectorShuffle, spirv.OpSelect, spirv.OpFNegate, spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv,
		spirv.OpVectorTimesScalar, spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpConvertSToF, spirv.OpConvertUToF, spirv.OpFConvert:
		return inst.Type.IsVector()
	case spirv.OpExtInst:
		// These functions, Round to Pow and on to SmoothStep, work lane by lane, but for the few in the middle.
		n := inst.Lits[0]
		return inst.Has(ir.GLSL) && inst.Type.IsVector() && (n <= spirv.GLSLInverseSqrt || spirv.GLSLFMin <= n && n <= spirv.GLSLFma)
	}
	return false
}

// neededOf returns the lanes of operand i that give the needed lanes of inst.
func neededOf(inst *ir.Inst, i int, needed laneMask) (lanes laneMask) {
	whole := func(wanted bool) laneMask {
		if wanted {
			return allLanes
		}
		return 0
	}
	switch inst.Op {
	case spirv.OpCompositeInsert:
		if i == 0 {
			return whole(needed&laneBit(inst.Lits[0]) != 0)
		}
		if len(inst.Lits) == 1 && inst.Lits[0] < 31 {
			needed &^= laneBit(inst.Lits[0])
		}
		return needed & (laneBit(uint32(inst.Type.Members()-1))<<1 - 1)
	case spirv.OpCompositeConstruct:
		if !inst.Type.IsVector() {
			return whole(needed&laneBit(uint32(i)) != 0)
		}
		for _, before := range inst.Args()[:i] {
			needed >>= before.Type.Lanes()
		}
		return needed & (1<<inst.Arg(i).Type.Lanes() - 1)
	case spirv.OpVectorShuffle:
		first, n := uint32(i*inst.Arg(0).Type.Lanes()), uint32(inst.Arg(i).Type.Lanes())
		for to, from := range inst.Lits {
			if needed&(1<<to) != 0 && from-first < n {
				lanes |= 1 << (from - first)
			}
		}
		return lanes
	}
	return needed
}

func (t *laneTrimmer) need(value *ir.Inst, lanes laneMask) {
	if value.Block == nil || !passesLanes(value) {
		return
	}
	if old := t.needed.Get(value); lanes&^old != 0 {
		t.needed.Set(value, old|lanes)
		t.work = append(t.work, value)
	}
}

func (t *laneTrimmer) trim(inst *ir.Inst, needed laneMask) {
	if inst.Op == spirv.OpCompositeInsert && neededOf(inst, 0, needed) == 0 {
		if t.rewrite("dead-insert") {
			t.M.Substitute(inst, inst.Arg(1))
		}
		return
	}
	args := inst.Args()
	for i, arg := range args {
		// A shuffle of one vector names it twice.
		if arg.Block != nil && neededOf(inst, i, needed) == 0 && (inst.Op != spirv.OpVectorShuffle || arg != args[1-i]) &&
			t.uses.Get(arg) <= 1 && t.rewrite("dead-lanes") {
			args[i] = t.M.Undef(arg.Type)
		}
	}
}
