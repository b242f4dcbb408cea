// Package interp runs one invocation of a SPIR-V module, so that tests can compare
// a module with its optimized form. It shares no arithmetic with the optimizer: a
// mistake would have to be made twice to go unseen.
//
// Each scalar is either a number or undefined. Whatever the specification leaves
// to the implementation, such as the bits of a NaN, is undefined too. Undefined
// behaviour is an error. The module must be valid.
//
// An OpUndef, and a Function or Private variable that nothing has set, read as zero, as on the drivers
// that shaders are tested with. A store of a wholly unset value to other memory does not happen.
package interp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// stepBudget is the number of instructions after which a module is taken to hang.
const stepBudget = 2_000_000

// DescriptorStride is how far apart the buffers of an array lie in their port's memory.
// Each is bound by itself, so that must not depend on the members that its block declares.
const DescriptorStride = 64

// The ways in which a valid module can fail to give a result.
var (
	ErrUndefinedBehaviour = errors.New("undefined behaviour")
	ErrBudget             = errors.New("step budget spent")
	ErrUnsupported        = errors.New("not supported by the interpreter")
)

// Port names memory that is shared with the outside.
type Port struct {
	Kind   PortKind
	Number uint32
}

// PortKind says what a port's number means.
type PortKind string

// The kinds of port.
const (
	Binding        PortKind = "binding" // The descriptor set is in the number's upper 16 bits.
	PushConstants  PortKind = "push constants"
	InputLocation  PortKind = "input"
	OutputLocation PortKind = "output"
	BuiltIn        PortKind = "built-in"
)

func (p Port) String() string { return fmt.Sprintf("%s %d", p.Kind, p.Number) }

// Input is all that an invocation can see. Run leaves it as it is.
type Input struct {
	// Memory is laid out as the module's decorations say, and packed where there
	// are none. A port that is left out starts undefined.
	Memory  map[Port][]byte
	Aliases map[Port]Port     // Ports that are bound to the memory of another.
	Spec    map[uint32]uint64 // By SpecId.

	// TolerateDivision makes a division by zero, or one that overflows, give an
	// undefined value, so that one such case does not end a batch of others.
	TolerateDivision bool
}

// Result is what an invocation leaves behind.
type Result struct {
	Killed bool
	Steps  int
	Memory map[Port]Memory // The ports of Input.Memory and, unless Killed, the outputs.
}

// Memory is a run of bytes, each of which may be undefined. All NaNs are stored alike.
type Memory struct {
	Bytes     []byte
	Undefined []bool
	unset     []bool // Only in Function and Private variables.
}

// fault carries an error from deep inside an instruction up to Run.
type fault struct{ error }

func fail(kind error, format string, args ...any) {
	panic(fault{fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))})
}

// Run executes the first entry point of module.
func Run(module []byte, input Input) (result *Result, err error) {
	binary, err := spirv.Parse(nil, module)
	if err != nil {
		return nil, err
	}
	m := newMachine(binary.Bound(), input)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case fault:
			err = fmt.Errorf("%v: %w", m.current, cause.error)
		default:
			err = fmt.Errorf("%v: invalid module: %v", m.current, cause)
		}
	}()
	m.load(binary)
	m.call(m.entry)
	if m.killed {
		maps.DeleteFunc(m.ports, func(p Port, _ Memory) bool { return p.Kind == OutputLocation })
	}
	return &Result{Killed: m.killed, Steps: m.steps, Memory: m.ports}, nil
}

// Difference is the first byte at which one result fails to refine another.
type Difference struct {
	Port      Port
	Offset    int
	Want, Got string // The word around that byte, in hexadecimal.
}

func (d *Difference) Error() string {
	return fmt.Sprintf("%v, byte %d: got %s, want %s", d.Port, d.Offset, d.Got, d.Want)
}

// Refines returns nil if r has every byte that original defines. The error for a
// byte that it lacks is a *Difference.
func (r *Result) Refines(original *Result) error {
	if r.Killed != original.Killed {
		return fmt.Errorf("killed: got %t, want %t", r.Killed, original.Killed)
	}
	ports := slices.SortedFunc(maps.Keys(original.Memory), func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Number, b.Number))
	})
	for _, port := range ports {
		want, got := original.Memory[port], r.Memory[port]
		for i, b := range want.Bytes {
			if !want.Undefined[i] && (!got.defines(i) || got.Bytes[i] != b) {
				return &Difference{port, i, want.word(i), got.word(i)}
			}
		}
	}
	return nil
}

func (m Memory) defines(offset int) bool { return offset < len(m.Bytes) && !m.Undefined[offset] }

func (m Memory) word(offset int) string {
	text := []byte("0x")
	for i := offset | 3; i >= offset&^3; i-- {
		if m.defines(i) {
			text = fmt.Appendf(text, "%02x", m.Bytes[i])
		} else {
			text = append(text, "??"...)
		}
	}
	return string(text)
}
