// Package decl reads what a module declares: its entry points, global variables,
// types and scalar constants. It needs no IR, so it also reads modules that use
// instructions which the grammar does not know.
package decl

import (
	"errors"
	"fmt"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Module holds the declarations of a module, each list in the module's order.
type Module struct {
	EntryPoints   []*EntryPoint
	Variables     []*Variable
	SpecConstants []*Constant // Those with a SpecId.

	names       map[target]string
	decorations map[target]Decorations
	types       map[uint32]*Type
	constants   map[uint32]*Constant
	variables   map[uint32]*Variable
	mentions    map[uint32][]uint32 // For each function, the ids that it names.
	localSizes  map[uint32]localSize
	builtInSize []uint32 // The parts of the WorkgroupSize constant.
}

// EntryPoint is an OpEntryPoint.
type EntryPoint struct {
	Name          string
	Model         uint32
	Interface     []*Variable
	WorkgroupSize []*Constant // Three, or none.

	function uint32
	listed   []uint32
}

// Variable is a global variable.
type Variable struct {
	Name    string
	Storage uint32
	Type    *Type // Of its value.
	Decorations
}

// target is an id, or one member of it.
type target struct {
	id     uint32
	member int64
}

func whole(id uint32) target { return target{id, -1} }

// localSize is an execution mode's three literals, or three ids.
type localSize struct {
	words  []uint32
	areIDs bool
}

// Read returns the declarations of a complete module.
func Read(data []byte) (*Module, error) {
	binary, err := spirv.Parse(nil, data)
	if err == nil {
		err = binary.Complete()
	}
	if err != nil {
		return nil, err
	}
	m := &Module{
		names: map[target]string{}, decorations: map[target]Decorations{},
		types: map[uint32]*Type{}, constants: map[uint32]*Constant{}, variables: map[uint32]*Variable{},
		mentions: map[uint32][]uint32{}, localSizes: map[uint32]localSize{},
	}
	var function uint32
	var walker spirv.Walker
	for op, w := range binary.All() {
		fields, err := checkedFields(&walker, op, w, binary.Bound())
		switch {
		case err != nil:
		case op == spirv.OpFunction:
			function = w[1]
		case op == spirv.OpFunctionEnd:
			function = 0
		case function != 0:
			m.noteMentions(function, fields)
		default:
			err = m.declare(op, w)
		}
		if err != nil {
			return nil, fmt.Errorf("%v: %w", op, err)
		}
	}
	return m, m.linkEntryPoints()
}

// checkedFields returns an instruction's operands, once it is sure that the words which its grammar requires are there.
func checkedFields(walker *spirv.Walker, op spirv.Op, w []uint32, bound uint32) ([]spirv.Field, error) {
	fields, err := walker.Fields(op, w)
	if err != nil && !spirv.IsUnsupported(err) {
		return nil, err
	}
	if info := op.Info(); info != nil && len(w) < info.HeadWords()+int(info.MinWords) {
		return nil, errors.New("too few operands")
	}
	return fields, checkIDs(fields, bound)
}

func checkIDs(fields []spirv.Field, bound uint32) error {
	for _, f := range fields {
		if f.Kind.IsID() && (f.Words[0] == 0 || f.Words[0] >= bound) {
			return fmt.Errorf("id %d is out of range: the bound is %d", f.Words[0], bound)
		}
	}
	return nil
}

func (m *Module) noteMentions(function uint32, fields []spirv.Field) {
	for _, f := range fields {
		for _, word := range f.Words {
			if f.Kind == spirv.KindIdRef || f.Kind == spirv.KindUnknown { // Any unknown word may be an id.
				m.mentions[function] = append(m.mentions[function], word)
			}
		}
	}
}

func (m *Module) declare(op spirv.Op, w []uint32) error {
	switch op {
	case spirv.OpConditionalEntryPointINTEL:
		return m.declare(spirv.OpEntryPoint, w[1:])
	case spirv.OpEntryPoint:
		name := spirv.String(w[2:])
		listed := w[min(len(w), 3+len(name)/4):]
		m.EntryPoints = append(m.EntryPoints, &EntryPoint{Name: name, Model: w[0], function: w[1], listed: listed})
	case spirv.OpExecutionMode, spirv.OpExecutionModeId:
		if w[1] == spirv.ExecutionModeLocalSize || w[1] == spirv.ExecutionModeLocalSizeId {
			m.localSizes[w[0]] = localSize{w[2:], w[1] == spirv.ExecutionModeLocalSizeId}
		}
	case spirv.OpName:
		m.names[whole(w[0])] = spirv.String(w[1:])
	case spirv.OpMemberName:
		m.names[target{w[0], int64(w[1])}] = spirv.String(w[2:])
	case spirv.OpDecorate, spirv.OpMemberDecorate, spirv.OpGroupDecorate, spirv.OpGroupMemberDecorate:
		m.decorate(op, w)
	case spirv.OpVariable, spirv.OpUntypedVariableKHR:
		return m.declareVariable(op, w)
	case spirv.OpTypeForwardPointer:
		if m.types[w[0]] == nil {
			m.types[w[0]] = &Type{Op: spirv.OpTypePointer}
		}
	default:
		if info := op.Info(); info != nil && info.HasType && info.Class == "Constant-Creation" {
			m.declareConstant(op, w)
		} else if info != nil && info.HasResult && !info.HasType && isType(info) {
			return m.declareType(op, w)
		}
	}
	return nil
}

func (m *Module) declareVariable(op spirv.Op, w []uint32) error {
	v := &Variable{Name: m.names[whole(w[1])], Storage: w[2], Decorations: m.decorations[whole(w[1])]}
	switch pointer := m.typeAt(w[0]); {
	case op == spirv.OpUntypedVariableKHR && len(w) > 3:
		v.Type = m.typeAt(w[3])
	case op == spirv.OpUntypedVariableKHR:
		v.Type = unknownType
	case pointer.Op == spirv.OpTypePointer && pointer.Element != nil:
		v.Type = pointer.Element
	default:
		return fmt.Errorf("the type of %%%d is no pointer", w[1])
	}
	m.variables[w[1]], m.Variables = v, append(m.Variables, v)
	return nil
}

func (m *Module) linkEntryPoints() error {
	for _, e := range m.EntryPoints {
		seen := map[uint32]bool{} // Before SPIR-V 1.4 an id may be listed twice.
		for _, id := range e.listed {
			if m.variables[id] == nil {
				return fmt.Errorf("entry point %.40q lists %%%d, which is no global variable", e.Name, id)
			}
			if !seen[id] {
				seen[id], e.Interface = true, append(e.Interface, m.variables[id])
			}
		}
		size, stated := m.localSizes[e.function]
		if m.builtInSize != nil && (stated || e.Model == spirv.ExecutionModelGLCompute) {
			size = localSize{m.builtInSize, true}
		}
		for _, word := range size.words {
			part := &Constant{Bits: uint64(word)}
			if size.areIDs {
				part = m.constantAt(word)
			}
			e.WorkgroupSize = append(e.WorkgroupSize, part)
		}
	}
	return nil
}

// UsedBy returns the global variables that the entry points of one execution model can reach.
func (m *Module) UsedBy(model uint32) map[*Variable]bool {
	var work []uint32
	for _, e := range m.EntryPoints {
		if e.Model == model {
			work = append(work, e.function)
		}
	}
	used, seen := map[*Variable]bool{}, map[uint32]bool{}
	for i := 0; i < len(work); i++ {
		if id := work[i]; m.variables[id] != nil {
			used[m.variables[id]] = true
		} else if !seen[id] {
			seen[id], work = true, append(work, m.mentions[id]...)
		}
	}
	return used
}
