package raw

import "github.com/spvd/spvd/opt/internal/spirv"

// minRange is the range of ids that all but huge modules share. Its numbers fit two bytes.
const minRange = 1 << 16

// Canonicalize numbers each id by a hash of what it is, so that like code in different modules
// gets like words, and the modules compress well together. The old numbers play no part.
//
// A global is known by its form, names and decorations. An instruction in a function is known by its form,
// and of its operands there only by their opcodes: an edit then renumbers little beyond itself.
func (m *Module) Canonicalize(idLimit uint32) {
	size := uint32(minRange)
	for size < 2*uint32(len(m.ids)) {
		size *= 2
	}
	if size = min(size, idLimit); size <= uint32(len(m.ids)) {
		return // Only compact ids can fit.
	}
	notes, forms := make([]uint64, len(m.ids)), make([]uint64, len(m.ids))
	twins := map[uint64]uint64{}
	taken := make([]bool, size)
	taken[0] = true
	var function uint64
	inBody := false
	for _, in := range m.insts {
		op := m.op(in)
		if m.isNote(in) {
			notes[m.operands(in)[0]] += m.hash(in, forms) // A sum, as their order means nothing.
		}
		if inBody = op == spirv.OpLabel || inBody && op != spirv.OpFunctionEnd; in.result == 0 {
			continue
		}
		hash := mix(m.hash(in, forms), notes[in.result])
		if forms[in.result] = hash; inBody {
			forms[in.result], hash = uint64(op), mix(hash, function)
		} else if op == spirv.OpFunction {
			function = hash
		}
		twins[hash]++
		number := uint32(mix(hash, twins[hash]) % uint64(size))
		for taken[number] {
			number = (number + 1) % size
		}
		m.ids[in.result].number, taken[number] = number, true
	}
}

func (m *Module) hash(in inst, forms []uint64) uint64 {
	hash := mix(0, uint64(m.op(in)))
	for i, word := range m.operands(in) {
		if m.isID[int(in.start)+1+i] {
			hash = mix(hash, forms[word])
		} else {
			hash = mix(hash, uint64(word))
		}
	}
	return hash
}

func mix(hash, value uint64) uint64 {
	hash = (hash + value + 1) * 0x9E3779B97F4A7C15
	return hash ^ hash>>29
}
