package testmod

import "github.com/spvd/spvd/opt/internal/spirv"

// Kind is a family of types. Its value is the opcode that declares them.
type Kind spirv.Op

// The kinds of type.
const (
	Void    = Kind(spirv.OpTypeVoid)
	Bool    = Kind(spirv.OpTypeBool)
	Int     = Kind(spirv.OpTypeInt)
	Float   = Kind(spirv.OpTypeFloat)
	Vector  = Kind(spirv.OpTypeVector)
	Matrix  = Kind(spirv.OpTypeMatrix)
	Array   = Kind(spirv.OpTypeArray)
	Struct  = Kind(spirv.OpTypeStruct)
	Pointer = Kind(spirv.OpTypePointer)
)

// Type is a declared type. Two types are the same if their pointers are.
type Type struct {
	typeKey
	ID      uint32
	Members []*Type

	// These are set where the type has an explicit layout.
	Offsets      []int
	Stride, Size int
}

type typeKey struct {
	Kind    Kind
	Width   int
	Signed  bool
	Element *Type // Or what a pointer points to.
	Length  int
	Class   uint32
}

// Scalar returns the type of a vector's lanes, and any other type as it is.
func (t *Type) Scalar() *Type {
	if t.Kind == Vector {
		return t.Element
	}
	return t
}

// Lanes returns the length of a vector, and 1 for any other type.
func (t *Type) Lanes() int {
	if t.Kind == Vector {
		return t.Length
	}
	return 1
}

// Parts returns the number of members or elements.
func (t *Type) Parts() int { return max(t.Length, len(t.Members)) }

// At returns the type of the part that path leads to.
func (t *Type) At(path ...uint32) *Type {
	for _, i := range path {
		if t.Kind == Struct {
			t = t.Members[i]
		} else {
			t = t.Element
		}
	}
	return t
}

// Literal returns the words that spell a number of type t.
func (t *Type) Literal(bits uint64) []uint32 {
	unused := 64 - t.Width
	switch {
	case t.Width == 64:
		return []uint32{uint32(bits), uint32(bits >> 32)}
	case t.Signed:
		return []uint32{uint32(int64(bits<<unused) >> unused)}
	}
	return []uint32{uint32(bits << unused >> unused)}
}

func (m *Module) declare(key typeKey, words ...uint32) *Type {
	t := &Type{typeKey: key, ID: m.NewID()}
	m.globals = encode(m.globals, spirv.Op(key.Kind), append([]uint32{t.ID}, words...)...)
	return t
}

var widthCapabilities = map[[2]int]uint32{
	{int(Int), 8}: spirv.CapabilityInt8, {int(Int), 16}: spirv.CapabilityInt16, {int(Int), 64}: spirv.CapabilityInt64,
	{int(Float), 16}: spirv.CapabilityFloat16, {int(Float), 64}: spirv.CapabilityFloat64,
}

func (m *Module) intern(key typeKey, words ...uint32) *Type {
	t := m.types[key]
	if t == nil {
		if capability, ok := widthCapabilities[[2]int{int(key.Kind), key.Width}]; ok {
			m.Capability(capability)
		}
		t = m.declare(key, words...)
		m.types[key] = t
	}
	return t
}

// Void returns the type of no value.
func (m *Module) Void() *Type { return m.intern(typeKey{Kind: Void}) }

// Bool returns the boolean type.
func (m *Module) Bool() *Type { return m.intern(typeKey{Kind: Bool, Width: 1}) }

// Int returns an integer type.
func (m *Module) Int(width int, signed bool) *Type {
	var signedness uint32
	if signed {
		signedness = 1
	}
	return m.intern(typeKey{Kind: Int, Width: width, Signed: signed}, uint32(width), signedness)
}

// Float returns a float type.
func (m *Module) Float(width int) *Type {
	return m.intern(typeKey{Kind: Float, Width: width}, uint32(width))
}

