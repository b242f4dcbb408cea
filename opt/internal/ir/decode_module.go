package ir

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// special decodes the instructions that become no Inst, and reports whether op is one.
func (d *decoder) special(op spirv.Op, words []uint32) (handled bool, err error) {
	switch op {
	case spirv.OpNop:
		return true, nil
	case spirv.OpNoLine:
		d.setLoc(nil, d.scope)
		return true, nil
	case spirv.OpCapability, spirv.OpExtension, spirv.OpMemoryModel, spirv.OpEntryPoint, spirv.OpGroupDecorate, spirv.OpGroupMemberDecorate,
		spirv.OpName, spirv.OpMemberName, spirv.OpDecorate, spirv.OpDecorateId, spirv.OpDecorateString,
		spirv.OpMemberDecorate, spirv.OpMemberDecorateString, spirv.OpMemberDecorateIdEXT:
	default:
		return false, nil
	}
	if len(d.m.Functions) > 0 {
		return true, errors.New("not allowed after the first function")
	}
	if err := d.classify(); err != nil {
		return true, err
	}
	switch m := d.m; op {
	case spirv.OpCapability:
		m.Capabilities = append(m.Capabilities, words[0])
	case spirv.OpExtension:
		m.Extensions = append(m.Extensions, spirv.String(words))
	case spirv.OpMemoryModel:
		m.Addressing, m.MemoryModel, d.hasModel = words[0], words[1], true
	case spirv.OpEntryPoint:
		err = d.entryPoint(words)
	case spirv.OpGroupDecorate, spirv.OpGroupMemberDecorate:
		err = d.applyGroup(op, words)
	default:
		err = d.note(op, words)
	}
	return true, err
}

func (d *decoder) entryPoint(words []uint32) error {
	def, name := d.ref(words[1]), d.fields[2].Words
	if def == nil {
		return d.outOfRange(words[1])
	}
	variables, err := d.refs(words[2+len(name):])
	d.m.Entries = append(d.m.Entries, &EntryPoint{words[0], def, spirv.String(name), variables})
	return err
}

func (d *decoder) note(op spirv.Op, words []uint32) (err error) {
	target := d.ref(words[0])
	if target == nil {
		return d.outOfRange(words[0])
	}
	ids := 0
	for _, field := range d.fields[1:] {
		if field.Kind.IsID() {
			ids++
		} else if ids > 0 {
			return unsupported("a decoration with a literal after an id")
		}
	}
	n := Note{Op: op, Lits: words[1 : len(words)-ids : len(words)-ids]}
	if ids > 0 {
		n.Args, err = d.refs(words[len(words)-ids:])
	}
	if !d.hasGroups || !target.hasNote(&n) { // A group may have said the same.
		d.m.AddNote(target, n)
	}
	return err
}

// maxGroupNotes bounds the decorations in a group, since each target gets a copy of all.
const maxGroupNotes = 64

// applyGroup gives each target of OpGroupDecorate or OpGroupMemberDecorate its own decorations.
func (d *decoder) applyGroup(op spirv.Op, words []uint32) error {
	group := d.ref(words[0])
	if group == nil || group.Op != spirv.OpDecorationGroup {
		return fmt.Errorf("%%%d is not a decoration group", words[0])
	}
	d.hasGroups = true
	var notes []Note
	for n := range group.Notes.All() {
		if !n.IsName() {
			notes = append(notes, *n)
		}
		if len(notes) > maxGroupNotes {
			return unsupported("more than %d decorations in a group", maxGroupNotes)
		}
	}
	slices.Reverse(notes)
	for _, q := range qualifierDecorations {
		if group.Has(q.flag) {
			notes = append(notes, Note{Op: spirv.OpDecorate, Lits: []uint32{q.decoration}})
		}
	}
	onMembers := op == spirv.OpGroupMemberDecorate
	for operands := range slices.Chunk(words[1:], 1+count(onMembers)) {
		target := d.ref(operands[0])
		if target == nil {
			return d.outOfRange(operands[0])
		}
		for _, n := range notes {
			if onMembers {
				n.Lits = append([]uint32{operands[1]}, n.Lits...)
				n.Op = memberForms[n.Op]
			}
			if n.Op == spirv.OpNop {
				return unsupported("a group decoration that has no form for members")
			}
			if !target.hasNote(&n) {
				d.m.AddNote(target, n)
			}
		}
	}
	return nil
}

func (inst *Inst) hasNote(like *Note) bool {
	for n := range inst.Notes.All() {
		if n.Op == like.Op && slices.Equal(n.Lits, like.Lits) && slices.Equal(n.Args, like.Args) {
			return true
		}
	}
	return false
}

var memberForms = map[spirv.Op]spirv.Op{
	spirv.OpDecorate:       spirv.OpMemberDecorate,
	spirv.OpDecorateString: spirv.OpMemberDecorateString,
}

