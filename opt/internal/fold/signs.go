package fold

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// signs are what one look at an instruction's operands shows. Each rule names those of
// which it needs at least one, so that most instructions are tried against no rule at all.
type signs uint16

const (
	always signs = 1 << iota
	fastMath
	twins     // Two neighbouring operands are the same.
	lone      // There is only one.
	constants // All are constants.

	// Some operand is:
	constant
	undefined
	composite // One whose members may be known.
	sum
	negation
	selection
	bitcast
	extended
	loaded
	chain
)

var signsByOp = func() (table [spirv.OpCopyLogical + 1]signs) {
	for sign, list := range map[signs][]spirv.Op{
		constant | constants: ops(spirv.OpConstantTrue, spirv.OpConstantFalse, spirv.OpConstant, spirv.OpConstantComposite, spirv.OpConstantNull),
		constants:            ops(spirv.OpExtInstImport),
		undefined:            ops(spirv.OpUndef),
		composite:            append(ops(spirv.OpSpecConstantComposite, spirv.OpCompositeExtract, spirv.OpCopyLogical), vectorBuilders...),
		sum:                  ops(spirv.OpIAdd, spirv.OpISub),
		negation:             negations,
		selection:            ops(spirv.OpSelect),
		bitcast:              ops(spirv.OpBitcast),
		extended:             ops(spirv.OpExtInst),
		loaded:               ops(spirv.OpLoad),
		chain:                chains,
	} {
		for _, op := range list {
			table[op] = sign
		}
	}
	return table
}()

func signsOf(inst *ir.Inst) signs {
	some, all := always, constants
	if inst.NumArgs() == 1 {
		some |= lone
	}
	var previous *ir.Inst
	for arg := range inst.Operands() {
		own := signsByOp[min(arg.Op, spirv.OpCopyLogical)] // Any newer one passes for a composite, as a replicated constant is.
		if arg == previous {
			own |= twins
		}
		some, all, previous = some|own, all&own, arg
	}
	return some&^constants | all
}
