package asm

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// numberType says how the literals of a scalar type are spelled and stored.
type numberType struct {
	width        int // From 1 to 64 bits.
	signed       bool
	exponentBits int // 0 for an integer.
}

var (
	uint32Type  = numberType{width: 32}
	int32Type   = numberType{width: 32, signed: true}
	halfType    = numberType{width: 16, exponentBits: 5}
	float32Type = numberType{width: 32, exponentBits: 8}
	float64Type = numberType{width: 64, exponentBits: 11}
	bfloatType  = numberType{width: 16, exponentBits: 8}
	e4m3Type    = numberType{width: 8, exponentBits: 4} // The one float with no infinity.
	e5m2Type    = numberType{width: 8, exponentBits: 5}

	ieeeFloats    = map[uint32]numberType{16: halfType, 32: float32Type, 64: float64Type}
	encodedFloats = map[uint32]numberType{
		spirv.FPEncodingBFloat16KHR:   bfloatType,
		spirv.FPEncodingFloat8E4M3EXT: e4m3Type,
		spirv.FPEncodingFloat8E5M2EXT: e5m2Type,
	}
)

// declaredNumber returns the type that an instruction declares, if it is one that has literals.
func declaredNumber(op spirv.Op, operands []uint32) (t numberType, ok bool) {
	switch {
	case op == spirv.OpTypeInt && len(operands) == 3:
		return numberType{width: int(operands[1]), signed: operands[2] != 0}, operands[1]-1 < 64
	case op == spirv.OpTypeFloat && len(operands) == 2:
		t, ok = ieeeFloats[operands[1]]
	case op == spirv.OpTypeFloat && len(operands) == 3:
		t, ok = encodedFloats[operands[2]]
	}
	return t, ok && t.width == int(operands[1])
}

func (t numberType) String() string {
	switch {
	case t.isFloat():
		return fmt.Sprintf("%d-bit float", t.width)
	case t.signed:
		return fmt.Sprintf("%d-bit signed integer", t.width)
	}
	return fmt.Sprintf("%d-bit unsigned integer", t.width)
}

func (t numberType) isFloat() bool     { return t.exponentBits > 0 }
func (t numberType) words() int        { return (t.width + 31) / 32 }
func (t numberType) signBit() uint64   { return 1 << (t.width - 1) }
func (t numberType) fractionBits() int { return t.width - 1 - t.exponentBits }
func (t numberType) bias() int         { return 1<<(t.exponentBits-1) - 1 }

// extend fills the bits above the type's width as the binary form asks: with the sign, or with zeros.
func (t numberType) extend(value uint64) uint64 {
	unused := 64 - t.width
	if t.signed {
		return uint64(int64(value<<unused) >> unused)
	}
	return value << unused >> unused
}

// firstNonFinite returns the lowest bit pattern of a float that is an infinity or a NaN.
func (t numberType) firstNonFinite() uint64 {
	if t == e4m3Type {
		return t.signBit() - 1
	}
	return t.signBit() - 1<<t.fractionBits()
}

var (
	errNumberSyntax = errors.New("is no")
	errNumberRange  = errors.New("is out of range for a")
)

// parse returns the bits of a literal. An error reads well between the literal and the type.
func (t numberType) parse(text string) (uint64, error) {
	digits, negative := withoutSign(text), strings.HasPrefix(text, "-")
	if !t.isFloat() {
		return t.parseInteger(digits, negative)
	}
	value, err := t.parseFloat(digits)
	if negative {
		value |= t.signBit()
	}
	return value, err
}

func (t numberType) parseInteger(digits string, negative bool) (uint64, error) {
	base, limit := 10, uint64(math.MaxUint64)>>(64-t.width)
	switch {
	case strings.HasPrefix(digits, "0x"), strings.HasPrefix(digits, "0X"):
		base, digits = 16, digits[2:]
	case strings.HasPrefix(digits, "0"):
		base = 8
	}
	switch {
	case negative && t.signed:
		limit = t.signBit()
	case negative:
		limit = 0
	case t.signed && base != 16: // Hexadecimal spells the bits, with the sign.
		limit = t.signBit() - 1
	}
	value, err := strconv.ParseUint(digits, base, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, errNumberSyntax
	case err != nil || value > limit:
		return 0, errNumberRange
	case negative:
		value = -value
	}
	return t.extend(value), nil
}

