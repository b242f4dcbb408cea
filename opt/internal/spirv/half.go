package spirv

import "math"

// HalfToFloat returns the value of an IEEE 754 binary16 number.
func HalfToFloat(half uint16) float64 {
	exponent, fraction := int(half>>10&31), float64(half&1023)
	var magnitude float64
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent < 31:
		magnitude = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		magnitude = math.Inf(1)
	default:
		magnitude = math.NaN()
	}
	return math.Copysign(magnitude, 1-float64(half>>15)*2)
}

// FloatToHalf returns the binary16 number nearest to x, with ties to even.
func FloatToHalf(x float64) uint16 {
	sign, magnitude := uint16(math.Float64bits(x)>>48)&0x8000, math.Abs(x)
	switch {
	case math.IsNaN(x):
		return sign | 0x7E00
	case magnitude >= 65520:
		return sign | 0x7C00
	case magnitude < 0x1p-14:
		return sign | uint16(math.RoundToEven(magnitude*0x1p24))
	}
	// A fraction that rounds up to 2048 carries into the exponent, as it should.
	fraction, exponent := math.Frexp(magnitude)
	return sign | (uint16(exponent+13)<<10 + uint16(math.RoundToEven(fraction*2048)))
}
