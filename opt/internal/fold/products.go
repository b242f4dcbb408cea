package fold

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// The rules in this file regroup products so that they take fewer multiplications. That changes rounding.

// mayRegroup tells whether inner is an op that serves only inst, and may be taken apart. One outside inst's loop runs less often as it is.
func (f *Folder) mayRegroup(inst, inner *ir.Inst, op spirv.Op) bool {
	return f.FastMath && inner.Op == op && usesOf(inner, inst) == 1 && !inst.Has(ir.NoContraction) &&
		!inner.Has(ir.NoContraction|ir.Decorated) && inner.Flags&ir.Qualifiers == inst.Flags&ir.Qualifiers && inner.Block.InnermostLoop() == inst.Block.InnermostLoop()
}

// emitLike makes an intermediate result for inst, which will be its only user.
func (f *Folder) emitLike(inst *ir.Inst, op spirv.Op, typ *ir.Inst, args ...*ir.Inst) *ir.Inst {
	made := f.m.Emit(inst, op, typ, args...)
	made.Flags, made.UseCount = inst.Flags&ir.Qualifiers, 1
	return made
}

// fastVectorFirst turns (A*B)*v into A*(B*v), and v*(A*B) into (v*A)*B.
func fastVectorFirst(f *Folder, inst *ir.Inst) *ir.Inst {
	product, v := inst.Arg(0), inst.Arg(1)
	if inst.Op == spirv.OpVectorTimesMatrix {
		product, v = v, product
	}
	if !f.mayRegroup(inst, product, spirv.OpMatrixTimesMatrix) {
		return nil
	}
	a, b := product.Arg(0), product.Arg(1)
	between := b.Type.Member(0)
	if inst.Op == spirv.OpVectorTimesMatrix {
		return f.m.Become(inst, inst.Op, f.emitLike(inst, inst.Op, between, v, a), b)
	}
	return f.m.Become(inst, inst.Op, a, f.emitLike(inst, inst.Op, between, b, v))
}

// fastGroupScalars turns (v*a)*b into v*(a*b), and (v*a)/b into v*(a/b), for scalars a and b. In halves, that could overflow.
func fastGroupScalars(f *Folder, inst *ir.Inst) *ir.Inst {
	scaled, op, b := inst.Arg(0), spirv.OpFMul, inst.Arg(1)
	if !f.mayRegroup(inst, scaled, spirv.OpVectorTimesScalar) || inst.Type.Width() < 32 {
		return nil
	} else if inst.Op == spirv.OpFDiv {
		if op, b = inst.Op, splatted(b); b == nil {
			return nil
		}
	}
	return f.m.Become(inst, scaled.Op, scaled.Arg(0), f.emitLike(inst, op, b.Type, scaled.Arg(1), b))
}

// fastNormalize drops the normalizing of what is normalized already.
func fastNormalize(f *Folder, inst *ir.Inst) *ir.Inst {
	if f.mayRearrange(inst) && inst.IsGLSL(spirv.GLSLNormalize) && inst.Arg(1).IsGLSL(spirv.GLSLNormalize) && inst.Arg(1).Flags == inst.Flags {
		return inst.Arg(1)
	}
	return nil
}
