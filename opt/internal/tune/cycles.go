package tune

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// registers returns how many a value takes.
func registers(value *ir.Inst) int {
	switch t := value.Type; {
	case t.Op == spirv.OpTypeMatrix:
		return t.Members() * t.Member(0).Lanes()
	case t.Scalar().IsScalar():
		return t.Lanes()
	}
	return plenty
}

// plenty is where the estimates stop.
const plenty = 1 << 10

// cycles estimates the work of a pure instruction, in additions. What only names registers, or
// becomes a modifier of another instruction, is free.
func cycles(inst *ir.Inst) int {
	const transcendental = 4
	switch inst.Op {
	case spirv.OpCompositeExtract, spirv.OpCompositeInsert, spirv.OpCompositeConstruct, spirv.OpVectorShuffle, spirv.OpTranspose,
		spirv.OpCopyObject, spirv.OpCopyLogical, spirv.OpBitcast, spirv.OpFNegate, spirv.OpLogicalNot:
		return 0
	case spirv.OpFDiv, spirv.OpFMod, spirv.OpFRem, spirv.OpIMul, spirv.OpUDiv, spirv.OpSDiv, spirv.OpUMod, spirv.OpSMod, spirv.OpSRem:
		return transcendental * registers(inst)
	case spirv.OpDot, spirv.OpMatrixTimesVector:
		return registers(inst.Arg(0))
	case spirv.OpVectorTimesMatrix:
		return registers(inst.Arg(1))
	case spirv.OpMatrixTimesMatrix:
		return registers(inst.Arg(0)) * inst.Type.Members()
	case spirv.OpExtInst:
		switch number := inst.Lits()[0]; {
		case number == spirv.GLSLFAbs:
			return 0
		case spirv.GLSLSin <= number && number <= spirv.GLSLMatrixInverse, spirv.GLSLLength <= number && number <= spirv.GLSLRefract:
			return transcendental + registers(inst.Arg(1))
		}
	}
	return registers(inst)
}
