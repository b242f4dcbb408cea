// Package robust keeps a shader's accesses inside the objects that they index.
package robust

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// unbounded are the capabilities with which a module can reach memory whose size it cannot ask for.
var unbounded = []uint32{
	spirv.CapabilityVariablePointers, spirv.CapabilityVariablePointersStorageBuffer, spirv.CapabilityRuntimeDescriptorArray,
	spirv.CapabilityUntypedPointersKHR, spirv.CapabilityRawAccessChainsNV,
}

// ClampIndexes clamps each index of each access chain, read as signed, to the vector, matrix or
// array that it indexes. It fails on a module in which that would not bound every access.
func ClampIndexes(c *pass.Context) {
	m := c.M
	if !m.IsStructured() {
		c.Failf("cannot clamp indexes: the module is a kernel, not a shader")
	}
	if m.Addressing != spirv.AddressingModelLogical {
		c.Failf("cannot clamp indexes: the addressing model is %s, not Logical", spirv.KindAddressingModel.Enumerant(m.Addressing).Name)
	}
	for _, capability := range unbounded {
		if m.HasCapability(capability) {
			c.Failf("cannot clamp indexes: the module has the capability %s", spirv.KindCapability.Enumerant(capability).Name)
		}
	}
	for inst := range m.All() {
		if inst.Op.IsAccessChain() {
			clampChain(c, inst)
		}
	}
}

// clampChain goes from the left, since the way to a runtime array's length must be in range too.
func clampChain(c *pass.Context, chain *ir.Inst) {
	t := chain.Arg(0).Pointee()
	for i := 1; i < chain.NumArgs(); i++ {
		index := chain.Arg(i)
		member, inRange := index.IndexBelow(max(t.Members(), 1)) // Element 0 is the best that any array has.
		if !inRange && c.Change("clamp") {
			if t.Members() > 0 {
				chain.SetArg(i, clampToFixed(c.M, chain, index, t.Members()))
			} else {
				chain.SetArg(i, clampTo(c.M, chain, index, lengthOf(c, chain, i, t)))
			}
		}
		t = t.Member(member)
	}
}

func clampToFixed(m *ir.Module, at, index *ir.Inst, length int) *ir.Inst {
	t := index.Type
	last := min(uint64(length-1), ir.LowBits(t.Width()-1))
	switch bits, known := index.Bits(); {
	case last == 0 || known && ir.SignExtend(bits, t.Width()) < 0:
		return m.Constant(t, 0)
	case known:
		return m.Constant(t, last)
	}
	return clamp(m, at, index, m.Constant(t, last))
}

// clampTo clamps to a length that is not known until the shader runs. It may be 0, or too large for a signed number.
func clampTo(m *ir.Module, at, index, length *ir.Inst) *ir.Inst {
	t := m.UnsignedType(max(32, index.Type.Width(), length.Type.Width()))
	if index.Type.Width() < t.Width() {
		index = m.Emit(at, spirv.OpSConvert, t, index).UniformAs(index)
	}
	if length.Type.Width() < t.Width() {
		length = m.Emit(at, spirv.OpUConvert, t, length)
	}
	one, most := m.Constant(t, 1), m.Constant(t, math.MaxInt64>>(64-t.Width()))
	last := m.Emit(at, spirv.OpISub, t, m.EmitGLSL(at, spirv.GLSLUClamp, t, length, one, most), one)
	return clamp(m, at, index, last)
}

func clamp(m *ir.Module, at, index, last *ir.Inst) *ir.Inst {
	return m.EmitGLSL(at, spirv.GLSLSClamp, index.Type, index, m.Constant(index.Type, 0), last).UniformAs(index)
}

// lengthOf returns the length of t, which operand i of chain indexes.
func lengthOf(c *pass.Context, chain *ir.Inst, i int, t *ir.Inst) *ir.Inst {
	m := c.M
	switch t.Op {
	case spirv.OpTypeArray, spirv.OpTypeVectorIdEXT:
		return t.Arg(1)
	case spirv.OpTypeCooperativeMatrixKHR:
		return m.Emit(chain, spirv.OpCooperativeMatrixLengthKHR, m.UintType(), t)
	case spirv.OpTypeCooperativeMatrixNV:
		return m.Emit(chain, spirv.OpCooperativeMatrixLengthNV, m.UintType(), t)
	}
	// A runtime array is asked through its struct, which an earlier chain may have entered.
	base, path := chain.Arg(0), chain.Args()[1:i]
	for len(path) == 0 && (base.Op.IsAccessChain() || base.Op == spirv.OpCopyObject) {
		base, path = base.Arg(0), base.Args()[1:]
	}
	if len(path) == 0 || t.Op != spirv.OpTypeRuntimeArray {
		c.Failf("%scannot clamp an index into %s: the length of the array cannot be asked for", chain.Place(), base.Describe())
	}
	last := len(path) - 1
	if last > 0 {
		base = m.Emit(chain, spirv.OpAccessChain, nil, slices.Concat([]*ir.Inst{base}, path[:last])...).UniformAs(chain)
		base.Type = m.PointerType(chain.Type.Storage(), base.Indexed())
	}
	member, _ := path[last].Bits()
	length := m.Emit(chain, spirv.OpArrayLength, m.UintType(), base)
	m.SetLits(length, uint32(member))
	return length
}
