package ir

import "github.com/spvd/spvd/opt/internal/spirv"

// BoolType returns the boolean type.
func (m *Module) BoolType() *Inst { return m.intern(spirv.OpTypeBool, nil, nil) }

// UintType returns the unsigned 32-bit integer type.
func (m *Module) UintType() *Inst { return m.UnsignedType(32) }

// UnsignedType returns the unsigned integer type of a width.
func (m *Module) UnsignedType(width uint) *Inst {
	return m.intern(spirv.OpTypeInt, nil, nil, uint32(width), 0)
}

// VectorType returns the vector of n elements, or for one element its own type.
func (m *Module) VectorType(element *Inst, n int) *Inst {
	if n == 1 {
		return element
	}
	return m.intern(spirv.OpTypeVector, nil, []*Inst{element}, uint32(n))
}

// MatrixType returns the matrix of n columns.
func (m *Module) MatrixType(column *Inst, n int) *Inst {
	return m.intern(spirv.OpTypeMatrix, nil, []*Inst{column}, uint32(n))
}

// PointerType returns the type of a pointer to pointee in the storage class.
func (m *Module) PointerType(storage uint32, pointee *Inst) *Inst {
	t := m.intern(spirv.OpTypePointer, nil, []*Inst{pointee}, storage)
	t.Layout = 1
	return t
}

// FunctionType returns the type of a function with the given result and parameters, in that order.
func (m *Module) FunctionType(signature ...*Inst) *Inst {
	return m.intern(spirv.OpTypeFunction, nil, signature)
}

// IsPointer tells whether the type is a typed or untyped pointer.
func (inst *Inst) IsPointer() bool {
	return inst.Op == spirv.OpTypePointer || inst.Op == spirv.OpTypeUntypedPointerKHR
}

// Storage returns the storage class of a pointer type or a variable.
func (inst *Inst) Storage() uint32 { return inst.Lits()[0] }

// Pointee returns the type that the value points at, or nil if it is no typed pointer.
func (inst *Inst) Pointee() *Inst {
	if inst.Type == nil || inst.Type.Op != spirv.OpTypePointer {
		return nil
	}
	return inst.Type.Arg(0)
}

// IsVector tells whether the type is a vector of 2 to MaxLanes lanes.
func (inst *Inst) IsVector() bool {
	return inst.Op == spirv.OpTypeVector && *inst.lits-2 <= MaxLanes-2
}

// IsLongVector tells whether the type is any other vector, such as SPV_EXT_long_vector allows. Passes handle those only whole.
func (inst *Inst) IsLongVector() bool {
	return inst.Op == spirv.OpTypeVectorIdEXT || inst.Op == spirv.OpTypeVector && !inst.IsVector()
}

// IsAggregate tells whether the type is a struct or a sized array.
func (inst *Inst) IsAggregate() bool {
	return inst.Op == spirv.OpTypeStruct || inst.Op == spirv.OpTypeArray
}

// IsScalar tells whether the type is a boolean, an integer or an IEEE float.
func (inst *Inst) IsScalar() bool {
	return inst.Op == spirv.OpTypeBool || inst.Op == spirv.OpTypeInt || inst.Op == spirv.OpTypeFloat && len(inst.Lits()) == 1
}

// IsSigned tells whether the type is a signed integer.
func (inst *Inst) IsSigned() bool { return inst.Op == spirv.OpTypeInt && inst.Lits()[1] != 0 }

// Scalar returns the element of a vector type, and any other type itself.
func (inst *Inst) Scalar() *Inst {
	if inst.IsVector() {
		return inst.Arg(0)
	}
	return inst
}

// Lanes returns the length of a vector type, and 1 for any other type.
func (inst *Inst) Lanes() int {
	if inst.IsVector() {
		return int(*inst.lits)
	}
	return 1
}

// Width returns the bits in one lane of a scalar or vector type; for booleans, 1.
func (inst *Inst) Width() uint {
	if s := inst.Scalar(); s.Op == spirv.OpTypeInt || s.Op == spirv.OpTypeFloat {
		return uint(s.Lits()[0])
	}
	return 1
}

