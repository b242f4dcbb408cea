package randprog

import (
	"math"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// number returns the bits of a scalar, with a liking for those that folding rules look for.
func (g *generator) number(t *typ) uint64 {
	if t.Kind == testmod.Float {
		return interp.FloatBits(g.floatNumber(), t.Width)
	}
	top := uint64(1) << (t.Width - 1)
	var n uint64
	switch g.below(8) {
	case 0, 1:
		n = uint64(g.between(-1, 2))
	case 2, 3:
		n = uint64(g.between(-8, 16))
	case 4:
		n = top + uint64(g.between(-1, 1))
	case 5:
		n = 1<<g.below(t.Width) - uint64(g.below(2))
	default:
		n = g.bits()
	}
	return n & (top<<1 - 1)
}

func (g *generator) floatNumber() float64 {
	switch g.below(16) {
	case 0:
		return pick(g, math.Inf(1), math.Inf(-1), math.NaN(), 60000, -16777216)
	case 1, 2, 3, 4, 5, 6:
		return pick(g, 0, math.Copysign(0, -1), 1, -1, 2, 0.5)
	case 7, 8, 9:
		return float64(g.between(-16, 16)) / 4
	}
	return float64(g.between(-9999, 9999)) / 300
}

func (g *generator) constant(t *typ) value {
	switch {
	case g.oneIn(16):
		return g.Global(spirv.OpConstantNull, t)
	case t.Parts() == 0 || t.Kind == testmod.Vector:
		return g.constantFrom(t, func() uint64 { return g.number(t.Scalar()) })
	}
	return g.Composite(t, repeat(t.Parts(), func(i int) value { return g.constant(t.At(uint32(i))) })...)
}

// constantFrom returns a scalar or vector constant whose lanes come from next.
func (g *generator) constantFrom(t *typ, next func() uint64) value {
	if t.Kind != testmod.Vector || g.oneIn(2) {
		return g.Constant(t, next())
	}
	return g.Composite(t, repeat(t.Length, func(int) value { return g.Constant(t.Element, next()) })...)
}

func (g *generator) integer(t *typ, n int) value { return g.Constant(t, uint64(n)) }

func (g *generator) float(t *typ, x float64) value {
	return g.Constant(t, interp.FloatBits(x, t.Scalar().Width))
}
