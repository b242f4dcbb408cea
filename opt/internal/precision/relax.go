// Package precision holds the passes that trade the precision of floats for speed.
package precision

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Relax marks as RelaxedPrecision the loads, samples, arithmetic and comparisons of
// 32-bit floats. Derivatives, calls, variables and types stay as they are.
func Relax(c *pass.Context) {
	for _, f := range reachable(c.M) {
		for inst := range f.All() {
			if !inst.Has(ir.Relaxed) && mayRelax(inst) && c.Change("relax") {
				inst.Flags |= ir.Relaxed
			}
		}
	}
}

// reachable returns the functions that an entry point or another module may run.
func reachable(m *ir.Module) []*ir.Function {
	var roots []*ir.Function
	for _, f := range m.Functions {
		if m.IsEntry(f) || f.Def.IsDecorated(spirv.DecorationLinkageAttributes) {
			roots = append(roots, f)
		}
	}
	return ir.CallTree(roots...)
}

func mayRelax(inst *ir.Inst) bool {
	op := inst.Op
	if spirv.OpFOrdEqual <= op && op <= spirv.OpFUnordGreaterThanEqual {
		return isSingle(inst.Arg(0).Type)
	}
	readsTexel := spirv.OpImageSampleImplicitLod <= op && op <= spirv.OpImageRead
	return isSingle(inst.Type) && (op == spirv.OpLoad || readsTexel || moves(inst) || computes(inst))
}

// isSingle tells whether t, which may be nil, is a scalar, vector or matrix of 32-bit floats.
func isSingle(t *ir.Inst) bool {
	if t != nil && t.Op == spirv.OpTypeMatrix {
		t = t.Arg(0)
	}
	return t != nil && t.Scalar().Op == spirv.OpTypeFloat && t.Scalar().IsScalar() && t.Width() == 32
}

// moves tells whether the result of inst is made of parts of its operands.
func moves(inst *ir.Inst) bool {
	return inst.Op == spirv.OpPhi || spirv.OpVectorExtractDynamic <= inst.Op && inst.Op <= spirv.OpTranspose
}

// computes tells whether inst is arithmetic that exists for floats of every width.
func computes(inst *ir.Inst) bool {
	switch inst.Op {
	case spirv.OpConvertSToF, spirv.OpConvertUToF, spirv.OpFConvert, spirv.OpSelect:
		return true
	case spirv.OpExtInst:
		n := inst.Lits()[0]
		return inst.Has(ir.GLSL) && (n <= spirv.GLSLMatrixInverse || spirv.GLSLFMin <= n && n <= spirv.GLSLFma || n == spirv.GLSLLdexp ||
			spirv.GLSLLength <= n && n <= spirv.GLSLRefract || spirv.GLSLNMin <= n && n <= spirv.GLSLNClamp)
	}
	return spirv.OpFNegate <= inst.Op && inst.Op <= spirv.OpDot
}
