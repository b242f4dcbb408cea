package asm

import (
	"errors"
	"math/rand/v2"
	"testing"
)

func TestEveryFloatRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, typ := range []numberType{e4m3Type, e5m2Type, halfType, bfloatType, float32Type, float64Type} {
		for i := range uint64(1) << min(typ.width, 16) {
			value := i
			if typ.width > 16 { // Every sign and exponent, with fractions of any length.
				value = i<<(typ.width-16) | random.Uint64()>>(80-typ.width)>>random.IntN(typ.width)
			}
			text, _ := typ.format([]uint32{uint32(value), uint32(value >> 32)}[:typ.words()])
			if got, err := typ.parse(text); err != nil || got != value {
				t.Fatalf("%v %#x was written %q and read as %#x, %v", typ, value, text, got, err)
			}
		}
	}
}

func TestParseNumber(t *testing.T) {
	int8Type := numberType{width: 8, signed: true}
	for _, c := range []struct {
		typ  numberType
		text string
		want uint64
		err  error
	}{
		{int8Type, "127", 127, nil},
		{int8Type, "128", 0, errNumberRange},
		{int8Type, "-129", 0, errNumberRange},
		{int8Type, "0x100", 0, errNumberRange},
		{int8Type, "08", 0, errNumberSyntax},
		{int8Type, "--1", 0, errNumberSyntax},
		{int8Type, "1_0", 0, errNumberSyntax},
		{numberType{width: 64}, "18446744073709551615", 1<<64 - 1, nil},
		{numberType{width: 64}, "18446744073709551616", 0, errNumberRange},
		{halfType, "65504", 0x7BFF, nil},
		{halfType, "65536", 0, errNumberRange},
		{halfType, "1e-9", 0, nil},
		{e4m3Type, "480", 0, errNumberRange},
		{e4m3Type, "0x1p9", 0, errNumberRange},
		{float32Type, "1e39", 0, errNumberRange},
		{float32Type, "inf", 0, errNumberSyntax},
		{float32Type, "0x3F800000", 0, errNumberSyntax},
		{float32Type, "0x.p0", 0, errNumberSyntax},
		{float32Type, "0x0.00000000000000000001p80", 0x3F800000, nil},
		{float32Type, "0x100000000000000000000p-80", 0x3F800000, nil},
		{float64Type, "0x1p99999999999999999999", 0x7FF << 52, nil},
		{float64Type, "0x1p-99999999999999999999", 0, nil},
	} {
		if got, err := c.typ.parse(c.text); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%v %s: got %#x, %v; want %#x, %v", c.typ, c.text, got, err, c.want, c.err)
		}
	}
}
