package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// repairDominance makes every definition dominate its uses again, after edges were added that
// bypass it, but that never lead to a use when the program runs. The value goes
// through a variable, which a later promotion turns into phis.
func repairDominance(f *ir.Function) {
	f.Analyze()
	r := repairer{m: f.Module, spills: map[*ir.Inst]*ir.Inst{}}
	for inst := range f.All() {
		r.repairOperands(inst, 0)
	}
}

type repairer struct {
	m      *ir.Module
	spills map[*ir.Inst]*ir.Inst // The variable for each value.
}

func (r *repairer) repairOperands(inst *ir.Inst, depth int) {
	args := inst.Args()
	for i, arg := range args {
		at := inst
		if inst.Op == spirv.OpPhi {
			at = inst.Block.Preds[i].Last
		}
		if arg.Block != nil && arg.Op != spirv.OpFunction && !arg.Block.Dominates(at.Block) {
			args[i] = r.recover(arg, at, depth)
		}
	}
}

// recover returns value anew, before at.
func (r *repairer) recover(value, at *ir.Inst, depth int) *ir.Inst {
	// A physical pointer to a matrix has its layout from the chain that makes it.
	if (value.Type.Has(ir.Opaque|ir.Narrow) || value.Op.IsAccessChain()) && mayRepeat(r.m, value) && depth < maxRepeated {
		again := r.m.Copy(value)
		at.InsertBefore(again)
		r.repairOperands(again, depth+1)
		return again
	}
	v := r.spills[value]
	if v == nil {
		v = at.Block.Fn.NewLocal(value.Type)
		v.Flags |= value.Flags & ir.Relaxed
		r.spills[value] = v
		next := value.Next()
		if value.Op == spirv.OpPhi {
			next = value.Block.FirstAfterPhis()
		}
		r.m.Emit(next, spirv.OpStore, nil, v, value)
	}
	load := r.m.Emit(at, spirv.OpLoad, value.Type, v)
	load.Flags |= value.Flags & (ir.Relaxed | ir.NonUniform)
	return load
}

// maxRepeated bounds the depth of the instructions that are repeated to recover one value.
const maxRepeated = 8

// mayRecover tells whether repairDominance could deal with value.
func mayRecover(m *ir.Module, value *ir.Inst, depth int) bool {
	if value.Block == nil || value.Op == spirv.OpFunction || value.Block.Breakable == nil && !value.Block.IsLoop() || m.MayMerge(value.Type) {
		return true
	}
	if value.Op == spirv.OpLoad && value.Type.Has(ir.Narrow) && divergesAt(value.Arg(0), value.Block.Fn.Entry()) {
		return false
	}
	return depth < maxRepeated && mayRepeat(m, value) &&
		!slices.ContainsFunc(value.Args(), func(arg *ir.Inst) bool { return !mayRecover(m, arg, depth+1) })
}

// mayRepeat tells whether running inst again, later, gives the same value.
func mayRepeat(m *ir.Module, inst *ir.Inst) bool {
	if inst.Op == spirv.OpLoad {
		return ir.IsReadOnly(inst.Arg(0)) && m.AccessFlags(inst) == 0
	}
	return m.Effect(inst) >= spirv.Guarded && !inst.Op.TakesDerivatives()
}
