package interp

import (
	"fmt"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// scalar is one number, boolean or pointer. The bits above its width are zero.
// A value of any type is its scalars in order.
type scalar struct {
	bits      uint64
	undefined bool
	unset     bool // It is zero only because nothing has set it.
}

var (
	undefined = scalar{undefined: true}
	unset     = scalar{unset: true}
)

// operation is an opcode, or glsl plus the number of a GLSL.std.450 instruction.
type operation = spirv.Op

// glsl lies above every opcode in use.
const glsl operation = 0xF000

type instruction struct {
	op     operation
	result uint32
	args   []uint32
}

func (in instruction) String() string {
	name := in.op.String()
	if in.op > glsl {
		name = fmt.Sprintf("GLSL.std.450 instruction %d", in.op-glsl)
	}
	if in.result == 0 {
		return fmt.Sprint(name, " ", in.args)
	}
	return fmt.Sprintf("%%%d = %s %v", in.result, name, in.args)
}

// definition is what an id stands for. SPIR-V has no recursion, so each id needs
// room for one value only.
type definition struct {
	typ   *typ // The type that the id is, or has.
	value []scalar
	start int // For a label or function: the place in the code just after it.
}

// decorated is an id or a struct member, together with a decoration that it may have.
type decorated struct {
	id         uint32
	member     int // Or whole.
	decoration uint32
}

const whole = -1

type machine struct {
	input       Input
	ids         []definition
	decorations map[decorated]uint32 // To the first operand, if any.
	sets        map[uint32]string
	types       []*typ
	code        []instruction
	entry       uint32
	objects     []Memory
	ports       map[Port]Memory
	spare       []scalar // Not yet handed out by allocate.
	incoming    []scalar // Scratch space for phis.

	current instruction
	steps   int
	killed  bool
}

func newMachine(bound uint32, input Input) *machine {
	m := &machine{
		input:       input,
		ids:         make([]definition, bound),
		decorations: map[decorated]uint32{},
		sets:        map[uint32]string{},
		ports:       map[Port]Memory{},
	}
	for port, data := range input.Memory {
		m.ports[port] = Memory{Bytes: slices.Clone(data), Undefined: make([]bool, len(data))}
	}
	return m
}

func (m *machine) value(id uint32) []scalar { return m.ids[id].value }
func (m *machine) typeOf(id uint32) *typ    { return m.ids[id].typ }

func (m *machine) allocate(n int) []scalar {
	if n > len(m.spare) {
		m.spare = make([]scalar, max(n, 1024))
	}
	value := m.spare[:n:n]
	m.spare = m.spare[n:]
	fill(value, undefined)
	return value
}

func fill[T any](list []T, with T) {
	for i := range list {
		list[i] = with
	}
}

// load gives every id its room, evaluates the globals, and gathers the code of the functions.
func (m *machine) load(binary spirv.Binary) {
	m.code = make([]instruction, 0, len(binary.Words)/4)
	for op, words := range binary.All() {
		in := m.decode(op, words)
		switch {
		case in.op == spirv.OpNop:
		case in.op == spirv.OpUndef:
			fill(m.value(in.result), unset)
		case in.op == spirv.OpFunction || len(m.code) > 0:
			m.code = append(m.code, in)
			m.ids[in.result].start = len(m.code)
			if in.op == spirv.OpVariable {
				m.declareVariable(in)
			}
		default:
			m.declare(in)
		}
	}
}

// decode returns an OpNop for an instruction that does nothing in a lone invocation.
func (m *machine) decode(op spirv.Op, words []uint32) instruction {
	m.current = instruction{op: op, args: words}
	in, info := m.current, op.Info()
	switch {
	case info == nil:
		fail(ErrUnsupported, "unknown opcode")
	case info.HasType:
		t := m.typeOf(words[0])
		in.result, in.args = words[1], words[2:]
		m.ids[in.result] = definition{typ: t, value: m.allocate(t.scalars)}
	case info.HasResult:
		in.result, in.args = words[0], words[1:]
	}
	switch op {
	case spirv.OpLine, spirv.OpNoLine, spirv.OpSelectionMerge, spirv.OpLoopMerge, spirv.OpControlBarrier, spirv.OpMemoryBarrier:
		in.op = spirv.OpNop
	case spirv.OpExtInst, spirv.OpExtInstWithForwardRefsKHR:
		switch set := m.sets[in.args[0]]; {
		case set == "GLSL.std.450":
			in.op, in.args = glsl+operation(in.args[1]), in.args[2:]
		case spirv.IsNonSemantic(set) || set == "OpenCL.DebugInfo.100" || set == "DebugInfo":
			in.op = spirv.OpNop
		}
	}
	m.current = in
	return in
}

// declare takes in an instruction that stands before the first function.
func (m *machine) declare(in instruction) {
	args, result := in.args, m.value(in.result)
	switch in.op {
	case spirv.OpExtInstImport:
		m.sets[in.result] = spirv.String(args)
	case spirv.OpEntryPoint:
		if m.entry == 0 {
			m.entry = args[1]
		}
	case spirv.OpDecorate:
		m.decorations[decorated{args[0], whole, args[1]}] = uint32(literal(args[2:]))
	case spirv.OpMemberDecorate:
		m.decorations[decorated{args[0], int(args[1]), args[2]}] = uint32(literal(args[3:]))
	case spirv.OpDecorationGroup:
		fail(ErrUnsupported, "decoration groups")
	case spirv.OpConstantNull:
		clear(result)
	case spirv.OpConstantTrue, spirv.OpSpecConstantTrue:
		result[0] = boolean(m.specialized(in.result, 1) != 0)
	case spirv.OpConstantFalse, spirv.OpSpecConstantFalse:
		result[0] = boolean(m.specialized(in.result, 0) != 0)
	case spirv.OpConstant, spirv.OpSpecConstant:
		result[0] = scalar{bits: m.specialized(in.result, literal(args)) & mask(m.typeOf(in.result).width)}
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		m.evaluate(instruction{spirv.OpCompositeConstruct, in.result, args})
	case spirv.OpSpecConstantOp:
		m.evaluate(instruction{operation(args[0]), in.result, args[1:]})
	case spirv.OpVariable:
		m.declareVariable(in)
		m.initialize(in)
	default:
		if in.op.Info().Class == "Type-Declaration" && in.result != 0 {
			m.ids[in.result].typ = m.declareType(in)
		}
	}
}

// literal returns the number in the first two of words.
func literal(words []uint32) uint64 {
	var padded [2]uint32
	copy(padded[:], words)
	return uint64(padded[1])<<32 | uint64(padded[0])
}

func (m *machine) specialized(id uint32, byDefault uint64) uint64 {
	if number, ok := m.decorations[decorated{id, whole, spirv.DecorationSpecId}]; ok {
		if bits, given := m.input.Spec[number]; given {
			return bits
		}
	}
	return byDefault
}
