// Package testmod writes SPIR-V binaries for tests, one instruction at a time. It
// keeps the sections in order and declares each type and constant once, and
// otherwise emits exactly what it is told to.
package testmod

import (
	"fmt"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// GLSL plus the number of a GLSL.std.450 instruction serves as an opcode for Op.
const GLSL spirv.Op = 0xF000

// Value is an id with its type.
type Value struct {
	ID   uint32
	Type *Type
}

// Module is a module under construction.
type Module struct {
	Version uint32

	bound, glsl                 uint32
	capabilities, interfaces    []uint32
	extensions                  []string
	strings, names, decorations []uint32
	globals, code, locals       []uint32
	localsAt                    int // Where in code the open function's variables belong.
	types                       map[typeKey]*Type
	constants                   map[constantKey]Value
	signatures                  map[string]uint32
}

type constantKey struct {
	typ  *Type
	bits uint64
}

// New returns an empty module of the given version.
func New(version uint32) *Module {
	return &Module{
		Version: version, bound: 2, glsl: 1, capabilities: []uint32{spirv.CapabilityShader},
		types: map[typeKey]*Type{}, constants: map[constantKey]Value{}, signatures: map[string]uint32{},
	}
}

func encode(section []uint32, op spirv.Op, words ...uint32) []uint32 {
	return append(append(section, uint32(len(words)+1)<<16|uint32(op)), words...)
}

func encodeValue(section []uint32, op spirv.Op, v Value, words []uint32) []uint32 {
	return append(append(section, uint32(len(words)+3)<<16|uint32(op), v.Type.ID, v.ID), words...)
}

// IDs returns the id of each value.
func IDs(values ...Value) []uint32 {
	ids := make([]uint32, len(values))
	for i, v := range values {
		ids[i] = v.ID
	}
	return ids
}

// NewID returns an id that nothing has yet.
func (m *Module) NewID() uint32 {
	m.bound++
	return m.bound - 1
}

// Capability declares a capability.
func (m *Module) Capability(capability uint32) {
	if !slices.Contains(m.capabilities, capability) {
		m.capabilities = append(m.capabilities, capability)
	}
}

// Extension declares an extension, if the module is older than the version that has it built in.
func (m *Module) Extension(name string, builtIn uint32) {
	if m.Version < builtIn && !slices.Contains(m.extensions, name) {
		m.extensions = append(m.extensions, name)
	}
}

// DebugString declares an OpString.
func (m *Module) DebugString(text string) uint32 {
	id := m.NewID()
	m.strings = encode(m.strings, spirv.OpString, spirv.AppendString([]uint32{id}, text)...)
	return id
}

// Name gives id a debug name.
func (m *Module) Name(id uint32, name string) {
	m.names = encode(m.names, spirv.OpName, spirv.AppendString([]uint32{id}, name)...)
}

// Decorate takes the operands of an OpDecorate.
func (m *Module) Decorate(words ...uint32) {
	m.decorations = encode(m.decorations, spirv.OpDecorate, words...)
}

// DecorateMember takes the operands of an OpMemberDecorate.
func (m *Module) DecorateMember(words ...uint32) {
	m.decorations = encode(m.decorations, spirv.OpMemberDecorate, words...)
}

// Global declares a value outside all functions.
func (m *Module) Global(op spirv.Op, t *Type, words ...uint32) Value {
	v := Value{m.NewID(), t}
	m.globals = encodeValue(m.globals, op, v, words)
	return v
}

// Constant returns the scalar with the given bits, or the vector that has them in every lane.
func (m *Module) Constant(t *Type, bits uint64) Value {
	bits &= 1<<t.Scalar().Width - 1
	v, ok := m.constants[constantKey{t, bits}]
	switch {
	case ok:
		return v
	case t.Kind == Vector:
		v = m.Composite(t, slices.Repeat([]Value{m.Constant(t.Element, bits)}, t.Length)...)
	case t.Kind == Bool:
		v = m.Global(spirv.OpConstantFalse-spirv.Op(bits), t)
	default:
		v = m.Global(spirv.OpConstant, t, t.Literal(bits)...)
	}
	m.constants[constantKey{t, bits}] = v
	return v
}

// Uint returns a 32-bit unsigned constant.
func (m *Module) Uint(n int) Value { return m.Constant(m.Int(32, false), uint64(n)) }

// Composite declares a constant made of parts.
func (m *Module) Composite(t *Type, parts ...Value) Value {
	return m.Global(spirv.OpConstantComposite, t, IDs(parts...)...)
}

// Variable declares a global variable, or a local one of the open function.
func (m *Module) Variable(class uint32, t *Type, initializer ...Value) Value {
	v, words := Value{m.NewID(), m.Pointer(class, t)}, append([]uint32{class}, IDs(initializer...)...)
	if class == spirv.StorageClassFunction {
		m.locals = encodeValue(m.locals, spirv.OpVariable, v, words)
		return v
	}
	if m.Version >= spirv.Version14 || class == spirv.StorageClassInput || class == spirv.StorageClassOutput {
		m.interfaces = append(m.interfaces, v.ID)
	}
	m.globals = encodeValue(m.globals, spirv.OpVariable, v, words)
	return v
}

// Buffer declares a variable at a binding of descriptor set 0.
func (m *Module) Buffer(class uint32, t *Type, binding uint32) Value {
	if class == spirv.StorageClassStorageBuffer {
		m.Extension("SPV_KHR_storage_buffer_storage_class", spirv.Version13)
	}
	v := m.Variable(class, t)
	m.Decorate(v.ID, spirv.DecorationDescriptorSet, 0)
	m.Decorate(v.ID, spirv.DecorationBinding, binding)
	return v
}

// Function opens a function and its first block.
func (m *Module) Function(result *Type, control uint32, parameters ...*Type) (function Value, args []Value, entry uint32) {
	signature := []uint32{result.ID}
	for _, t := range parameters {
		signature = append(signature, t.ID)
	}
	key := fmt.Sprint(signature)
	if m.signatures[key] == 0 {
		m.signatures[key] = m.NewID()
		m.globals = encode(m.globals, spirv.OpTypeFunction, append([]uint32{m.signatures[key]}, signature...)...)
	}
	function = m.Raw(spirv.OpFunction, result, control, m.signatures[key])
	for _, t := range parameters {
		args = append(args, m.Raw(spirv.OpFunctionParameter, t))
	}
	entry = m.NewID()
	m.Emit(spirv.OpLabel, entry)
	m.localsAt = len(m.code)
	return function, args, entry
}

// EndFunction closes the open function, whose last block must have ended.
func (m *Module) EndFunction() {
	m.Emit(spirv.OpFunctionEnd)
	m.code, m.locals = slices.Insert(m.code, m.localsAt, m.locals...), nil
}

// Emit appends an instruction that has no type to the open function.
func (m *Module) Emit(op spirv.Op, words ...uint32) { m.code = encode(m.code, op, words...) }

// Raw appends an instruction whose operands are given as words.
func (m *Module) Raw(op spirv.Op, t *Type, words ...uint32) Value {
	v := Value{m.NewID(), t}
	m.code = encodeValue(m.code, op, v, words)
	return v
}

// Op appends an instruction whose operands are all values.
func (m *Module) Op(op spirv.Op, t *Type, operands ...Value) Value {
	if op > GLSL {
		return m.Raw(spirv.OpExtInst, t, append([]uint32{m.glsl, uint32(op - GLSL)}, IDs(operands...)...)...)
	}
	return m.Raw(op, t, IDs(operands...)...)
}

// LoopPhi appends a phi with one edge, and returns a function that adds the back edge.
func (m *Module) LoopPhi(first Value, from uint32) (phi Value, closeWith func(next Value, latch uint32)) {
	phi = m.Raw(spirv.OpPhi, first.Type, first.ID, from, 0, 0)
	end := len(m.code)
	return phi, func(next Value, latch uint32) { m.code[end-2], m.code[end-1] = next.ID, latch }
}

// Load appends an OpLoad.
func (m *Module) Load(pointer Value) Value { return m.Op(spirv.OpLoad, pointer.Type.Element, pointer) }

// Store appends an OpStore.
func (m *Module) Store(pointer, v Value) { m.Emit(spirv.OpStore, pointer.ID, v.ID) }

// Chain appends an OpAccessChain that leads to a part of type t.
func (m *Module) Chain(t *Type, base Value, indexes ...Value) Value {
	return m.Op(spirv.OpAccessChain, m.Pointer(base.Type.Class, t), append([]Value{base}, indexes...)...)
}

// Extract appends an OpCompositeExtract.
func (m *Module) Extract(v Value, path ...uint32) Value {
	return m.Raw(spirv.OpCompositeExtract, v.Type.At(path...), append([]uint32{v.ID}, path...)...)
}

// Insert appends an OpCompositeInsert.
func (m *Module) Insert(part, into Value, path ...uint32) Value {
	return m.Raw(spirv.OpCompositeInsert, into.Type, append([]uint32{part.ID, into.ID}, path...)...)
}

// Bytes returns the module as a fragment shader, or as a compute shader of one invocation.
func (m *Module) Bytes(model uint32, main Value) []byte {
	words := []uint32{spirv.Magic, m.Version, 0, m.bound, 0}
	for _, capability := range m.capabilities {
		words = encode(words, spirv.OpCapability, capability)
	}
	for _, name := range m.extensions {
		words = encode(words, spirv.OpExtension, spirv.AppendString(nil, name)...)
	}
	words = encode(words, spirv.OpExtInstImport, spirv.AppendString([]uint32{m.glsl}, "GLSL.std.450")...)
	words = encode(words, spirv.OpMemoryModel, spirv.AddressingModelLogical, spirv.MemoryModelGLSL450)
	words = encode(words, spirv.OpEntryPoint, append(spirv.AppendString([]uint32{model, main.ID}, "main"), m.interfaces...)...)
	if model == spirv.ExecutionModelFragment {
		words = encode(words, spirv.OpExecutionMode, main.ID, spirv.ExecutionModeOriginUpperLeft)
	} else {
		words = encode(words, spirv.OpExecutionMode, main.ID, spirv.ExecutionModeLocalSize, 1, 1, 1)
	}
	return spirv.Binary{Words: slices.Concat(words, m.strings, m.names, m.decorations, m.globals, m.code)}.Bytes()
}
