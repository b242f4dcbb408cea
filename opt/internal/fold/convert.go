package fold

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// forwardCopy drops an OpCopyObject, unless it is there to carry NonUniform.
func forwardCopy(_ *Folder, inst *ir.Inst) *ir.Inst {
	source := inst.Arg(0)
	if inst.Has(ir.NonUniform) && !source.Has(ir.NonUniform) && !source.IsConstant() {
		return nil
	}
	return source
}

// logicalCopyChain joins two OpCopyLogicals.
func logicalCopyChain(f *Folder, inst *ir.Inst) *ir.Inst {
	inner := inst.Arg(0)
	switch {
	case !is(inner, spirv.OpCopyLogical):
		return nil
	case inner.Arg(0).Type == inst.Type:
		return inner.Arg(0)
	}
	return f.m.Become(inst, spirv.OpCopyLogical, inner.Arg(0))
}

// isNumeric tells whether a type is a number, or a vector of them, that the module computes with.
func isNumeric(t *ir.Inst) bool { return t.Scalar().IsScalar() && !t.Has(ir.Narrow) }

// bitcastChain joins two bitcasts, and drops one that changes nothing.
func bitcastChain(f *Folder, inst *ir.Inst) *ir.Inst {
	inner := inst.Arg(0)
	if inner.Type == inst.Type && !inst.Type.IsPointer() {
		return inner
	}
	if !is(inner, spirv.OpBitcast) || !isNumeric(inst.Type) || !isNumeric(inner.Arg(0).Type) {
		return nil
	}
	// The longer vector's length must be a multiple of the shorter's.
	if from, to := inner.Arg(0).Type.Lanes(), inst.Type.Lanes(); max(from, to)%min(from, to) != 0 {
		return nil
	}
	return f.as(inst, inner.Arg(0))
}

// changesOnlySign tells whether value is a bitcast between signed and unsigned integers.
func changesOnlySign(value *ir.Inst) bool {
	if value.Op != spirv.OpBitcast || value.Has(ir.Decorated|ir.NonUniform) {
		return false
	}
	from, to := value.Arg(0).Type, value.Type
	// At relaxed precision, signedness says how a value is widened again.
	return from.Scalar().Op == spirv.OpTypeInt && to.Scalar().Op == spirv.OpTypeInt && from.Lanes() == to.Lanes() &&
		!value.Has(ir.Relaxed) && !value.Arg(0).Has(ir.Relaxed)
}

// bitcastOperand drops a change of signedness before an operation that takes either.
func bitcastOperand(_ *Folder, inst *ir.Inst) (result *ir.Inst) {
	args := inst.Args()
	for i, arg := range args {
		if changesOnlySign(arg) && !inst.Has(ir.Relaxed) {
			args[i], result = arg.Arg(0), inst
		}
	}
	return result
}

// bitcastResult drops a change of signedness after an operation that can give either.
func bitcastResult(f *Folder, inst *ir.Inst) *ir.Inst {
	inner := inst.Arg(0)
	if !changesOnlySign(inst) || usesOf(inner, inst) != 1 || inner.Has(ir.Decorated) || inner.Block != inst.Block {
		return nil
	}
	switch inner.Op {
	case spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpSNegate, spirv.OpNot, spirv.OpBitwiseAnd, spirv.OpBitwiseOr, spirv.OpBitwiseXor,
		spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic:
		return f.m.Become(inst, inner.Op, inner.Args()...)
	}
	return nil
}

// convertChain joins a widening with the conversion that follows it.
func convertChain(f *Folder, inst *ir.Inst) *ir.Inst {
	inner := inst.Arg(0)
	if inner.Has(ir.Decorated|ir.Relaxed) || inner.Op != spirv.OpUConvert && inner.Op != spirv.OpSConvert && inner.Op != spirv.OpFConvert {
		return nil
	}
	x := inner.Arg(0)
	from, via, to := x.Type.Width(), inner.Type.Width(), inst.Type.Width()
	switch {
	case via <= from || !isNumeric(x.Type) || !isNumeric(inner.Type) || !isNumeric(inst.Type) || inst.Op == spirv.OpFConvert && !f.roundsEven:
	case to == from:
		return f.as(inst, x)
	case inner.Op == inst.Op:
		return f.m.Become(inst, inst.Op, x)
	}
	return nil
}
