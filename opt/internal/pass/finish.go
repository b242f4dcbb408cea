package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Finish restores the rules that passes are free to break by replacing one value with another:
// an image or sampler is loaded or made in the block that uses it, no access chain has a negative
// constant index, a constant texel offset is a ConstOffset, and DebugDeclare speaks of a variable or parameter.
func Finish(c *Context) {
	h := Scratch[handleMover](c)
	h.m = c.M
	h.copies.Reset()
	for _, f := range c.M.Functions {
		f.Analyze()
		h.originals = h.originals[:0]
		for inst := range f.AllOf(ir.Chains | ir.Images | ir.Calls | ir.Copies | ir.Exotic) {
			switch {
			case inst.Op.IsAccessChain() || inst.Op == spirv.OpPtrAccessChain || inst.Op == spirv.OpInBoundsPtrAccessChain:
				unsignIndexes(c.M, inst)
			case !inst.Has(ir.Debug):
				h.bringHandlesNear(inst, 0)
				if offset := inst.TexelOffset(); offset != nil && offset.Block == nil && !isUndef(offset) {
					c.M.SetLits(inst, inst.Lits()[0]&^spirv.ImageOperandsOffset|spirv.ImageOperandsConstOffset)
				}
			case inst.IsDebug(spirv.DebugDeclare):
				repairDeclare(c.M, inst)
			}
		}
		h.dropUnusedHandles(f)
	}
}

// unsignIndexes gives a negative index an unsigned type. The chain means the same: it
// may never run, or rely on robust buffer access, so the index cannot be clamped.
func unsignIndexes(m *ir.Module, chain *ir.Inst) {
	for i, index := range chain.Args() {
		if bits, ok := index.Bits(); ok && (i > 1 || chain.Op.IsAccessChain()) && index.Type.IsSigned() && ir.SignExtend(bits, index.Type.Width()) < 0 {
			chain.SetArg(i, m.Constant(m.UnsignedType(index.Type.Width()), bits))
		}
	}
}

// handleMover puts the making of each handle in the blocks that use it.
type handleMover struct {
	m         *ir.Module
	copies    ir.Table[*ir.Inst] // The latest of each handle.
	originals []*ir.Inst
	uses      ir.Table[int32]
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

// bringHandlesNear repeats in inst's block what makes the handles that it uses.
func (h *handleMover) bringHandlesNear(inst *ir.Inst, depth int) {
	for i, arg := range inst.Args() {
		if arg.Block == inst.Block || !makesHandle(arg) || inst.Op == spirv.OpPhi || depth > maxPointerDepth {
			continue
		}
		near := h.copies.Get(arg)
		if near == nil || near.Block != inst.Block {
			near = h.m.Copy(arg)
			inst.InsertBefore(near)
			h.copies.Set(arg, near)
			h.originals = append(h.originals, arg)
			h.bringHandlesNear(near, depth+1)
		}
		inst.SetArg(i, near)
	}
}

// dropUnusedHandles removes the originals that only other blocks used.
func (h *handleMover) dropUnusedHandles(f *ir.Function) {
	if len(h.originals) == 0 {
		return
	}
	uses, atStake := &h.uses, h.m.NewMarks()
	uses.Reset()
	for pending := slices.Clone(h.originals); len(pending) > 0; pending = pending[1:] {
		if handle := pending[0]; makesHandle(handle) && atStake.Add(handle) {
			pending = append(pending, handle.Args()...)
		}
	}
	for inst := range atStake.Users(f) {
		for arg := range inst.Operands() {
			if atStake.Has(arg) {
				*uses.At(arg)++
			}
		}
	}
	for i := 0; i < len(h.originals); i++ {
		if handle := h.originals[i]; uses.Get(handle) == 0 && !handle.Removed() {
			handle.Remove()
			for arg := range handle.Operands() {
				if makesHandle(arg) {
					*uses.At(arg)--
					h.originals = append(h.originals, arg)
				}
			}
		}
	}
}
