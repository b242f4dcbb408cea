package fold

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// logicalIdentity simplifies a logical operation with a constant, or with itself.
func logicalIdentity(f *Folder, inst *ir.Inst) *ir.Inst {
	// The result is a function of one boolean, so two evaluations tell which.
	x, c, ok := withConstant(inst)
	ifFalse, _ := Integer(inst.Op, 1, 0, c)
	ifTrue, _ := Integer(inst.Op, 1, 1, c)
	if inst.Arg(0) == inst.Arg(1) {
		ifFalse, _ = Integer(inst.Op, 1, 0, 0)
		ifTrue, _ = Integer(inst.Op, 1, 1, 1)
	} else if !ok {
		return nil
	}
	switch {
	case !inst.Type.Scalar().IsScalar():
		return nil
	case ifFalse == ifTrue:
		return f.m.Constant(inst.Type, ifTrue)
	case ifTrue == 1:
		return x
	}
	return f.m.Become(inst, spirv.OpLogicalNot, x)
}

// compareWithItself decides an integer comparison of a value with itself.
func compareWithItself(f *Folder, inst *ir.Inst) *ir.Inst {
	if inst.Arg(0) != inst.Arg(1) {
		return nil
	}
	return f.constantOf(inst.Type, func(int) (uint64, bool) { return Integer(inst.Op, 1, 0, 0) })
}

// compareWithLimit decides an ordering that holds, or fails, at both ends of the range, such as x >= 0u.
func compareWithLimit(f *Folder, inst *ir.Inst) *ir.Inst {
	x, c, ok := withConstant(inst)
	if !ok || inst.Op.IsCommutative() {
		return nil
	}
	width := x.Type.Width()
	lowest, highest := uint64(0), possibleBits(x, 2)
	switch inst.Op {
	case spirv.OpSLessThan, spirv.OpSLessThanEqual, spirv.OpSGreaterThan, spirv.OpSGreaterThanEqual:
		if sign := uint64(1) << (width - 1); highest&sign != 0 {
			lowest, highest = sign, sign-1
		}
	}
	atLowest, _ := Integer(inst.Op, width, lowest, c)
	atHighest, _ := Integer(inst.Op, width, highest, c)
	if atLowest != atHighest {
		return nil
	}
	return f.m.Constant(inst.Type, atLowest)
}

// opposites pairs the comparisons that disagree on all operands, NaN included.
var opposites = [...][2]spirv.Op{
	{spirv.OpIEqual, spirv.OpINotEqual},
	{spirv.OpLogicalEqual, spirv.OpLogicalNotEqual},
	{spirv.OpULessThan, spirv.OpUGreaterThanEqual},
	{spirv.OpUGreaterThan, spirv.OpULessThanEqual},
	{spirv.OpSLessThan, spirv.OpSGreaterThanEqual},
	{spirv.OpSGreaterThan, spirv.OpSLessThanEqual},
	// Drivers may assume that no NaN occurs, and some then treat an unordered comparison as the
	// ordered one. Shaders test for NaN with !(x < y), so only equality is turned round.
	{spirv.OpFOrdEqual, spirv.OpFUnordNotEqual},
}

// invertCompare turns the negation of a comparison into the opposite comparison.
func invertCompare(f *Folder, inst *ir.Inst) *ir.Inst {
	compare := inst.Arg(0)
	for _, pair := range opposites {
		for i, op := range pair {
			if is(compare, op) {
				return f.m.Become(inst, pair[1-i], compare.Args()...)
			}
		}
	}
	return nil
}

// knownSelect simplifies a select whose condition is constant or makes no difference.
func knownSelect(f *Folder, inst *ir.Inst) *ir.Inst {
	condition, a, b := inst.Arg(0), inst.Arg(1), inst.Arg(2)
	switch c, ok := splatBits(condition); {
	case ok && c == 0, a.Op == spirv.OpUndef && (isZero(b) || b.Type.Has(ir.Opaque)) && !ok:
		return b
	case ok, a == b, b.Op == spirv.OpUndef && (isZero(a) || a.Type.Has(ir.Opaque)): // A handle has no zero.
		return a
	case is(a, spirv.OpSelect) && a.Arg(0) == condition:
		return f.m.Become(inst, spirv.OpSelect, condition, a.Arg(1), b)
	case is(b, spirv.OpSelect) && b.Arg(0) == condition:
		return f.m.Become(inst, spirv.OpSelect, condition, a, b.Arg(2))
	case !condition.IsConstant() || !inst.Type.IsVector():
		return nil
	}
	var lanes [ir.MaxLanes]uint32
	n := inst.Type.Lanes()
	for i := range n {
		c, ok := laneBits(condition, i)
		if !ok {
			return nil
		}
		lanes[i] = uint32(i + n*int(1-c))
	}
	f.m.SetLits(f.m.Become(inst, spirv.OpVectorShuffle, a, b), lanes[:n]...)
	return inst
}

// selectToLogic turns a select of booleans, of which one is a constant or the condition, into and, or, or not.
func selectToLogic(f *Folder, inst *ir.Inst) *ir.Inst {
	condition, a, b := inst.Arg(0), inst.Arg(1), inst.Arg(2)
	if inst.Type != condition.Type {
		return nil
	}
	ifTrue, aKnown := splatBits(a)
	ifFalse, bKnown := splatBits(b)
	switch {
	case aKnown && ifTrue == 1, a == condition:
		return f.m.Become(inst, spirv.OpLogicalOr, condition, b)
	case bKnown && ifFalse == 0, b == condition:
		return f.m.Become(inst, spirv.OpLogicalAnd, condition, a)
	case aKnown && bKnown:
		return f.m.Become(inst, spirv.OpLogicalNot, condition)
	}
	return nil
}

// selectCondition takes a negation off a select's condition, and from SPIR-V 1.4 a splat.
func selectCondition(f *Folder, inst *ir.Inst) *ir.Inst {
	condition, a, b := inst.Arg(0), inst.Arg(1), inst.Arg(2)
	if is(condition, spirv.OpLogicalNot) {
		return f.m.Become(inst, spirv.OpSelect, condition.Arg(0), b, a)
	}
	if scalar := splatted(condition); scalar != nil && f.m.Version >= spirv.Version14 {
		return f.m.Become(inst, spirv.OpSelect, scalar, a, b)
	}
	return nil
}

// intoSelect turns select(c, k1, k2) op k into a select of two constants.
func intoSelect(f *Folder, inst *ir.Inst) *ir.Inst {
	for i, choice := range inst.Args() {
		if !is(choice, spirv.OpSelect) || !inst.Arg(1-i).IsConstant() {
			continue
		}
		var arms [2]*ir.Inst
		for arm := range arms {
			args := [2]*ir.Inst(inst.Args())
			args[i] = choice.Arg(1 + arm)
			if arms[arm] = f.evaluate(inst.Op, inst.Type, args[:]); arms[arm] == nil {
				return nil
			}
		}
		return f.m.Become(inst, spirv.OpSelect, choice.Arg(0), arms[0], arms[1])
	}
	return nil
}
