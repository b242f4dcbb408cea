package ir

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// IsConstant tells whether inst is a constant that specialization cannot change.
func (inst *Inst) IsConstant() bool {
	switch inst.Op {
	case spirv.OpConstantTrue, spirv.OpConstantFalse, spirv.OpConstant, spirv.OpConstantComposite, spirv.OpConstantNull:
		return true
	}
	return false
}

// Bits returns the value of a scalar constant, with zeros above its width.
func (inst *Inst) Bits() (bits uint64, ok bool) {
	switch inst.Op {
	case spirv.OpConstantTrue:
		return 1, true
	case spirv.OpConstantFalse:
		return 0, true
	case spirv.OpConstantNull:
		return 0, inst.Type.IsScalar()
	case spirv.OpConstant:
		bits = uint64(inst.Lits()[0])
		if len(inst.Lits()) > 1 {
			bits |= uint64(inst.Lits()[1]) << 32
		}
		width := inst.Type.Lits()[0]
		return bits & LowBits(uint(width)), width <= 64 && inst.Type.IsScalar()
	}
	return 0, false
}

// IndexBelow returns the value of a constant index, if it is in the range [0, limit).
func (inst *Inst) IndexBelow(limit int) (index uint32, ok bool) {
	if inst.Op == spirv.OpConstant && inst.numLits == 1 && *inst.lits <= math.MaxInt8 { // It is that in every type.
		return *inst.lits, int(*inst.lits) < limit
	}
	bits, ok := inst.Bits()
	// An index is signed, whatever its type says.
	return uint32(bits), ok && bits < uint64(limit) && SignExtend(bits, inst.Type.Width()) >= 0
}

// LowBits returns a mask of the lowest width bits.
func LowBits(width uint) uint64 { return 1<<width - 1 }

// SignExtend reads the lowest width bits as a signed number.
func SignExtend(bits uint64, width uint) int64 { return int64(bits<<(64-width)) >> (64 - width) }

// Constant returns the constant of a scalar type with the low bits of bits.
// For a vector type, every lane has that value.
func (m *Module) Constant(typ *Inst, bits uint64) *Inst {
	if typ.IsVector() {
		var buffer [4]*Inst
		lanes, lane := buffer[:0], m.Constant(typ.Scalar(), bits)
		for range typ.Lanes() {
			lanes = append(lanes, lane)
		}
		return m.Composite(typ, lanes)
	}
	width := typ.Width()
	bits &= LowBits(width)
	switch {
	case typ.Op == spirv.OpTypeBool && bits != 0:
		return m.intern(spirv.OpConstantTrue, typ, nil)
	case typ.Op == spirv.OpTypeBool:
		return m.intern(spirv.OpConstantFalse, typ, nil)
	case width > 32:
		return m.intern(spirv.OpConstant, typ, nil, uint32(bits), uint32(bits>>32))
	case typ.IsSigned():
		bits = uint64(SignExtend(bits, width))
	}
	return m.intern(spirv.OpConstant, typ, nil, uint32(bits))
}

// Uint returns an unsigned 32-bit constant.
func (m *Module) Uint(value uint32) *Inst { return m.Constant(m.UintType(), uint64(value)) }

// Bool returns a boolean constant.
func (m *Module) Bool(value bool) *Inst {
	if value {
		return m.Constant(m.BoolType(), 1)
	}
	return m.Constant(m.BoolType(), 0)
}

// Composite returns the constant with exactly these members, of which some may be undefined.
func (m *Module) Composite(typ *Inst, members []*Inst) *Inst {
	if len(members) > 0 && !slices.ContainsFunc(members, func(member *Inst) bool { return member.Op != spirv.OpUndef }) {
		return m.Undef(typ)
	}
	return m.intern(spirv.OpConstantComposite, typ, members)
}

// Null returns the zero of a type.
func (m *Module) Null(typ *Inst) *Inst {
	if typ.IsScalar() {
		return m.Constant(typ, 0)
	}
	return m.intern(spirv.OpConstantNull, typ, nil)
}

// Zero returns what an unset value of a type reads as. Handles and physical pointers have no zero, and stay undefined.
func (m *Module) Zero(typ *Inst) *Inst {
	zeroOrUndef := func(t *Inst) *Inst {
		if t.Has(Opaque|Narrow|Addresses) || t.Op == spirv.OpTypeVoid {
			return m.Undef(t)
		}
		return m.Null(t)
	}
	if typ.Op != spirv.OpTypeStruct || !typ.Has(Addresses) || typ.Has(Opaque|Narrow) {
		return zeroOrUndef(typ)
	}
	members := make([]*Inst, typ.NumArgs())
	for i, member := range typ.Args() {
		members[i] = zeroOrUndef(member)
	}
	return m.Composite(typ, members)
}

// Undef returns the module's one undefined value of a type.
func (m *Module) Undef(typ *Inst) *Inst { return m.intern(spirv.OpUndef, typ, nil) }

// Placeholder returns a value that stands where the program leaves one undefined.
func (m *Module) Placeholder(typ *Inst) *Inst {
	if typ.IsPointer() && typ.Has(Opaque) {
		return m.Null(typ) // A logical pointer may be null, but not undefined.
	}
	return m.Undef(typ)
}

// Element returns member i of a constant or undefined composite, or nil if value is neither.
func (m *Module) Element(value *Inst, i uint32) *Inst {
	switch value.Op {
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		if value.Type.Members() == value.NumArgs() && int(i) < value.NumArgs() {
			return value.Arg(int(i))
		}
	case spirv.OpConstantCompositeReplicateEXT:
		return value.Arg(0)
	case spirv.OpConstantNull:
		if member := value.Type.Member(i); member != nil && !member.Has(Narrow) && !member.IsPointer() {
			return m.Null(member)
		}
	case spirv.OpUndef:
		if member := value.Type.Member(i); member != nil && !member.Has(Narrow|Opaque) {
			return m.Undef(member)
		}
	}
	return nil
}