// Vector returns a vector type, or scalar itself for one lane.
func (m *Module) Vector(scalar *Type, lanes int) *Type {
	if lanes == 1 {
		return scalar
	}
	return m.intern(typeKey{Kind: Vector, Element: scalar, Length: lanes}, scalar.ID, uint32(lanes))
}

// Matrix returns a matrix type.
func (m *Module) Matrix(column *Type, columns int) *Type {
	return m.intern(typeKey{Kind: Matrix, Element: column, Length: columns}, column.ID, uint32(columns))
}

// Array returns an array type with no layout.
func (m *Module) Array(element *Type, length int) *Type {
	return m.intern(typeKey{Kind: Array, Element: element, Length: length}, element.ID, m.Uint(length).ID)
}

// SizedArray declares an array type whose length is a specialization constant.
func (m *Module) SizedArray(element *Type, length Value) *Type {
	return m.declare(typeKey{Kind: Array, Element: element}, element.ID, length.ID)
}

// Pointer returns a pointer type.
func (m *Module) Pointer(class uint32, to *Type) *Type {
	return m.intern(typeKey{Kind: Pointer, Element: to, Class: class}, class, to.ID)
}

// Struct declares a new struct type with no layout.
func (m *Module) Struct(members ...*Type) *Type {
	ids := make([]uint32, len(members))
	for i, member := range members {
		ids[i] = member.ID
	}
	t := m.declare(typeKey{Kind: Struct}, ids...)
	t.Members = members
	return t
}

// Slot is the alignment of every composite in an explicit layout, and the stride of
// a matrix. It suits all of Vulkan's layout rules and the widest vector.
const Slot = 32

func roundUp(n, to int) int { return (n + to - 1) / to * to }

func (t *Type) size() int {
	switch t.Kind {
	case Int, Float, Vector:
		return t.Lanes() * t.Scalar().Width / 8
	case Matrix:
		return 4 * Slot
	}
	return t.Size
}

// WithLayout declares a twin of an array or struct type that a buffer can hold.
// Other types need no twin. Matrices in odd members are row-major.
func (m *Module) WithLayout(t *Type) *Type {
	switch t.Kind {
	case Array:
		element := m.WithLayout(t.Element)
		twin := m.declare(typeKey{Kind: Array, Element: element, Length: t.Length}, element.ID, m.Uint(t.Length).ID)
		twin.Stride = roundUp(element.size(), Slot)
		twin.Size = twin.Stride * t.Length
		m.Decorate(twin.ID, spirv.DecorationArrayStride, uint32(twin.Stride))
		return twin
	case Struct:
		members := make([]*Type, len(t.Members))
		for i, member := range t.Members {
			members[i] = m.WithLayout(member)
		}
		return m.layOut(m.Struct(members...))
	}
	return t
}

func (m *Module) layOut(t *Type) *Type {
	for i, member := range t.Members {
		alignment := Slot
		if member.Parts() == 0 {
			alignment = member.size()
		}
		offset := roundUp(t.Size, alignment)
		t.Offsets, t.Size = append(t.Offsets, offset), offset+member.size()
		m.DecorateMember(t.ID, uint32(i), spirv.DecorationOffset, uint32(offset))
		for member.Kind == Array {
			member = member.Element
		}
		if member.Kind == Matrix {
			m.DecorateMember(t.ID, uint32(i), spirv.DecorationMatrixStride, Slot)
			m.DecorateMember(t.ID, uint32(i), [...]uint32{spirv.DecorationColMajor, spirv.DecorationRowMajor}[i%2])
		}
	}
	t.Size = roundUp(t.Size, Slot)
	return t
}

// Block declares a struct with a layout and the decoration Block or BufferBlock.
// Its members must have come from WithLayout.
func (m *Module) Block(decoration uint32, members ...*Type) *Type {
	t := m.layOut(m.Struct(members...))
	m.Decorate(t.ID, decoration)
	return t
}
