package fold

import (
	"math/bits"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// integerIdentity simplifies an operation with 0, 1 or all ones.
func integerIdentity(f *Folder, inst *ir.Inst) *ir.Inst {
	x, c, ok := withConstant(inst)
	op, ones := inst.Op, ir.LowBits(inst.Type.Width())
	if !ok {
		if c, ok = splatBits(x); ok && c == 0 && op == spirv.OpISub {
			return f.m.Become(inst, spirv.OpSNegate, inst.Arg(1))
		}
		return nil
	}
	switch op {
	case spirv.OpIMul, spirv.OpUDiv, spirv.OpSDiv:
		switch {
		case c == 1:
			return f.as(inst, x)
		case c == 0 && op == spirv.OpIMul:
			return f.m.Constant(inst.Type, 0)
		case c == ones && op == spirv.OpIMul:
			return f.m.Become(inst, spirv.OpSNegate, x)
		}
	case spirv.OpUMod, spirv.OpSRem, spirv.OpSMod:
		if c == 1 {
			return f.m.Constant(inst.Type, 0)
		}
	case spirv.OpBitwiseAnd:
		switch c {
		case ones:
			return f.as(inst, x)
		case 0:
			return f.m.Constant(inst.Type, 0)
		}
	default:
		if c == 0 {
			return f.as(inst, x)
		} else if c == ones && op == spirv.OpBitwiseOr {
			return f.m.Constant(inst.Type, ones)
		}
	}
	return nil
}

// integerWithItself simplifies x-x, x^x, x&x and x|x.
func integerWithItself(f *Folder, inst *ir.Inst) *ir.Inst {
	switch {
	case inst.Arg(0) != inst.Arg(1) || !inst.Type.Scalar().IsScalar():
		return nil
	case inst.Op == spirv.OpISub || inst.Op == spirv.OpBitwiseXor:
		return f.m.Constant(inst.Type, 0)
	}
	return f.as(inst, inst.Arg(0))
}

// addend splits x+c or x-c into x and the constant that is added.
func addend(inst *ir.Inst) (x *ir.Inst, c uint64, ok bool) {
	if !is(inst, spirv.OpIAdd) && !is(inst, spirv.OpISub) {
		return nil, 0, false
	}
	if x, c, ok = withConstant(inst); inst.Op == spirv.OpISub {
		c = -c
	}
	return x, c, ok
}

// mergeConstants turns (x op c1) op c2 into x op c.
func mergeConstants(f *Folder, inst *ir.Inst) *ir.Inst {
	if inner, c2, ok := addend(inst); ok {
		if x, c1, ok := addend(inner); ok {
			return f.absorb(inst, inner, spirv.OpIAdd, x, c1+c2)
		}
		return nil
	}
	inner, c2, ok := withConstant(inst)
	if !ok || !is(inner, inst.Op) {
		return nil
	}
	x, c1, ok := withConstant(inner)
	width := inst.Type.Width()
	precise := width // How many bits the operation surely has.
	if inst.Has(ir.Relaxed) && inner.Has(ir.Relaxed) {
		precise = min(width, 16)
	}
	var c uint64
	switch inst.Op {
	case spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic:
		c = c1 + c2
		ok = ok && max(c, c1, c2) < uint64(precise)
	case spirv.OpUDiv:
		var high uint64
		high, c = bits.Mul64(c1, c2)
		ok = ok && high == 0 && c != 0 && c <= ir.LowBits(precise)
	default:
		c, _ = Integer(inst.Op, width, c1, c2)
	}
	if !ok {
		return nil
	}
	return f.absorb(inst, inner, inst.Op, x, c)
}

// absorb makes inst x op c, which does inner's work too, and so needs inner's precision.
func (f *Folder) absorb(inst, inner *ir.Inst, op spirv.Op, x *ir.Inst, c uint64) *ir.Inst {
	if !inner.Has(ir.Relaxed) {
		inst.Flags &^= ir.Relaxed
	}
	return f.m.Become(inst, op, x, f.m.Constant(inst.Type, c))
}

// cancelTerms simplifies (a+b)-b, (a-b)+b and a-(a-b).
func cancelTerms(f *Folder, inst *ir.Inst) *ir.Inst {
	if rest := cancelled(inst, spirv.OpIAdd, spirv.OpISub); rest != nil {
		return f.as(inst, rest)
	}
	return nil
}

// cancelled returns what is left of inst where an operation meets its inverse, or nil.
func cancelled(inst *ir.Inst, op, inverse spirv.Op) *ir.Inst {
	x, y := inst.Arg(0), inst.Arg(1)
	plain := func(value *ir.Inst, op spirv.Op) bool { return is(value, op) && !value.Has(ir.NoContraction) }
	switch {
	case inst.Op == inverse && plain(x, op) && x.Arg(1) == y, inst.Op == op && plain(x, inverse) && x.Arg(1) == y:
		return x.Arg(0)
	case inst.Op == inverse && plain(x, op) && x.Arg(0) == y:
		return x.Arg(1)
	case inst.Op == op && plain(y, inverse) && y.Arg(1) == x:
		return y.Arg(0)
	case inst.Op == inverse && plain(y, inverse) && y.Arg(0) == x:
		return y.Arg(1)
	}
	return nil
}

// needlessMask drops a mask that keeps every bit that its operand can have.
func needlessMask(f *Folder, inst *ir.Inst) *ir.Inst {
	if x, mask, ok := withConstant(inst); ok && possibleBits(x, 3)&^mask == 0 {
		return f.as(inst, x)
	}
	return nil
}

// possibleBits returns the bits that can be set in a lane of value, looking depth instructions back.
func possibleBits(value *ir.Inst, depth int) uint64 {
	all := ir.LowBits(value.Type.Width())
	if c, ok := splatBits(value); ok {
		return c
	}
	if depth == 0 || value.Has(ir.Relaxed) {
		return all
	}
	switch value.Op {
	case spirv.OpUConvert:
		return all & possibleBits(value.Arg(0), depth-1)
	case spirv.OpBitwiseAnd:
		return possibleBits(value.Arg(0), depth-1) & possibleBits(value.Arg(1), depth-1)
	case spirv.OpBitwiseOr, spirv.OpBitwiseXor:
		return possibleBits(value.Arg(0), depth-1) | possibleBits(value.Arg(1), depth-1)
	case spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical:
		if x, c, ok := withConstant(value); ok {
			if shifted, ok := Integer(value.Op, value.Type.Width(), possibleBits(x, depth-1), c); ok {
				return shifted
			}
		}
	}
	return all
}

// doubleNegation drops two of an operation that is its own inverse.
func doubleNegation(f *Folder, inst *ir.Inst) *ir.Inst {
	if inner := inst.Arg(0); is(inner, inst.Op) && (f.roundsEven || inst.Op != spirv.OpFNegate) {
		return f.as(inst, inner.Arg(0))
	}
	return nil
}

// absorbNegation turns a + -b into a - b, and a - -b into a + b. That is exact for floats too.
func absorbNegation(f *Folder, inst *ir.Inst) *ir.Inst {
	add, sub, negate := spirv.OpIAdd, spirv.OpISub, spirv.OpSNegate
	if inst.Op == spirv.OpFAdd || inst.Op == spirv.OpFSub {
		add, sub, negate = spirv.OpFAdd, spirv.OpFSub, spirv.OpFNegate
	}
	switch a, b := inst.Arg(0), inst.Arg(1); {
	case is(b, negate) && inst.Op == add:
		return f.m.Become(inst, sub, a, b.Arg(0))
	case is(b, negate):
		return f.m.Become(inst, add, a, b.Arg(0))
	case is(a, negate) && inst.Op == add:
		return f.m.Become(inst, sub, b, a.Arg(0))
	}
	return nil
}