func (d *decoder) setLoc(line, scope *Inst) {
	d.line, d.scope, d.loc = line, scope, d.m.NewLoc(line, scope)
}

// locate takes in an instruction that changes the source location. It is in no list, so Verify will not see it.
func (d *decoder) locate(marker, line, scope *Inst) error {
	marker.Flags |= removed // Nothing may use its result.
	for _, arg := range marker.storedArgs() {
		if !isDefined(arg) || arg.Block != nil || arg.Has(removed) {
			return errors.New("an operand is not a global that is defined before it")
		}
	}
	d.setLoc(line, scope)
	return nil
}

// placeInModule adds an instruction that stands outside functions.
func (d *decoder) placeInModule(inst *Inst) error {
	m := d.m
	switch inst.Op {
	case spirv.OpLine:
		return d.locate(inst, inst, nil)
	case spirv.OpFunction:
		d.fn = m.functions.New(Function{Module: m, Def: inst})
		d.fn.head.Fn, inst.Block = d.fn, &d.fn.head
		m.Functions = appendDoubling(m.Functions, d.fn)
	case spirv.OpExtInstImport:
		return d.importSet(inst)
	case spirv.OpSamplerImageAddressingModeNV:
		m.Settings = append(m.Settings, inst)
	case spirv.OpExecutionMode, spirv.OpExecutionModeId:
		m.Modes = append(m.Modes, inst)
	case spirv.OpString, spirv.OpSource, spirv.OpSourceContinued, spirv.OpSourceExtension:
		m.Sources = append(m.Sources, inst)
	case spirv.OpModuleProcessed:
		m.Processes = append(m.Processes, inst)
	case spirv.OpDecorationGroup:
		inst.Flags |= removed
	case spirv.OpExtInst, spirv.OpExtInstWithForwardRefsKHR:
		if !inst.Has(Debug | NonSemantic) {
			return errors.New("not allowed outside a function")
		}
		if len(m.Functions) > 0 {
			m.Epilogue = append(m.Epilogue, inst)
		} else {
			m.AddGlobal(inst)
		}
	default:
		return d.declare(inst)
	}
	return nil
}

const glslName = "GLSL.std.450"

func (d *decoder) importSet(inst *Inst) error {
	name := spirv.String(inst.Lits())
	if spirv.IsNonSemantic(name) {
		inst.Flags |= NonSemantic
	}
	switch name {
	case glslName:
		inst.Flags |= GLSL
	case "OpenCL.DebugInfo.100":
		inst.Flags |= Debug
	case "DebugInfo":
		return unsupported("the instruction set DebugInfo, which OpenCL.DebugInfo.100 has replaced")
	default:
		if strings.HasPrefix(name, "NonSemantic.Shader.DebugInfo.") {
			inst.Flags |= Debug
		}
	}
	if spirv.FindExtSet(name) == nil {
		return unsupported("unknown instruction set %q", name)
	}
	d.m.Imports = append(d.m.Imports, inst)
	return nil
}

func changesLayout(op spirv.Op) bool {
	info := op.Info()
	return info.Class == "Graph" || strings.HasSuffix(info.Name, "INTEL") || info.Class == "@exclude" || op == spirv.OpTypeGraphARM
}

// declare adds a type, constant or variable. Its operands must be defined already,
// which keeps all of them free of cycles, but for those through a forward pointer.
func (d *decoder) declare(inst *Inst) error {
	m, isType := d.m, inst.Op.IsType()
	isValue := spirv.OpConstantTrue <= inst.Op && inst.Op <= spirv.OpSpecConstantOp || inst.Op == spirv.OpVariable || inst.Op == spirv.OpUndef
	switch {
	case inst.Op > spirv.OpVariable && changesLayout(inst.Op):
		return unsupported("a vendor's instruction that changes the layout of a module")
	case len(m.Functions) > 0:
		return errors.New("not allowed between functions")
	case inst.Op == spirv.OpTypeForwardPointer:
		inst.storedArgs()[0].Flags |= declaredAhead
		m.AddGlobal(inst)
		return nil
	case !isType && !isValue && !strings.Contains(inst.Op.String(), "Constant") && inst.Op != spirv.OpPoisonKHR && inst.Op != spirv.OpUntypedVariableKHR:
		return errors.New("not allowed outside a function")
	case inst.Has(declaredAhead) && !inst.IsPointer():
		return errors.New("declared as a forward pointer")
	}
	for _, arg := range inst.storedArgs() {
		if arg == inst || !isDefined(arg) && (!isType || !arg.Has(declaredAhead)) {
			return errors.New("an operand is used before its definition")
		} else if arg.Op.IsExtInst() { // It may name a later declaration, and so close a cycle.
			return errors.New("an operand is a debug or non-semantic instruction")
		}
	}
	if isType {
		m.deriveTraits(inst)
	} else if inst.Op == spirv.OpVariable {
		m.classifyVariable(inst)
	}
	m.AddGlobal(inst)
	return nil
}
