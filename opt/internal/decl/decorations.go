package decl

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// tracked lists the decorations that bear on an interface.
var tracked = [...]uint32{
	spirv.DecorationDescriptorSet, spirv.DecorationBinding, spirv.DecorationInputAttachmentIndex,
	spirv.DecorationLocation, spirv.DecorationComponent, spirv.DecorationIndex, spirv.DecorationPatch,
	spirv.DecorationBuiltIn, spirv.DecorationSpecId, spirv.DecorationBufferBlock,
	spirv.DecorationOffset, spirv.DecorationArrayStride, spirv.DecorationMatrixStride, spirv.DecorationRowMajor,
	spirv.DecorationNonWritable, spirv.DecorationNonReadable,
}

// Decorations holds the tracked decorations of an id or member. Its size
// is fixed, so applying a group costs the same however large the group is.
type Decorations struct {
	present [len(tracked)]bool
	values  [len(tracked)]uint32
}

// Has tells whether a tracked decoration is present.
func (d *Decorations) Has(decoration uint32) bool {
	return d.present[slices.Index(tracked[:], decoration)]
}

// Value returns the operand of a tracked decoration, or 0.
func (d *Decorations) Value(decoration uint32) uint32 {
	return d.values[slices.Index(tracked[:], decoration)]
}

// Optional returns the operand of a tracked decoration, or nil.
func (d *Decorations) Optional(decoration uint32) *uint32 {
	if !d.Has(decoration) {
		return nil
	}
	return new(d.Value(decoration))
}

func (m *Module) decorate(op spirv.Op, w []uint32) {
	switch op {
	case spirv.OpDecorate:
		m.merge(whole(w[0]), decoration(w[1:]))
	case spirv.OpMemberDecorate:
		m.merge(target{w[0], int64(w[1])}, decoration(w[2:]))
	case spirv.OpGroupDecorate:
		for _, id := range w[1:] {
			m.merge(whole(id), m.decorations[whole(w[0])])
		}
	case spirv.OpGroupMemberDecorate:
		for pair := range slices.Chunk(w[1:], 2) {
			m.merge(target{pair[0], int64(pair[1])}, m.decorations[whole(w[0])])
		}
	}
}

func decoration(w []uint32) (d Decorations) {
	if i := slices.Index(tracked[:], w[0]); i >= 0 {
		d.present[i] = true
		if len(w) > 1 {
			d.values[i] = w[1]
		}
	}
	return d
}

func (m *Module) merge(t target, more Decorations) {
	if more == (Decorations{}) {
		return
	}
	d := m.decorations[t]
	for i, present := range more.present {
		if present {
			d.present[i], d.values[i] = true, more.values[i]
		}
	}
	m.decorations[t] = d
}
