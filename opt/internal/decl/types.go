package decl

import (
	"fmt"
	"strings"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Type is a declared type. Its parts were declared before it, so only pointers can make a cycle.
type Type struct {
	Op      spirv.Op
	Name    string    // From OpName.
	Element *Type     // Of a vector, matrix, array, pointer, image or sampled image.
	Length  *Constant // Of an array; nil for a runtime array.
	Members []Member
	Decorations

	operands []uint32 // After the result.
	size     uint64   // Unless it is a matrix, whose stride is its member's.
}

// Member is one member of a struct.
type Member struct {
	Name string
	Type *Type
	Decorations
}

// unknownType stands for one that an unknown instruction declares.
var unknownType = &Type{}

func isType(info *spirv.Instruction) bool { return strings.HasPrefix(info.Name, "OpType") }

func (m *Module) typeAt(id uint32) *Type {
	if t := m.types[id]; t != nil {
		return t
	}
	return unknownType
}

func (m *Module) declareType(op spirv.Op, w []uint32) error {
	t := Type{Op: op, Name: m.names[whole(w[0])], Decorations: m.decorations[whole(w[0])], operands: w[1:]}
	switch op {
	case spirv.OpTypeInt, spirv.OpTypeFloat:
		t.size = uint64(w[1] / 8)
	case spirv.OpTypeVector:
		t.Element = m.typeAt(w[1])
		t.size = uint64(w[2]) * t.Element.size
	case spirv.OpTypeMatrix, spirv.OpTypeRuntimeArray, spirv.OpTypeImage, spirv.OpTypeSampledImage:
		t.Element = m.typeAt(w[1])
	case spirv.OpTypeArray:
		t.Element, t.Length = m.typeAt(w[1]), m.constantAt(w[2])
		t.size = t.Length.Bits * uint64(t.Value(spirv.DecorationArrayStride))
	case spirv.OpTypePointer:
		t.Element = m.typeAt(w[2])
	case spirv.OpTypeStruct:
		t.Members, t.size = m.members(w[0], w[1:])
	}
	switch earlier := m.types[w[0]]; {
	case earlier == nil:
		m.types[w[0]] = &t
	case earlier.operands == nil && (op == spirv.OpTypePointer || op == spirv.OpTypeUntypedPointerKHR):
		*earlier = t // It was a forward pointer.
	default:
		return fmt.Errorf("%%%d is defined twice", w[0])
	}
	return nil
}

func (m *Module) members(id uint32, types []uint32) (members []Member, size uint64) {
	members = make([]Member, len(types))
	for i, typ := range types {
		at := target{id, int64(i)}
		members[i] = Member{m.names[at], m.typeAt(typ), m.decorations[at]}
		size = max(size, uint64(members[i].Value(spirv.DecorationOffset))+members[i].Size())
	}
	return members, size
}

// Size returns the bytes up to the end of a type's last part. A runtime array counts as empty.
func (t *Type) Size() uint64 {
	if t.Op == spirv.OpTypePointer || t.Op == spirv.OpTypeUntypedPointerKHR {
		return 8
	}
	return t.size
}

// Size returns the bytes that a member takes.
func (m *Member) Size() uint64 {
	if m.Type.Op != spirv.OpTypeMatrix {
		return m.Type.Size()
	}
	vectors := m.Type.count()
	if m.Has(spirv.DecorationRowMajor) {
		vectors = m.Type.Element.count()
	}
	return uint64(vectors) * uint64(m.Value(spirv.DecorationMatrixStride))
}

// IsArray tells whether t is an array, with a length or without.
func (t *Type) IsArray() bool { return t.Op == spirv.OpTypeArray || t.Op == spirv.OpTypeRuntimeArray }

// count returns the components of a vector or the columns of a matrix.
func (t *Type) count() uint32 {
	if t.Op != spirv.OpTypeVector && t.Op != spirv.OpTypeMatrix {
		return 1
	}
	return t.operands[1]
}

// Image is what an image type says of itself.
type Image struct {
	Dim, Format                           uint32
	Depth, Arrayed, Multisampled, Storage bool
}

// Image describes an image or sampled image type.
func (t *Type) Image() (image Image, ok bool) {
	if t.Op == spirv.OpTypeSampledImage {
		t = t.Element
	}
	if t.Op != spirv.OpTypeImage {
		return Image{}, false
	}
	w := t.operands
	return Image{Dim: w[1], Depth: w[2] == 1, Arrayed: w[3] == 1, Multisampled: w[4] == 1, Storage: w[5] == 2, Format: w[6]}, true
}

// GLSL spells a type as GLSL does, where GLSL can. It leaves out array lengths and the names of structs.
func (t *Type) GLSL() string {
	switch t.Op {
	case spirv.OpTypeBool, spirv.OpTypeInt, spirv.OpTypeFloat:
		name, _ := t.scalar()
		return name
	case spirv.OpTypeVector:
		_, prefix := t.Element.scalar()
		return fmt.Sprintf("%svec%d", prefix, t.count())
	case spirv.OpTypeMatrix:
		if column := t.Element; column.Op == spirv.OpTypeVector {
			_, prefix := column.Element.scalar()
			if column.count() == t.count() {
				return fmt.Sprintf("%smat%d", prefix, t.count())
			}
			return fmt.Sprintf("%smat%dx%d", prefix, t.count(), column.count())
		}
	case spirv.OpTypeImage, spirv.OpTypeSampledImage:
		if image, ok := t.Image(); ok {
			return t.imageName(image)
		}
	case unknownType.Op:
		return "unknown"
	}
	name := strings.TrimPrefix(t.Op.String(), "OpType")
	return strings.ToLower(name[:1]) + name[1:]
}

// scalar returns a scalar type's name, and what its vectors, matrices and images start with.
func (t *Type) scalar() (name, prefix string) {
	switch {
	case t.Op == spirv.OpTypeBool:
		return "bool", "b"
	case t.Op == spirv.OpTypeInt && t.operands[1] != 0:
		name, prefix = "int", "i"
	case t.Op == spirv.OpTypeInt:
		name, prefix = "uint", "u"
	case t.Op != spirv.OpTypeFloat:
		return "", ""
	case len(t.operands) > 1:
		name = Spell(spirv.KindFPEncoding, t.operands[1])
		return name, name
	case t.operands[0] == 32:
		return "float", ""
	case t.operands[0] == 64:
		return "double", "d"
	default:
		name, prefix = "float", "f"
	}
	if width := t.operands[0]; width != 32 {
		return fmt.Sprint(name, width, "_t"), fmt.Sprint(prefix, width)
	}
	return name, prefix
}

func (t *Type) imageName(image Image) string {
	family, texel := "texture", t.Element
	if t.Op == spirv.OpTypeSampledImage {
		family, texel = "sampler", texel.Element
	} else if image.Storage {
		family = "image"
	}
	_, name := texel.scalar()
	switch image.Dim {
	case spirv.DimSubpassData:
		name += "subpassInput"
	case spirv.DimRect:
		name += family + "2DRect"
	default:
		name += family + Spell(spirv.KindDim, image.Dim)
	}
	if image.Multisampled {
		name += "MS"
	}
	if image.Arrayed {
		name += "Array"
	}
	if image.Depth {
		name += "Shadow"
	}
	return name
}

// Spell returns the name of an enumerant, or its number if the grammar lacks it.
func Spell(kind spirv.Kind, value uint32) string {
	if e := kind.Enumerant(value); e != nil {
		return e.Name
	}
	return fmt.Sprint(value)
}
