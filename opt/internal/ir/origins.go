package ir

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
	for i, f := range m.Functions {
		for _, b := range f.Blocks {
			origins[int(e.firstLabels[i])+b.Order] = b.Last.ID
		}
	}
	return origins
}
