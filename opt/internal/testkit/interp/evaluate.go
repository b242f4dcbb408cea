package interp

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// evaluate executes an instruction that is a function of its operands alone.
func (m *machine) evaluate(in instruction) {
	args, result := in.args, m.value(in.result)
	switch in.op {
	case spirv.OpCopyObject, spirv.OpCopyLogical:
		assign(result, m.value(args[0]))
	case spirv.OpCompositeConstruct:
		for _, id := range args {
			part := m.value(id)
			result = result[copy(result[:len(part)], part):]
		}
		if len(result) > 0 {
			panic("too few constituents")
		}
	case spirv.OpCompositeExtract:
		assign(result, m.within(args[0], args[1:]))
	case spirv.OpCompositeInsert:
		assign(result, m.value(args[1]))
		assign(m.within(in.result, args[2:]), m.value(args[0]))
	case spirv.OpVectorExtractDynamic:
		result[0] = m.value(args[0])[m.typeOf(args[0]).part(m.index(args[1])).first]
	case spirv.OpVectorInsertDynamic:
		assign(result, m.value(args[0]))
		result[m.typeOf(args[0]).part(m.index(args[2])).first] = m.value(args[1])[0]
	case spirv.OpVectorShuffle:
		both := slices.Concat(m.value(args[0]), m.value(args[1]))
		for i, from := range args[2:] {
			if result[i] = unset; from != spirv.UndefinedLane {
				result[i] = both[from]
			}
		}
	case spirv.OpSelect:
		for i := range result {
			if result[i] = m.lane(args[0], i); !result[i].undefined {
				result[i] = m.value(args[2-result[i].bits])[i]
			}
		}
	case spirv.OpAny, spirv.OpAll:
		result[0] = decide(in.op == spirv.OpAny, m.value(args[0])...)
	case spirv.OpLogicalOr, spirv.OpLogicalAnd:
		for i := range result {
			result[i] = decide(in.op == spirv.OpLogicalOr, m.value(args[0])[i], m.value(args[1])[i])
		}
	case spirv.OpBitcast, glsl + spirv.GLSLPackDouble2x32, glsl + spirv.GLSLUnpackDouble2x32:
		bitcast(result, m.typeOf(in.result).width, m.value(args[0]), m.typeOf(args[0]))
	case spirv.OpIAddCarry, spirv.OpISubBorrow, spirv.OpUMulExtended, spirv.OpSMulExtended:
		lanes := len(result) / 2
		for i := range lanes {
			result[i], result[lanes+i] = extended(in.op, m.lane(args[0], i), m.lane(args[1], i), m.typeOf(args[0]).width)
		}
	default:
		if !m.evaluateFloats(in) {
			m.evaluateLanes(in)
		}
	}
}

// within returns the part of a value that literal indexes lead to.
func (m *machine) within(id uint32, indexes []uint32) []scalar {
	t, value := m.typeOf(id), m.value(id)
	for _, i := range indexes {
		part := t.part(int64(i))
		t, value = part.typ, value[part.first:][:part.typ.scalars]
	}
	return value
}

// lane returns one lane of an operand. A scalar stands for all lanes.
func (m *machine) lane(id uint32, i int) scalar {
	value := m.value(id)
	if len(value) == 1 {
		return value[0]
	}
	return value[i]
}

// operands are the bits of one lane of each operand.
type operands [4]uint64

// evaluateLanes executes an instruction that treats each lane by itself.
func (m *machine) evaluateLanes(in instruction) {
	result, to, from := m.value(in.result), m.typeOf(in.result), m.typeOf(in.args[0])
	for i := range result {
		var x operands
		defined := true
		for j, id := range in.args {
			s := m.lane(id, i)
			x[j], defined = s.bits, defined && !s.undefined
		}
		if in.op == glsl+spirv.GLSLLdexp {
			x[1] = uint64(signed(x[1], m.typeOf(in.args[1]).width))
		}
		switch {
		case isDivision(in.op) && !divisible(in.op, m.lane(in.args[0], i), m.lane(in.args[1], i), from.width):
			if !m.input.TolerateDivision {
				fail(ErrUndefinedBehaviour, "division by zero, by an undefined value, or with overflow")
			}
			result[i] = undefined
		case !defined:
			result[i] = undefined
		case from.float:
			result[i] = floatOperation(in.op, x, from.width, to.width)
		default:
			result[i] = integerOperation(in.op, x, from.width, to.width)
		}
	}
}

// decide is "or" if decisive is true, and "and" otherwise. One decisive operand
// settles the result, whatever the undefined ones are.
func decide(decisive bool, conditions ...scalar) scalar {
	result := boolean(!decisive)
	for _, c := range conditions {
		if !c.undefined && c.bits == boolean(decisive).bits {
			return boolean(decisive)
		}
		if c.undefined {
			result = undefined
		}
	}
	return result
}

// bitcast cuts the bits of value into lanes of the given width, lowest bits first.
func bitcast(result []scalar, width int, value []scalar, from *typ) {
	clear(result)
	piece := min(width, from.width)
	for at := 0; at < len(result)*width; at += piece {
		source, target := value[at/from.width], &result[at/width]
		target.bits |= source.bits >> (at % from.width) & mask(piece) << (at % width)
		if source.undefined || from.float && math.IsNaN(FloatValue(source.bits, from.width)) {
			target.undefined = true
		}
	}
}
