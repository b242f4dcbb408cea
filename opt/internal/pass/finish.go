package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Finish restores the rules that passes are free to break by replacing one value with another:
// a sampled image is made in the block that uses it, no access chain has a negative
// constant index, and DebugDeclare speaks of a variable or parameter.
func (c *Context) Finish() {
	c.related.Reset()
	for _, f := range c.M.Functions {
		f.Analyze()
		c.work = c.work[:0]
		for inst := range f.All() {
			switch {
			case inst.Op.IsAccessChain():
				c.unsignIndexes(inst)
			case !inst.Has(ir.Debug):
				c.keepSampledImagesNear(inst)
			case inst.IsDebug(spirv.DebugDeclare):
				c.repairDeclare(inst)
			}
		}
		c.dropUnusedSampledImages(f)
	}
}

// unsignIndexes gives a negative index an unsigned type. The chain means the same: it
// may never run, or rely on robust buffer access, so the index cannot be clamped.
func (c *Context) unsignIndexes(chain *ir.Inst) {
	for i, index := range chain.Args() {
		if bits, ok := index.Bits(); ok && index.Type.Lits[1] != 0 && ir.SignExtend(bits, index.Type.Width()) < 0 {
			chain.SetArg(i, c.M.Constant(c.M.UnsignedType(index.Type.Width()), bits))
		}
	}
}

func (c *Context) keepSampledImagesNear(inst *ir.Inst) {
	args := inst.Args()
	for i, arg := range args {
		if arg.Op != spirv.OpSampledImage || inst.Op == spirv.OpPhi {
			continue
		}
		if arg.Block == inst.Block {
			c.related.Set(arg, arg)
			continue
		}
		near := c.related.Get(arg)
		if near == nil {
			c.work = append(c.work, arg) // Its own block came first, and did not use it.
		}
		if near == nil || near.Block != inst.Block {
			near = c.M.Copy(arg)
			inst.InsertBefore(near)
			c.related.Set(arg, near)
		}
		args[i] = near
	}
}

func (c *Context) dropUnusedSampledImages(f *ir.Function) {
	if len(c.work) == 0 {
		return
	}
	c.marks.Reset()
	for inst := range f.All() {
		if inst.Op == spirv.OpPhi || inst.Has(ir.Debug) {
			for _, arg := range inst.Args() {
				c.marks.Set(arg, true)
			}
		}
	}
	for _, image := range c.work {
		if !c.marks.Get(image) {
			image.Remove()
		}
	}
}
