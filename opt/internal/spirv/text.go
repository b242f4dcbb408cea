package spirv

import (
	"encoding/binary"
	"slices"
)

// String returns the literal string at the start of words.
func String(words []uint32) string {
	text := make([]byte, 0, 4*len(words))
	for _, word := range words {
		text = binary.LittleEndian.AppendUint32(text, word)
		if end := slices.Index(text[len(text)-4:], 0); end >= 0 {
			return string(text[:len(text)-4+end])
		}
	}
	return string(text)
}

// AppendString appends text to words as a literal string.
func AppendString(words []uint32, text string) []uint32 {
	for ; ; text = text[4:] {
		var chunk [4]byte
		n := copy(chunk[:], text)
		words = append(words, binary.LittleEndian.Uint32(chunk[:]))
		if n < 4 {
			return words
		}
	}
}

// StringWords returns how many words the string at the start of words takes, or 0 if it has no terminator.
func StringWords(words []uint32) int {
	for i, word := range words {
		if (word-0x01010101)&^word&0x80808080 != 0 { // It has a zero byte.
			return i + 1
		}
	}
	return 0
}
