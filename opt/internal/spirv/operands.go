package spirv

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Field is one operand of an actual instruction. Its kind is never a pair.
type Field struct {
	Kind  Kind
	Words []uint32
}

// UnsupportedError reports something that may be valid but that this program cannot work on.
type UnsupportedError struct{ What string }

func (e *UnsupportedError) Error() string { return e.What }

var (
	errTooFew  = errors.New("too few operands")
	errTooMany = errors.New("too many operands")
	errString  = errors.New("string with no terminator")
)

// Classify cuts words into the operands that the grammar asks for, and appends them to fields.
// caseWords is the width in words of an OpSwitch literal, and matters for nothing else.
func Classify(fields []Field, grammar []Operand, words []uint32, caseWords int) ([]Field, error) {
	c := classifier{fields, words, caseWords}
	if err := c.operands(grammar); err != nil {
		return fields, err
	}
	if len(c.rest) > 0 {
		return fields, errTooMany
	}
	return c.fields, nil
}

type classifier struct {
	fields    []Field
	rest      []uint32
	caseWords int
}

func (c *classifier) operands(grammar []Operand) error {
	for _, o := range grammar {
		for again := o.Count == One || len(c.rest) > 0; again; again = o.Count == Many && len(c.rest) > 0 {
			if err := c.operand(o.Kind); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *classifier) take(kind Kind, n int) error {
	if n > len(c.rest) {
		return errTooFew
	}
	c.fields, c.rest = append(c.fields, Field{kind, c.rest[:n]}), c.rest[n:]
	return nil
}

func (c *classifier) pair(first Kind, n int, second Kind) error {
	if err := c.take(first, n); err != nil {
		return err
	}
	return c.take(second, 1)
}

func (c *classifier) operand(kind Kind) error {
	if len(c.rest) == 0 {
		return errTooFew
	}
	word := c.rest[0]
	switch kind {
	case KindLiteralString:
		last := slices.IndexFunc(c.rest, func(w uint32) bool { return (w-0x01010101)&^w&0x80808080 != 0 })
		if last < 0 {
			return errString
		}
		return c.take(kind, last+1)
	case KindLiteralContextDependentNumber:
		return c.take(kind, len(c.rest))
	case KindPairLiteralIntegerIdRef:
		return c.pair(KindLiteralContextDependentNumber, c.caseWords, KindIdRef)
	case KindPairIdRefLiteralInteger:
		return c.pair(KindIdRef, 1, KindLiteralInteger)
	case KindPairIdRefIdRef:
		return c.pair(KindIdRef, 1, KindIdRef)
	}
	c.fields, c.rest = append(c.fields, Field{kind, c.rest[:1]}), c.rest[1:]
	switch {
	case kind == KindLiteralSpecConstantOpInteger:
		info := Op(word).Info()
		if word > 0xFFFF || info == nil || !info.HasType || !info.HasResult || Op(word) == OpSpecConstantOp {
			return fmt.Errorf("opcode %d is no operation on constants", word)
		}
		return c.operands(info.Operands[2:])
	case kinds[kind].Category == CategoryValueEnum:
		return c.parameters(kind, word)
	case kinds[kind].Category == CategoryBitEnum:
		for ; word != 0; word &= word - 1 {
			if err := c.parameters(kind, word&-word); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *classifier) parameters(kind Kind, value uint32) error {
	e := kind.Enumerant(value)
	if e == nil {
		return &UnsupportedError{fmt.Sprintf("unknown %s %d", kinds[kind].Name, value)}
	}
	return c.operands(e.Operands)
}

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
