package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Finish restores the rules that passes are free to break by replacing one value with another:
// an image or sampler is loaded or made in the block that uses it, no access chain has a negative
// constant index, a constant texel offset is a ConstOffset, and DebugDeclare speaks of a variable or parameter.
func (c *Context) Finish() {
	c.related.Reset()
	for _, f := range c.M.Functions {
		f.Analyze()
		c.work = c.work[:0]
		for inst := range f.All() {
			switch {
			case inst.Op.IsAccessChain() || inst.Op == spirv.OpPtrAccessChain || inst.Op == spirv.OpInBoundsPtrAccessChain:
				c.unsignIndexes(inst)
			case !inst.Has(ir.Debug):
				c.bringHandlesNear(inst, 0)
				if offset := inst.TexelOffset(); offset != nil && offset.Block == nil && !isUndef(offset) {
					c.M.SetLits(inst, inst.Lits[0]&^spirv.ImageOperandsOffset|spirv.ImageOperandsConstOffset)
				}
			case inst.IsDebug(spirv.DebugDeclare):
				c.repairDeclare(inst)
			}
		}
		c.dropUnusedHandles(f)
	}
}

// unsignIndexes gives a negative index an unsigned type. The chain means the same: it
// may never run, or rely on robust buffer access, so the index cannot be clamped.
func (c *Context) unsignIndexes(chain *ir.Inst) {
	for i, index := range chain.Args() {
		if bits, ok := index.Bits(); ok && (i > 1 || chain.Op.IsAccessChain()) && index.Type.IsSigned() && ir.SignExtend(bits, index.Type.Width()) < 0 {
			chain.SetArg(i, c.M.Constant(c.M.UnsignedType(index.Type.Width()), bits))
		}
	}
}

// makesHandle tells whether inst gives an image or sampler that only its own block may use.
func makesHandle(inst *ir.Inst) bool {
	if inst.Op != spirv.OpLoad && inst.Op != spirv.OpCopyObject {
		return inst.Op == spirv.OpSampledImage || inst.Op == spirv.OpImage
	}
	t := inst.Type.Op
	return (t == spirv.OpTypeImage || t == spirv.OpTypeSampler || t == spirv.OpTypeSampledImage) &&
		(inst.Op == spirv.OpCopyObject || ir.IsReadOnly(inst.Arg(0)))
}

// bringHandlesNear repeats in inst's block what makes the handles that it uses, and notes the originals in c.work.
func (c *Context) bringHandlesNear(inst *ir.Inst, depth int) {
	for i, arg := range inst.Args() {
		if arg.Block == inst.Block || !makesHandle(arg) || inst.Op == spirv.OpPhi || depth > maxPointerDepth {
			continue
		}
		near := c.related.Get(arg)
		if near == nil || near.Block != inst.Block {
			near = c.M.Copy(arg)
			inst.InsertBefore(near)
			c.related.Set(arg, near)
			c.work = append(c.work, arg)
			c.bringHandlesNear(near, depth+1)
		}
		inst.SetArg(i, near)
	}
}

// dropUnusedHandles removes the handles in c.work that only other blocks used.
func (c *Context) dropUnusedHandles(f *ir.Function) {
	if len(c.work) == 0 {
		return
	}
	uses := map[*ir.Inst]int{}
	for inst := range f.All() {
		for _, arg := range inst.Args() {
			if makesHandle(arg) {
				uses[arg]++
			}
		}
	}
	for i := 0; i < len(c.work); i++ {
		if handle := c.work[i]; uses[handle] == 0 && !handle.Removed() {
			handle.Remove()
			for _, arg := range handle.Args() {
				if makesHandle(arg) {
					uses[arg]--
					c.work = append(c.work, arg)
				}
			}
		}
	}
}
