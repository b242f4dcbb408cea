package asm

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// maxNameLength keeps the text in proportion to the module: a type's name
// holds those of its parts, and a name is repeated at each use.
const maxNameLength = 256

// namer gives ids distinct names. The first name offered for an id stays.
type namer struct {
	names map[uint32]string
	taken map[string]int // For each name in use, the next suffix to try on it.
}

func nameOf(names map[uint32]string, id uint32) string {
	if name, ok := names[id]; ok {
		return name
	}
	return strconv.FormatUint(uint64(id), 10)
}

var builtInSpelling = strings.NewReplacer("Workgroup", "WorkGroup", "Id", "ID")

// friendlyNames names the ids of a module whose instructions all fit the grammar.
func friendlyNames(module spirv.Binary, numbers map[uint32]numberType) map[uint32]string {
	n := namer{map[uint32]string{}, map[string]int{}}
	for op, w := range module.All() {
		switch op {
		case spirv.OpName:
			n.offer(w[0], spirv.String(w[1:]))
		case spirv.OpDecorate:
			if w[1] == spirv.DecorationBuiltIn {
				n.offer(w[0], "gl_"+builtInSpelling.Replace(spirv.KindBuiltIn.Enumerant(w[2]).Name))
			}
		case spirv.OpConstantTrue:
			n.offer(w[1], "true")
		case spirv.OpConstantFalse:
			n.offer(w[1], "false")
		case spirv.OpConstant:
			if value, ok := numbers[w[0]].format(w[2:]); ok {
				n.offer(w[1], nameOf(n.names, w[0])+"_"+strings.ReplaceAll(value, "-", "n"))
			}
		default:
			if name := n.typeName(op, w); name != "" {
				n.offer(w[0], name)
			}
		}
	}
	return n.names
}

func (n *namer) typeName(op spirv.Op, w []uint32) string {
	part := func(i int) string { return nameOf(n.names, w[i]) }
	switch op {
	case spirv.OpTypeVoid:
		return "void"
	case spirv.OpTypeBool:
		return "bool"
	case spirv.OpTypeInt:
		return integerName(w[1], w[2] != 0)
	case spirv.OpTypeFloat:
		if t, ok := declaredNumber(op, w); ok {
			return floatName(t)
		}
		return fmt.Sprint("fp", w[1])
	case spirv.OpTypeVector:
		return fmt.Sprint("v", w[2], part(1))
	case spirv.OpTypeMatrix:
		return fmt.Sprint("mat", w[2], part(1))
	case spirv.OpTypeArray:
		return "_arr_" + part(1) + "_" + part(2)
	case spirv.OpTypeRuntimeArray:
		return "_runtimearr_" + part(1)
	case spirv.OpTypePointer:
		return "_ptr_" + spirv.KindStorageClass.Enumerant(w[1]).Name + "_" + part(2)
	case spirv.OpTypeUntypedPointerKHR:
		return "_ptr_" + spirv.KindStorageClass.Enumerant(w[1]).Name
	case spirv.OpTypeStruct:
		return fmt.Sprint("_struct_", w[0])
	case spirv.OpTypeOpaque:
		return "Opaque_" + spirv.String(w[1:])
	case spirv.OpTypePipe:
		return "Pipe" + spirv.KindAccessQualifier.Enumerant(w[1]).Name
	case spirv.OpTypeEvent, spirv.OpTypeDeviceEvent, spirv.OpTypeReserveId, spirv.OpTypeQueue,
		spirv.OpTypePipeStorage, spirv.OpTypeNamedBarrier:
		return strings.TrimPrefix(op.String(), "OpType")
	}
	return ""
}

func floatName(t numberType) string {
	return map[numberType]string{
		halfType: "half", float32Type: "float", float64Type: "double",
		bfloatType: "bfloat16", e4m3Type: "fp8e4m3", e5m2Type: "fp8e5m2",
	}[t]
}

func integerName(width uint32, signed bool) string {
	name, usual := map[uint32]string{8: "char", 16: "short", 32: "int", 64: "long"}[width]
	switch {
	case usual && signed:
		return name
	case usual:
		return "u" + name
	case signed:
		return fmt.Sprint("i", width)
	}
	return fmt.Sprint("u", width)
}

func (n *namer) offer(id uint32, wish string) {
	if _, named := n.names[id]; named {
		return
	}
	base := strings.Map(func(r rune) rune {
		if isNameCharacter(r) {
			return r
		}
		return '_'
	}, wish[:min(len(wish), maxNameLength)])
	if strings.Trim(base, "0123456789") == "" { // Numbers are for the ids with no name.
		base = "_" + base
	}
	name := base
	for _, clash := n.taken[name]; clash; _, clash = n.taken[name] {
		name = base + "_" + strconv.Itoa(n.taken[base])
		n.taken[base]++
	}
	n.names[id], n.taken[name] = name, 0
}
