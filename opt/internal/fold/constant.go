package fold

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// operands are the bits of one lane of each operand of an instruction.
type operands [4]uint64

func allConstant(args []*ir.Inst) bool {
	for _, arg := range args {
		if !arg.IsConstant() {
			return false
		}
	}
	return true
}

// mapLanes applies eval to constant args lane by lane. A scalar serves every lane.
func (f *Folder) mapLanes(typ *ir.Inst, args []*ir.Inst, eval func(operands) (uint64, bool)) *ir.Inst {
	for _, arg := range args {
		if len(args) > len(operands{}) || arg.Type.IsVector() && arg.Type.Lanes() != typ.Lanes() {
			return nil
		}
	}
	return f.constantOf(typ, func(lane int) (_ uint64, ok bool) {
		var in operands
		for i, arg := range args {
			if in[i], ok = laneBits(arg, lane); !ok {
				return 0, false
			}
		}
		return eval(in)
	})
}

// constantLanes evaluates an operation that works on each lane by itself.
func constantLanes(f *Folder, inst *ir.Inst) *ir.Inst {
	return f.evaluate(inst.Op, inst.Type, inst.Args())
}

// Evaluate returns the constant that inst gives for other, constant operands, or nil.
func (f *Folder) Evaluate(inst *ir.Inst, args []*ir.Inst) *ir.Inst {
	if !slices.Contains(laneWise, inst.Op) || inst.Has(ir.Decorated) || inst.Type.Has(ir.Narrow) {
		return nil
	}
	return f.evaluate(inst.Op, inst.Type, args)
}

func (f *Folder) evaluate(op spirv.Op, typ *ir.Inst, args []*ir.Inst) *ir.Inst {
	if !allConstant(args) {
		return nil
	}
	from, to := args[0].Type.Width(), typ.Width()
	if args[0].Type.Scalar().Op != spirv.OpTypeFloat && typ.Scalar().Op != spirv.OpTypeFloat {
		return f.mapLanes(typ, args, func(in operands) (uint64, bool) { return evalInteger(op, from, in) })
	}
	if !f.roundsEven {
		return nil
	}
	return f.mapLanes(typ, args, func(in operands) (uint64, bool) { return evalFloat(op, from, to, in[0], in[1]) })
}

// constantBitcast repacks the bits of a constant. The first lane is the lowest.
func constantBitcast(f *Folder, inst *ir.Inst) *ir.Inst {
	source := inst.Arg(0)
	from, to := int(source.Type.Width()), int(inst.Type.Width())
	if !source.IsConstant() || from*source.Type.Lanes() != to*inst.Type.Lanes() {
		return nil
	}
	return f.constantOf(inst.Type, func(lane int) (result uint64, ok bool) {
		for done := 0; done < to; done += from {
			bit := lane*to + done
			part, ok := laneBits(source, bit/from)
			if !ok {
				return 0, false
			}
			result |= part >> (bit % from) << done
		}
		return result, true
	})
}

// constantReduction evaluates OpAny, OpAll and OpDot.
func constantReduction(f *Folder, inst *ir.Inst) *ir.Inst {
	if !allConstant(inst.Args()) {
		return nil
	}
	return f.constantOf(inst.Type, func(int) (uint64, bool) {
		a := inst.Arg(0)
		if inst.Op == spirv.OpDot {
			return f.dot(a, func(i int) (uint64, bool) { return laneBits(inst.Arg(1), i) })
		}
		trues := 0
		for i := range a.Type.Lanes() {
			bit, ok := laneBits(a, i)
			if !ok {
				return 0, false
			}
			trues += int(bit)
		}
		return truth(trues == a.Type.Lanes() || inst.Op == spirv.OpAny && trues > 0)
	})
}

// dot sums the products of a constant vector's lanes and other's, rounding at each step.
func (f *Folder) dot(vector *ir.Inst, other func(i int) (uint64, bool)) (sum uint64, ok bool) {
	width := vector.Type.Width()
	sum = 1 << (width - 1) // -0 adds nothing.
	for i := range vector.Type.Lanes() {
		a, aKnown := laneBits(vector, i)
		b, bKnown := other(i)
		product, exists := evalFloat(spirv.OpFMul, width, width, a, b)
		if sum, ok = evalFloat(spirv.OpFAdd, width, width, sum, product); !ok || !aKnown || !bKnown || !exists {
			return 0, false
		}
	}
	return sum, f.roundsEven
}

// constantMatrixProduct evaluates the product of a matrix and a vector, in either order.
func constantMatrixProduct(f *Folder, inst *ir.Inst) *ir.Inst {
	if !allConstant(inst.Args()) {
		return nil
	}
	return f.constantOf(inst.Type, func(lane int) (uint64, bool) {
		if inst.Op == spirv.OpVectorTimesMatrix {
			return f.dot(inst.Arg(0), func(i int) (uint64, bool) { return laneBits(f.m.Element(inst.Arg(1), uint32(lane)), i) })
		}
		return f.dot(inst.Arg(1), func(i int) (uint64, bool) { return laneBits(f.m.Element(inst.Arg(0), uint32(i)), lane) })
	})
}
