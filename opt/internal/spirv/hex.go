package spirv

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"unicode"
)

// startsAsHex tells whether text begins with the first two bytes of the magic number, in either byte order.
func startsAsHex(text []byte) bool {
	skip := func(choices ...string) (found bool) {
		for i := 0; i < len(choices) && !found; i++ {
			text, found = bytes.CutPrefix(text, []byte(choices[i]))
		}
		return found
	}
	skipToDigits := func() {
		text = bytes.TrimLeft(text, ", \t\r\n\f")
		skip("0x", "0X", "x", "X")
	}
	skip("\uFEFF")
	skipToDigits()
	if skip("07", "7") {
		skipToDigits()
		return skip("23")
	} else if skip("03", "3") {
		skipToDigits()
		return skip("02", "2")
	}
	return false
}

// FromHex returns the little-endian binary form of a module that is written in hexadecimal, and any other data as
// it is. The text is a list of words or bytes with commas or white space between. Either all start with 0x or x, or
// none does and they have their leading zeros.
func FromHex(data []byte) (module []byte, err error) {
	if len(data) < 4 || len(data) > MaxModuleSize || data[0] == Magic&0xFF || data[0] == Magic>>24 || !startsAsHex(data) {
		return data, nil
	}
	size := 0 // Of each number, in bytes.
	for token := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == ',' || r == '\uFEFF' || unicode.IsSpace(r) }) {
		if x := bytes.IndexAny(token, "xX"); x < 0 && size == 0 {
			module, err = hex.AppendDecode(module, token)
		} else {
			digits := token[x+1:]
			if size == 0 {
				if size = 1; len(digits) > 2 {
					size = 4
				}
			}
			var n uint64
			n, err = strconv.ParseUint(string(digits), 16, 8*size)
			module = append(module, binary.BigEndian.AppendUint32(nil, uint32(n))[4-size:]...)
		}
		if err != nil {
			return nil, fmt.Errorf("hexadecimal text with %.20q in it", token)
		}
	}
	if len(module) >= 4 && binary.BigEndian.Uint32(module) == Magic {
		for rest := module; len(rest) >= 4; rest = rest[4:] {
			slices.Reverse(rest[:4])
		}
	}
	return module, nil
}
