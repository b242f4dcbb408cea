package fold

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// withFloat is withConstant for a float operation.
func withFloat(inst *ir.Inst) (x *ir.Inst, c float64, ok bool) {
	x, bits, ok := withConstant(inst)
	return x, floatValue(bits, inst.Type.Width()), ok && inst.Type.Scalar().IsScalar()
}

func isProduct(op spirv.Op) bool { return op == spirv.OpFMul || op == spirv.OpVectorTimesScalar }

// undefinedOperand makes an unset operand zero, where the instruction does more than pass it on.
func undefinedOperand(f *Folder, inst *ir.Inst) (result *ir.Inst) {
	if inst.Op == spirv.OpExtInst && !inst.Has(ir.GLSL) {
		return nil
	}
	for i, arg := range inst.Args() {
		if arg.Op == spirv.OpUndef && isNumeric(arg.Type) && (i == 0 || inst.Op != spirv.OpSelect) {
			inst.SetArg(i, f.m.Constant(arg.Type, 0))
			result = inst
		}
	}
	return result
}

// floatIdentity simplifies x*1, x/1, x*-1, x-0 and x+-0, which are exact for every x.
// x+0 is not: it turns -0 into 0.
func floatIdentity(f *Folder, inst *ir.Inst) *ir.Inst {
	x, c, ok := withFloat(inst)
	switch scales := isProduct(inst.Op) || inst.Op == spirv.OpFDiv; {
	case !ok || !f.roundsEven:
	case scales && c == 1, !scales && c == 0 && math.Signbit(c) == (inst.Op == spirv.OpFAdd):
		return x
	case scales && c == -1:
		return f.m.Become(inst, spirv.OpFNegate, x)
	}
	return nil
}

// negateConstantFactor moves the sign in -x*c, -x/c and c/-x into the constant, and cancels two signs.
func negateConstantFactor(f *Folder, inst *ir.Inst) *ir.Inst {
	args := inst.Args()
	for i, arg := range args {
		if !is(arg, spirv.OpFNegate) {
			continue
		}
		other := args[1-i]
		if is(other, spirv.OpFNegate) {
			other = other.Arg(0)
		} else if other = f.evaluate(spirv.OpFNegate, other.Type, args[1-i:2-i]); other == nil {
			return nil
		}
		args[i], args[1-i] = arg.Arg(0), other
		return inst
	}
	return nil
}

// scaleBySplat turns v * vec(s) into OpVectorTimesScalar.
func scaleBySplat(f *Folder, inst *ir.Inst) *ir.Inst {
	for i, arg := range inst.Args() {
		if scalar := splatted(arg); scalar != nil {
			return f.m.Become(inst, spirv.OpVectorTimesScalar, inst.Arg(1-i), scalar)
		}
	}
	return nil
}

// splatted returns the scalar of which value is a vector, or nil.
func splatted(value *ir.Inst) *ir.Inst {
	if !is(value, spirv.OpCompositeConstruct) || !value.Type.IsVector() || value.NumArgs() != value.Type.Lanes() {
		return nil
	}
	first := value.Arg(0)
	if slices.ContainsFunc(value.Args(), func(arg *ir.Inst) bool { return arg != first }) {
		return nil
	}
	return first
}

func (f *Folder) mayRearrange(inst *ir.Inst) bool {
	return f.FastMath && !inst.Has(ir.NoContraction|ir.Decorated) && inst.Type.Scalar().IsScalar()
}

// fastIdentity simplifies x+0, x*0 and x-x, and turns x/c into a product.
func fastIdentity(f *Folder, inst *ir.Inst) *ir.Inst {
	if !f.mayRearrange(inst) {
		return nil
	}
	x, c, ok := withFloat(inst)
	switch {
	case inst.Op == spirv.OpFSub && inst.Arg(0) == inst.Arg(1), ok && c == 0 && isProduct(inst.Op):
		return f.m.Constant(inst.Type, 0)
	case ok && c == 0 && inst.Op != spirv.OpFDiv:
		return x
	case ok && inst.Op == spirv.OpFDiv:
		if reciprocal, ok := floatBits(1/c, inst.Type.Width(), true); ok {
			return f.m.Become(inst, spirv.OpFMul, x, f.m.Constant(inst.Type, reciprocal))
		}
	}
	return nil
}

// fastCancel simplifies (a+b)-b, (a*b)/b and their kin.
func fastCancel(f *Folder, inst *ir.Inst) *ir.Inst {
	if !f.mayRearrange(inst) {
		return nil
	}
	if rest := cancelled(inst, spirv.OpFAdd, spirv.OpFSub); rest != nil {
		return rest
	}
	return cancelled(inst, spirv.OpFMul, spirv.OpFDiv)
}

// fastMergeConstants turns (x+c1)+c2 into x+c, and (x*c1)*c2 into x*c.
func fastMergeConstants(f *Folder, inst *ir.Inst) *ir.Inst {
	if !f.mayRearrange(inst) {
		return nil
	}
	sign := func(op spirv.Op) float64 {
		switch op {
		case spirv.OpFAdd:
			return 1
		case spirv.OpFSub:
			return -1
		}
		return 0
	}
	inner, c2, ok := withFloat(inst)
	sums := sign(inst.Op) != 0 && sign(inner.Op) != 0
	if !ok || !f.mayRearrange(inner) || !sums && (!isProduct(inst.Op) || !isProduct(inner.Op)) {
		return nil
	}
	x, c1, ok := withFloat(inner)
	op, c := spirv.OpFMul, c1*c2
	if sums {
		op, c = spirv.OpFAdd, sign(inner.Op)*c1+sign(inst.Op)*c2
	}
	if bits, ok := floatBits(c, inst.Type.Width(), ok); ok {
		return f.absorb(inst, inner, op, x, bits)
	}
	return nil
}

// allowsFastMath tells whether the module leaves floats their default freedoms. An invariant
// output must agree with another shader's, which rewrites that depend on context would spoil.
func allowsFastMath(m *ir.Module) bool {
	return !m.HasInvariants() && m.HasCapability(spirv.CapabilityShader) && !m.HasMode(spirv.ExecutionModeSignedZeroInfNanPreserve,
		spirv.ExecutionModeFPFastMathDefault, spirv.ExecutionModeDenormPreserve, spirv.ExecutionModeContractionOff)
}
