package ir

import "github.com/spvd/spvd/opt/internal/spirv"

// PointsIntoFunction tells whether the value is a pointer to a local variable, or into one.
func (inst *Inst) PointsIntoFunction() bool {
	return inst.Type != nil && inst.Type.Op == spirv.OpTypePointer && inst.Type.Storage() == spirv.StorageClassFunction
}

// IsResourceStorage tells whether the variables of a storage class are bound through descriptors.
func IsResourceStorage(storage uint32) bool {
	return storage == spirv.StorageClassUniformConstant || storage == spirv.StorageClassUniform || storage == spirv.StorageClassStorageBuffer
}

// HasPromotableIndexes tells whether each index of an access chain is a constant in range, or picks a vector's lane.
func (inst *Inst) HasPromotableIndexes() bool {
	t := inst.Arg(0).Pointee()
	for _, index := range inst.Args()[1:] {
		i, ok := index.IndexBelow(t.Members())
		if !ok && (!t.IsVector() || index.IsConstant()) {
			return false
		}
		t = t.Member(i)
	}
	return true
}

// HasRawPointers tells whether pointers of every storage class are addresses, as in OpenCL.
func (m *Module) HasRawPointers() bool {
	return m.Addressing == spirv.AddressingModelPhysical32 || m.Addressing == spirv.AddressingModelPhysical64
}

// MayMerge tells whether a phi may have this type.
func (m *Module) MayMerge(t *Inst) bool {
	if t.Op != spirv.OpTypePointer || !t.Has(Opaque) {
		return !t.Has(Opaque | Narrow)
	}
	anywhere := m.HasCapability(spirv.CapabilityVariablePointers)
	switch t.Storage() {
	case spirv.StorageClassStorageBuffer:
		return anywhere || m.HasCapability(spirv.CapabilityVariablePointersStorageBuffer)
	case spirv.StorageClassWorkgroup:
		return anywhere || m.HasRawPointers()
	}
	return m.HasRawPointers()
}

// MemberPointer returns a pointer to member i of what pointer points at, made before at.
func (m *Module) MemberPointer(at, pointer *Inst, i uint32) *Inst {
	t := m.PointerType(pointer.Type.Storage(), pointer.Pointee().Member(i))
	return m.Emit(at, spirv.OpAccessChain, t, pointer, m.Uint(i)).UniformAs(pointer)
}

// AsUint returns an index as an unsigned 32-bit integer, made before at.
func (m *Module) AsUint(at, index *Inst) *Inst {
	if bits, ok := index.Bits(); ok {
		return m.Uint(uint32(bits))
	}
	op := spirv.OpBitcast
	if index.Type == m.UintType() {
		return index
	} else if index.Type.Width() != 32 {
		op = spirv.OpSConvert
	}
	return m.Emit(at, op, m.UintType(), index).UniformAs(index)
}

// UniformAs marks inst NonUniform if any of the models is, and returns it.
func (inst *Inst) UniformAs(models ...*Inst) *Inst {
	for _, model := range models {
		inst.Flags |= model.Flags & NonUniform
	}
	return inst
}
