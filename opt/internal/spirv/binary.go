package spirv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// Facts and limits of the binary form.
const (
	Magic         = 0x07230203
	HeaderWords   = 5
	MaxWords      = 0xFFFF    // In one instruction.
	MaxModuleSize = 256 << 20 // In bytes.
	UndefinedLane = 0xFFFFFFFF
)

// Binary is a module as words in the machine's order. Its instructions end exactly at its end.
type Binary struct {
	Words     []uint32 // With the header.
	BigEndian bool     // The byte order of the file.
}

// Version returns the header's version word.
func (b Binary) Version() uint32 { return b.Words[1] }

// Generator returns the header's word for the tool that made the module.
func (b Binary) Generator() uint32 { return b.Words[2] }

// Bound returns the number that the header promises all ids to stay below.
func (b Binary) Bound() uint32 { return b.Words[3] }

// Parse checks the header and the framing of data, and puts its words into buffer, which it may grow.
func Parse(buffer []uint32, data []byte) (Binary, error) {
	return parse(data, func(data []byte) []uint32 { return copyWords(buffer, data) })
}

// View is Parse for a caller that changes no word. Where it can, it shares the memory of data.
func View(data []byte) (Binary, error) {
	return parse(data, func(data []byte) []uint32 {
		if first := unsafe.Pointer(unsafe.SliceData(data)); uintptr(first)%4 == 0 && binary.NativeEndian.Uint32(data) == Magic {
			return unsafe.Slice((*uint32)(first), len(data)/4)
		}
		return copyWords(nil, data)
	})
}

func copyWords(buffer []uint32, data []byte) []uint32 {
	words := slices.Grow(buffer[:0], len(data)/4)[:len(data)/4]
	if copy(bytesOf(words), data); words[0] != Magic {
		for i, word := range words {
			words[i] = bits.ReverseBytes32(word)
		}
	}
	return words
}

func parse(data []byte, wordsOf func([]byte) []uint32) (Binary, error) {
	data, err := FromHex(data)
	switch {
	case err != nil:
		return Binary{}, err
	case len(data) == 0:
		return Binary{}, errors.New("empty file")
	case len(data) > MaxModuleSize:
		return Binary{}, fmt.Errorf("larger than the limit of %d MiB", MaxModuleSize>>20)
	case len(data) < 4:
		return Binary{}, errors.New("cut short: no SPIR-V header")
	}
	b := Binary{BigEndian: binary.BigEndian.Uint32(data) == Magic}
	if !b.BigEndian && binary.LittleEndian.Uint32(data) != Magic {
		return Binary{}, notSPIRV(data)
	}
	if len(data) < 4*HeaderWords || len(data)%4 != 0 {
		return Binary{}, fmt.Errorf("cut short at byte %d", len(data))
	}
	b.Words = wordsOf(data)
	for at := HeaderWords; at < len(b.Words); {
		count := int(b.Words[at] >> 16)
		if count == 0 {
			return Binary{}, fmt.Errorf("instruction of no length at word %d", at)
		}
		if at+count > len(b.Words) {
			return Binary{}, fmt.Errorf("cut short inside %v at word %d", Op(b.Words[at]), at)
		}
		at += count
	}
	return b, nil
}

// notSPIRV names the usual mistakes: a source file, or assembly, in place of a module.
func notSPIRV(data []byte) error {
	start := data[:min(len(data), 4096)]
	switch {
	case bytes.Contains(start, []byte("OpCapability")) || bytes.Contains(start, []byte("; SPIR-V")):
		return errors.New("SPIR-V assembly text, not a binary module: assemble it first")
	case bytes.Contains(start, []byte("#version")):
		return errors.New("GLSL source text, not a SPIR-V module: compile it first")
	case utf8.Valid(start) && !bytes.Contains(start, []byte{0}):
		return errors.New("text, not a SPIR-V module")
	}
	return errors.New("not a SPIR-V module: wrong magic number")
}

// All yields each instruction's opcode and the words after it.
func (b Binary) All() iter.Seq2[Op, []uint32] {
	return func(yield func(Op, []uint32) bool) {
		for rest := b.Words[HeaderWords:]; len(rest) > 0; {
			count := rest[0] >> 16
			if !yield(Op(rest[0]), rest[1:count:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}

// Bytes returns the module as a file.
func (b Binary) Bytes() []byte { return Binary{slices.Clone(b.Words), b.BigEndian}.IntoBytes() }

// IntoBytes is Bytes in the memory of the words, which are of no use afterwards.
func (b Binary) IntoBytes() []byte {
	data := bytesOf(b.Words)
	if (binary.BigEndian.Uint32(data) == Magic) != b.BigEndian {
		for word := range slices.Chunk(data, 4) {
			slices.Reverse(word)
		}
	}
	return data
}

// bytesOf returns the memory of words.
func bytesOf(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

// Complete returns nil if no function is open, and every entry point, export and
// call target is defined. With Parse, that tells a module from each of its prefixes.
func (b Binary) Complete() error {
	defined := map[uint32]bool{}
	linked := map[uint32]bool{} // Imports and exports that are not yet defined.
	var wanted []uint32
	var open, hasModel, mayLackEntry, hasEntry bool
	for op, words := range b.All() {
		switch {
		case op == OpCapability && len(words) == 1:
			mayLackEntry = mayLackEntry || words[0] == CapabilityLinkage || words[0] == CapabilityGraphARM
		case op == OpMemoryModel:
			hasModel = true
		case op == OpEntryPoint && len(words) > 1:
			hasEntry, wanted = true, append(wanted, words[1])
		case op == OpConditionalEntryPointINTEL && len(words) > 2:
			hasEntry, wanted = true, append(wanted, words[2])
		case op == OpDecorate && len(words) > 1 && words[1] == DecorationLinkageAttributes:
			linked[words[0]] = true
		case op == OpFunctionCall && len(words) > 2:
			wanted = append(wanted, words[2])
			delete(linked, words[1])
		case op == OpFunction && len(words) > 1:
			open, defined[words[1]] = true, true
			delete(linked, words[1])
		case op == OpFunctionEnd:
			open = false
		case len(linked) > 0:
			delete(linked, op.result(words))
		}
	}
	switch {
	case open:
		return errors.New("cut short inside a function")
	case !hasModel:
		return errors.New("cut short: no OpMemoryModel")
	case !hasEntry && !mayLackEntry:
		return errors.New("cut short: no entry point")
	}
	for _, id := range wanted {
		if !defined[id] {
			return fmt.Errorf("cut short: function %%%d is not defined", id)
		}
	}
	if len(linked) > 0 {
		return fmt.Errorf("cut short: %%%d has linkage but is not defined", slices.Min(slices.Collect(maps.Keys(linked))))
	}
	return nil
}

// result returns the id that an instruction defines, or 0.
func (op Op) result(words []uint32) uint32 {
	switch info := op.Info(); {
	case info == nil || !info.HasResult || len(words) == 0:
		return 0
	case info.HasType && len(words) > 1:
		return words[1]
	}
	return words[0]
}
