package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// repairDominance makes every definition dominate its uses again, after edges were added that
// bypass it, but that never lead to a use when the program runs. The value goes
// through a variable, which a later promotion turns into phis.
func (c *Context) repairDominance(f *ir.Function) {
	f.Analyze()
	c.related.Reset()
	for inst := range f.All() {
		c.repairOperands(inst, 0)
	}
}

func (c *Context) repairOperands(inst *ir.Inst, depth int) {
	args := inst.Args()
	for i, arg := range args {
		at := inst
		if inst.Op == spirv.OpPhi {
			at = inst.Block.Preds[i].Last
		}
		if arg.Block != nil && arg.Op != spirv.OpFunction && !arg.Block.Dominates(at.Block) {
			args[i] = c.recover(arg, at, depth)
		}
	}
}

// recover returns value anew, before at.
func (c *Context) recover(value, at *ir.Inst, depth int) *ir.Inst {
	// A physical pointer to a matrix has its layout from the chain that makes it.
	if (!c.maySpill(value) || value.Op.IsAccessChain()) && c.mayRepeat(value) && depth < maxRepeated {
		again := c.M.Copy(value)
		at.InsertBefore(again)
		c.repairOperands(again, depth+1)
		return again
	}
	v := c.related.Get(value)
	if v == nil {
		v = at.Block.Fn.NewLocal(value.Type)
		v.Flags |= value.Flags & ir.Relaxed
		c.related.Set(value, v)
		next := value.Next()
		if value.Op == spirv.OpPhi {
			next = value.Block.FirstAfterPhis()
		}
		c.M.Emit(next, spirv.OpStore, nil, v, value)
	}
	load := c.M.Emit(at, spirv.OpLoad, value.Type, v)
	load.Flags |= value.Flags & (ir.Relaxed | ir.NonUniform)
	return load
}

// maxRepeated bounds the depth of the instructions that are repeated to recover one value.
const maxRepeated = 8

func (c *Context) maySpill(value *ir.Inst) bool { return !value.Type.Has(ir.Opaque | ir.Narrow) }

// mayRecover tells whether repairDominance could deal with value.
func (c *Context) mayRecover(value *ir.Inst, depth int) bool {
	if value.Block == nil || value.Op == spirv.OpFunction || value.Block.Breakable == nil && !value.Block.IsLoop() || c.mayMerge(value.Type) {
		return true
	}
	if value.Op == spirv.OpLoad && value.Type.Has(ir.Narrow) && divergesAt(value.Arg(0), value.Block.Fn.Entry()) {
		return false
	}
	return depth < maxRepeated && c.mayRepeat(value) &&
		!slices.ContainsFunc(value.Args(), func(arg *ir.Inst) bool { return !c.mayRecover(arg, depth+1) })
}

// mayRepeat tells whether running inst again, later, gives the same value.
func (c *Context) mayRepeat(inst *ir.Inst) bool {
	if inst.Op == spirv.OpLoad {
		return ir.IsReadOnly(inst.Arg(0)) && c.M.AccessFlags(inst) == 0
	}
	return c.M.Effect(inst) >= spirv.Guarded && !inst.Op.TakesDerivatives()
}

// mayMerge tells whether a phi may have this type.
func (c *Context) mayMerge(t *ir.Inst) bool {
	if t.Op != spirv.OpTypePointer || !t.Has(ir.Opaque) {
		return !t.Has(ir.Opaque | ir.Narrow)
	}
	anywhere := c.M.HasCapability(spirv.CapabilityVariablePointers)
	switch t.Storage() {
	case spirv.StorageClassStorageBuffer:
		return anywhere || c.M.HasCapability(spirv.CapabilityVariablePointersStorageBuffer)
	case spirv.StorageClassWorkgroup:
		return anywhere || c.hasRawPointers()
	}
	return c.hasRawPointers()
}

// hasRawPointers tells whether pointers of every storage class are addresses, as in OpenCL.
func (c *Context) hasRawPointers() bool {
	return c.M.Addressing == spirv.AddressingModelPhysical32 || c.M.Addressing == spirv.AddressingModelPhysical64
}
