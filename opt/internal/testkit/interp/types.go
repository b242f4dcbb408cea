package interp

import "github.com/spvd/spvd/opt/internal/spirv"

// typ is a type together with its layout in memory.
type typ struct {
	index   int // In machine.types.
	op      spirv.Op
	scalars int  // In a value.
	size    int  // In bytes.
	width   int  // In bits, of a scalar or of the scalars of a vector or matrix.
	float   bool // Likewise.

	element        *typ // Or what a pointer points to.
	length, stride int
	members        []member
}

type member struct {
	typ    *typ
	first  int // Among the struct's scalars.
	offset int // In bytes.
}

func (m *machine) newType(t typ) *typ {
	t.index = len(m.types)
	m.types = append(m.types, &t)
	return &t
}

func (m *machine) sequence(op spirv.Op, element *typ, length, stride int) *typ {
	return m.newType(typ{
		op: op, element: element, length: length, stride: stride,
		scalars: length * element.scalars, size: length * stride, width: element.width, float: element.float,
	})
}

func (m *machine) declareType(in instruction) *typ {
	switch in.op {
	case spirv.OpTypeVoid, spirv.OpTypeFunction:
		return m.newType(typ{op: in.op})
	case spirv.OpTypeBool:
		return m.newType(typ{op: in.op, scalars: 1, size: 1, width: 1})
	case spirv.OpTypeInt, spirv.OpTypeFloat:
		width := int(in.args[0])
		return m.newType(typ{op: in.op, scalars: 1, size: width / 8, width: width, float: in.op == spirv.OpTypeFloat})
	case spirv.OpTypePointer:
		return m.newType(typ{op: in.op, scalars: 1, size: 8, width: 64, element: m.typeOf(in.args[1])})
	case spirv.OpTypeVector, spirv.OpTypeMatrix:
		element := m.typeOf(in.args[0])
		return m.sequence(in.op, element, int(in.args[1]), element.size)
	case spirv.OpTypeArray, spirv.OpTypeRuntimeArray:
		element, length := m.typeOf(in.args[0]), 0
		if in.op == spirv.OpTypeArray {
			length = int(m.known(in.args[1]))
		}
		stride := m.layout(decorated{in.result, whole, spirv.DecorationArrayStride}, element.size)
		for _, kind := range []uint32{spirv.DecorationBlock, spirv.DecorationBufferBlock} {
			if _, ok := m.decorations[decorated{in.args[0], whole, kind}]; ok {
				stride = DescriptorStride
			}
		}
		return m.sequence(in.op, element, length, stride)
	case spirv.OpTypeStruct:
		return m.declareStruct(in)
	}
	fail(ErrUnsupported, "this type")
	return nil
}

func (m *machine) layout(key decorated, packed int) int {
	if bytes, ok := m.decorations[key]; ok {
		return int(bytes)
	}
	return packed
}

func (m *machine) declareStruct(in instruction) *typ {
	t := typ{op: in.op}
	for i, id := range in.args {
		part := m.typeOf(id)
		if stride, ok := m.decorations[decorated{in.result, i, spirv.DecorationMatrixStride}]; ok {
			_, rowMajor := m.decorations[decorated{in.result, i, spirv.DecorationRowMajor}]
			part = m.withMatrixLayout(part, int(stride), rowMajor)
		}
		offset := m.layout(decorated{in.result, i, spirv.DecorationOffset}, t.size)
		t.members = append(t.members, member{part, t.scalars, offset})
		t.scalars += part.scalars
		t.size = max(t.size, offset+part.size)
	}
	return m.newType(t)
}

// withMatrixLayout returns a twin of t, which is a matrix or an array of them. The
// layout of a matrix belongs to the member that holds it and not to its type.
func (m *machine) withMatrixLayout(t *typ, stride int, rowMajor bool) *typ {
	switch {
	case t.op != spirv.OpTypeMatrix:
		return m.sequence(t.op, m.withMatrixLayout(t.element, stride, rowMajor), t.length, t.stride)
	case rowMajor:
		column := m.sequence(spirv.OpTypeVector, t.element.element, t.element.length, stride)
		matrix := m.sequence(t.op, column, t.length, t.width/8)
		matrix.size = column.size
		return matrix
	}
	return m.sequence(t.op, t.element, t.length, stride)
}

// parts returns the number of members or elements.
func (t *typ) parts() int { return max(t.length, len(t.members)) }

// part returns member or element i. Only its buffer bounds a runtime array.
func (t *typ) part(i int64) member {
	if i < 0 || i >= int64(t.parts()) && (t.op != spirv.OpTypeRuntimeArray || i*int64(t.stride) >= 1<<31) {
		fail(ErrUndefinedBehaviour, "index %d is out of range", i)
	}
	if t.op == spirv.OpTypeStruct {
		return t.members[i]
	}
	return member{t.element, int(i) * t.element.scalars, int(i) * t.stride}
}