func (t numberType) parseFloat(digits string) (uint64, error) {
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		return t.parseHexFloat(hex)
	}
	// As in spirv-as, a narrow float is the nearest 32-bit one, cut toward zero.
	value, err := strconv.ParseFloat(digits, max(t.width, 32))
	if errors.Is(err, strconv.ErrSyntax) || !consistsOf(digits, "0123456789.eE+-") || withoutSign(digits) != digits {
		return 0, errNumberSyntax // ParseFloat also takes words, and a second sign.
	} else if err != nil {
		return 0, errNumberRange
	}
	fraction, exponent := math.Frexp(value)
	packed, fits := t.pack(uint64(fraction*(1<<53)), int64(exponent)-53)
	if !fits || packed >= t.firstNonFinite() {
		return 0, errNumberRange
	}
	return packed, nil
}

// parseHexFloat takes the highest exponent like any other, which spells the infinity and each NaN.
func (t numberType) parseHexFloat(text string) (uint64, error) {
	text, power, _ := strings.Cut(text, "p")
	whole, fraction, _ := strings.Cut(text, ".")
	if !consistsOf(whole+fraction, "0123456789abcdef") || !consistsOf(withoutSign(power), "0123456789") {
		return 0, errNumberSyntax
	}
	exponent, _ := strconv.ParseInt(power, 10, 40) // Out of range, it saturates, which is right.
	digits := strings.TrimLeft(whole+fraction, "0")
	kept := digits[:min(len(digits), 16)]
	significand, _ := strconv.ParseUint("0"+kept, 16, 64)
	packed, fits := t.pack(significand, exponent+4*int64(len(digits)-len(kept)-len(fraction)))
	switch {
	case fits:
		return packed, nil
	case t == e4m3Type:
		return 0, errNumberRange
	}
	return t.firstNonFinite(), nil
}

func consistsOf(text, letters string) bool { return text != "" && strings.Trim(text, letters) == "" }

func withoutSign(number string) string {
	if strings.IndexAny(number, "+-") == 0 {
		return number[1:]
	}
	return number
}

// pack returns the float for significand × 2^exponent, cut toward zero.
func (t numberType) pack(significand uint64, exponent int64) (packed uint64, fits bool) {
	if significand == 0 {
		return 0, true
	}
	zeros := bits.LeadingZeros64(significand)
	biased := exponent + int64(63-zeros+t.bias())
	significand = significand << zeros >> (63 - t.fractionBits())
	if biased < 1 {
		return significand >> (1 - biased), true
	}
	// The leading one of the significand adds the last 1 to the exponent.
	return uint64(biased-1)<<t.fractionBits() + significand, biased < 1<<t.exponentBits
}

// format spells a literal. It fails if the words are not what parse would make of any text.
func (t numberType) format(words []uint32) (text string, ok bool) {
	if len(words) != t.words() {
		return "", false
	}
	value := uint64(words[0])
	if len(words) == 2 {
		value |= uint64(words[1]) << 32
	}
	extended := t.extend(value)
	switch {
	case (extended^value)<<(64-32*len(words)) != 0:
		return "", false
	case t.isFloat():
		return t.formatFloat(value), true
	case t.signed:
		return strconv.FormatInt(int64(extended), 10), true
	}
	return strconv.FormatUint(value, 10), true
}

func (t numberType) formatFloat(value uint64) string {
	magnitude, one := value&^t.signBit(), uint64(1)<<t.fractionBits()
	if magnitude == 0 || one <= magnitude && magnitude < t.firstNonFinite() {
		switch t {
		case float32Type:
			return strconv.FormatFloat(float64(math.Float32frombits(uint32(value))), 'g', 9, 64)
		case float64Type:
			return strconv.FormatFloat(math.Float64frombits(value), 'g', 17, 64)
		}
	}
	sign := ""
	if magnitude != value {
		sign = "-"
	}
	if magnitude == 0 {
		return sign + "0x0p+0"
	}
	exponent := max(int(magnitude>>t.fractionBits()), 1) - t.bias()
	for ; magnitude < one; magnitude <<= 1 {
		exponent--
	}
	fraction := strings.TrimRight(fmt.Sprintf(".%016x", magnitude<<(64-t.fractionBits())), ".0")
	return fmt.Sprintf("%s0x1%sp%+d", sign, fraction, exponent)
}
