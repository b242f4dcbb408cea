package ir

import "github.com/spvd/spvd/opt/internal/spirv"

// SampledImageType returns the type of an image of the given type together with a sampler.
func (m *Module) SampledImageType(image *Inst) *Inst {
	for _, g := range m.Globals {
		if g.Op == spirv.OpTypeSampledImage && g.Arg(0) == image {
			return g
		}
	}
	t := m.AddGlobal(m.New(spirv.OpTypeSampledImage, nil, image))
	m.deriveTraits(t)
	return t
}