// Members returns the number of members of a composite type. It is 0 for other
// types, for long vectors, and for arrays whose length is not fixed or does not fit 31 bits.
func (inst *Inst) Members() int {
	switch inst.Op {
	case spirv.OpTypeVector, spirv.OpTypeMatrix:
		if !inst.IsLongVector() {
			return int(inst.Lits()[0])
		}
	case spirv.OpTypeStruct:
		return inst.NumArgs()
	case spirv.OpTypeArray:
		if n, ok := inst.Arg(1).Bits(); ok && n < 1<<31 {
			return int(n)
		}
	}
	return 0
}

// Member returns the type of member i of a composite type, or nil if it has none.
// Only for a struct is i checked.
func (inst *Inst) Member(i uint32) *Inst {
	switch inst.Op {
	case spirv.OpTypeStruct:
		if i < uint32(inst.NumArgs()) {
			return inst.Arg(int(i))
		}
	case spirv.OpTypeVector, spirv.OpTypeMatrix, spirv.OpTypeArray, spirv.OpTypeRuntimeArray, spirv.OpTypeVectorIdEXT,
		spirv.OpTypeCooperativeMatrixKHR, spirv.OpTypeCooperativeMatrixNV, spirv.OpTypeNodePayloadArrayAMDX:
		return inst.Arg(0)
	}
	return nil
}

// MemberAt returns the type at the end of a path of members, or nil.
func (inst *Inst) MemberAt(path []uint32) *Inst {
	t := inst
	for _, i := range path {
		if t = t.Member(i); t == nil {
			break
		}
	}
	return t
}

// Innermost returns the element of an array of arrays, and any other type itself.
func (inst *Inst) Innermost() *Inst {
	t := inst
	for t.Op == spirv.OpTypeArray || t.Op == spirv.OpTypeRuntimeArray {
		t = t.Arg(0)
	}
	return t
}

// deriveTraits sets the flags that a type takes from its form and its members.
func (m *Module) deriveTraits(t *Inst) {
	switch t.Op {
	case spirv.OpTypeBool, spirv.OpTypeVoid, spirv.OpTypeFunction:
	case spirv.OpTypeInt, spirv.OpTypeFloat:
		if !m.computesWith(t) {
			t.Flags |= Narrow
		}
	case spirv.OpTypePointer, spirv.OpTypeUntypedPointerKHR:
		if t.Storage() != spirv.StorageClassPhysicalStorageBuffer {
			t.Flags |= Opaque
		} else {
			t.Flags |= Addresses
		}
	case spirv.OpTypeVector, spirv.OpTypeMatrix, spirv.OpTypeArray, spirv.OpTypeStruct, spirv.OpTypeRuntimeArray,
		spirv.OpTypeCooperativeMatrixKHR, spirv.OpTypeCooperativeMatrixNV, spirv.OpTypeVectorIdEXT:
		for _, member := range t.storedArgs() {
			t.Flags |= member.Flags & (Opaque | Narrow | Addresses | Volatile | Coherent)
			if member.Has(declaredAhead) {
				t.Flags |= Addresses
			}
		}
		if t.Op == spirv.OpTypeRuntimeArray {
			t.Flags |= Opaque
		}
	default:
		t.Flags |= Opaque
	}
}

// computesWith tells whether the module's capabilities allow arithmetic and constants of a number type.
func (m *Module) computesWith(t *Inst) bool {
	switch width := t.Lits()[0]; {
	case width >= 32 || len(t.Lits()) > 1 && t.Op == spirv.OpTypeFloat:
		return true
	case t.Op == spirv.OpTypeFloat:
		return m.HasCapability(spirv.CapabilityFloat16)
	case width == 16:
		return m.HasCapability(spirv.CapabilityInt16)
	}
	return m.HasCapability(spirv.CapabilityInt8)
}
