package ir

import (
	"math/bits"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// TexelOffset returns the Offset operand of an image instruction, or nil.
func (inst *Inst) TexelOffset() *Inst {
	const either = spirv.ImageOperandsOffset | spirv.ImageOperandsConstOffset
	if len(inst.Lits()) != 1 || inst.Lits()[0]&either != spirv.ImageOperandsOffset || inst.Layout == 0 || inst.Op.Info().Class != "Image" {
		return nil
	}
	mask := inst.Lits()[0]
	before := bits.OnesCount32(mask&(spirv.ImageOperandsConstOffset-1)) + bits.OnesCount32(mask&spirv.ImageOperandsGrad) // Grad has two ids.
	return inst.Arg(bits.TrailingZeros16(inst.Layout) + before)
}
