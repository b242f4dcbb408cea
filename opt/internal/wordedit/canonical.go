package wordedit

import "github.com/spvd/spvd/opt/internal/spirv"

// minRange is the range of ids that all but huge modules share. Its numbers fit two bytes.
const minRange = 1 << 16

// Canonicalize numbers each id by a hash of what it is, so that like code in different modules
// gets like words, and the modules compress well together. The old numbers play no part.
func (m *Module) Canonicalize(idLimit uint32) {
	size := uint32(minRange)
	for size < 2*uint32(len(m.ids)) {
		size *= 2
	}
	if size = min(size, idLimit); size <= uint32(len(m.ids)) {
		return // Only compact ids can fit.
	}
	hashes, twins := m.hashes(), map[uint64]uint64{}
	taken := make([]bool, size)
	taken[0] = true
	for _, in := range m.insts {
		if in.result == 0 {
			continue
		}
		hash := hashes[in.result]
		twins[hash]++
		number := uint32(mix(hash, twins[hash]) % uint64(size))
		for taken[number] {
			number = (number + 1) % size
		}
		m.ids[in.result].number, taken[number] = number, true
	}
}

// hashes returns a hash for each id. What has a name is known by that, and the rest by form and decorations.
// In a function a hash looks only two operands deep, so that an edit renumbers little beyond itself.
func (m *Module) hashes() []uint64 {
	table := func() []uint64 { return make([]uint64, len(m.ids)) }
	names, decorations := table(), table()
	flat, shallow, deep := table(), table(), table() // Outside functions they are equal.
	var function uint64
	inBody := false
	for _, in := range m.insts {
		op, id := m.op(in), in.result
		inBody = op == spirv.OpLabel || inBody && op != spirv.OpFunctionEnd
		switch {
		case op == spirv.OpName:
			names[m.operands(in)[0]] = m.hash(in, flat)
		case m.isNote(in):
			decorations[m.operands(in)[0]] += m.hash(in, flat) // A sum, as their order means nothing.
		case id != 0:
			hash := mix(m.hash(in, shallow), decorations[id])
			if names[id] != 0 {
				hash = mix(names[id], uint64(op))
			}
			if op == spirv.OpFunction {
				function = hash
			}
			if inBody {
				flat[id], shallow[id], deep[id] = uint64(op), m.hash(in, flat), mix(hash, function)
			} else {
				flat[id], shallow[id], deep[id] = hash, hash, hash
			}
		}
	}
	return deep
}

// hash returns a hash of an instruction's words, with each id standing for its entry in operands.
func (m *Module) hash(in inst, operands []uint64) uint64 {
	hash := mix(0, uint64(m.op(in)))
	for i, word := range m.operands(in) {
		if m.isID[int(in.start)+1+i] {
			hash = mix(hash, operands[word])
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
