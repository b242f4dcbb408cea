package ir

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Origins returns, for each id that the last Encode gave out, the Inst.ID behind it. Unlike the
// id, that stays the same as passes add and remove code. A block has that of its terminator,
// and the marker of a source location has 0.
func (m *Module) Origins() []uint32 {
	e := &m.encoder
	origins := make([]uint32, e.lastID+1)
	for i := range int(m.lastID) {
		if inst := &m.insts.chunks[i/slabChunk][i%slabChunk]; inst.mark > e.idBase {
			origins[inst.mark-e.idBase] = inst.ID
		}
	}
	var blocks []*Block
	for _, f := range m.Functions {
		blocks = append(blocks, f.Blocks...)
	}
	for op, words := range (spirv.Binary{Words: slices.Concat(e.head, e.body)}).All() {
		if op == spirv.OpLabel {
			origins[words[0]], blocks = blocks[0].Last.ID, blocks[1:]
		}
	}
	return origins
}
