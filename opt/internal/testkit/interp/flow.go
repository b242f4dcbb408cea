package interp

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// known returns a scalar on which it depends what the invocation does next.
func (m *machine) known(id uint32) uint64 {
	s := m.value(id)[0]
	if s.undefined {
		fail(ErrUndefinedBehaviour, "%%%d is undefined", id)
	}
	return s.bits
}

// index returns an index, which is signed whatever its type says.
func (m *machine) index(id uint32) int64 { return signed(m.known(id), m.typeOf(id).width) }

// assign copies a whole value. A mismatch would otherwise pass as a partial copy.
func assign(to, from []scalar) {
	if len(to) != len(from) {
		panic("a value has the wrong type")
	}
	copy(to, from)
}

// call runs a function and returns its result.
func (m *machine) call(function uint32, args ...uint32) []scalar {
	next := m.ids[function].start
	for _, arg := range args {
		assign(m.value(m.code[next].result), m.value(arg))
		next++
	}
	var block uint32
	for !m.killed {
		in := m.code[next]
		m.current = in
		next++
		if m.steps++; m.steps > stepBudget {
			fail(ErrBudget, "%d instructions", stepBudget)
		}
		switch in.op {
		case spirv.OpLabel:
			block = in.result
		case spirv.OpBranch, spirv.OpBranchConditional, spirv.OpSwitch:
			target := m.target(in)
			next, block = m.enter(target, block), target
		case spirv.OpReturn:
			return nil
		case spirv.OpReturnValue:
			return m.value(in.args[0])
		case spirv.OpKill, spirv.OpTerminateInvocation:
			m.killed = true
		case spirv.OpUnreachable:
			fail(ErrUndefinedBehaviour, "block %%%d was reached", block)
		case spirv.OpFunctionCall:
			copy(m.value(in.result), m.call(in.args[0], in.args[1:]...))
		default:
			if !m.access(in) {
				m.evaluate(in)
			}
		}
	}
	return nil
}

func (m *machine) target(branch instruction) uint32 {
	args := branch.args
	switch branch.op {
	case spirv.OpBranch:
		return args[0]
	case spirv.OpBranchConditional:
		return args[2-m.known(args[0])]
	}
	selector, width := m.known(args[0]), m.typeOf(args[0]).width
	words := (width + 31) / 32
	for pair := range slices.Chunk(args[2:], words+1) {
		if literal(pair[:words])&mask(width) == selector {
			return pair[words]
		}
	}
	return args[1]
}

// enter updates all phis of a block at once, and returns the place after them.
func (m *machine) enter(block, from uint32) int {
	start := m.ids[block].start
	end, incoming := start, m.incoming[:0]
	for ; m.code[end].op == spirv.OpPhi; end++ {
		m.current = m.code[end]
		at := slices.Index(m.current.args, from)
		if at < 0 {
			panic("a phi lacks a predecessor")
		}
		incoming = append(incoming, m.value(m.current.args[at-1])...)
	}
	m.incoming = incoming
	for _, phi := range m.code[start:end] {
		incoming = incoming[copy(m.value(phi.result), incoming):]
	}
	return end
}
