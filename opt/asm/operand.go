package asm

import (
	"slices"
	"strings"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// operand writes t as an operand of the given kind, and expects whatever that brings with it.
func (a *assembler) operand(kind spirv.Kind, t token) error {
	switch kind {
	case spirv.KindLiteralString:
		return a.string(t)
	case spirv.KindLiteralInteger:
		return a.number(t, uint32Type)
	case spirv.KindLiteralFloat:
		return a.number(t, float32Type)
	case spirv.KindLiteralContextDependentNumber:
		return a.typedNumber(t)
	case spirv.KindLiteralExtInstInteger:
		return a.extendedInstruction(t)
	case spirv.KindLiteralSpecConstantOpInteger:
		return a.constantOperation(t)
	case spirv.KindPairLiteralIntegerIdRef:
		a.expect(spirv.Operand{Kind: spirv.KindIdRef})
		return a.typedNumber(t)
	case spirv.KindPairIdRefLiteralInteger:
		a.expect(spirv.Operand{Kind: spirv.KindLiteralInteger})
		return a.id(t)
	case spirv.KindPairIdRefIdRef:
		a.expect(spirv.Operand{Kind: spirv.KindIdRef})
		return a.id(t)
	}
	switch kind.Info().Category {
	case spirv.CategoryValueEnum:
		return a.enumerant(kind, t)
	case spirv.CategoryBitEnum:
		return a.mask(kind, t)
	}
	return a.id(t)
}

// describe names a kind of operand for a message.
func describe(kind spirv.Kind) string {
	switch {
	case kind.IsID():
		return "an id"
	case kind == spirv.KindLiteralString:
		return "a string"
	case kind == spirv.KindLiteralExtInstInteger, kind == spirv.KindLiteralSpecConstantOpInteger:
		return "the name of an operation"
	case kind.Info().Category == spirv.CategoryLiteral:
		return "a number"
	}
	return kind.Info().Name
}

func isNameCharacter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_'
}

func (a *assembler) id(t token) error {
	id, seen := a.ids[t.text]
	if !seen {
		if !t.startsWith('%') {
			return a.errorAt(t, "expected an id, found %v", t)
		}
		if t.text == "%" || strings.ContainsFunc(t.text[1:], func(r rune) bool { return !isNameCharacter(r) && r != '.' && r != '-' }) {
			return a.errorAt(t, "%v is no name for an id: use letters, digits and _", t)
		}
		for a.lastID++; a.taken[a.lastID]; {
			a.lastID++
		}
		id, a.ids[t.text], a.highest = a.lastID, a.lastID, max(a.highest, a.lastID)
	}
	a.words = append(a.words, id)
	return nil
}

func (a *assembler) string(t token) error {
	if !t.startsWith('"') {
		return a.errorAt(t, "expected a string, found %v", t)
	}
	text, closed := unquote(t.text)
	if !closed {
		return a.errorAt(t, "string with no closing quote")
	}
	if strings.Contains(text, "\x00") {
		return a.errorAt(t, "string with a zero byte")
	}
	a.words = spirv.AppendString(a.words, text)
	return nil
}

func (a *assembler) number(t token, typ numberType) error {
	value, err := typ.parse(t.text)
	if err != nil {
		return a.errorAt(t, "%.40q %v %v", t.text, err, typ)
	}
	a.words = append(a.words, uint32(value))
	if typ.words() == 2 {
		a.words = append(a.words, uint32(value>>32))
	}
	return nil
}

func (a *assembler) typedNumber(t token) error {
	typ, ok := a.literalType(a.op, a.words[a.start+1])
	if !ok {
		return a.errorAt(t, "the type of %v must be an integer or float type of up to 64 bits, declared before it", t)
	}
	return a.number(t, typ)
}

func (a *assembler) extendedInstruction(t token) error {
	set, ok := a.walker.Import(a.words[len(a.words)-1])
	if !ok {
		return a.errorAt(t, "the id before %v is no result of an earlier OpExtInstImport", t)
	}
	number, err := uint32Type.parse(t.text)
	if err != nil {
		if set == nil || set.Instructions == nil {
			return a.errorAt(t, "expected a number, since the instruction set is unknown, found %v", t)
		}
		i := slices.IndexFunc(set.Instructions, func(in spirv.Instruction) bool {
			return in.Name == t.text || slices.Contains(in.Aliases, t.text)
		})
		if i < 0 {
			return a.errorAt(t, "%s has no instruction %v", strings.TrimSuffix(set.Name, "."), t)
		}
		number = uint64(set.Instructions[i].Opcode)
	}
	operands, _ := set.Operands(uint32(number))
	a.words, a.pending = append(a.words, uint32(number)), a.pending[:0]
	a.expect(operands...)
	return nil
}

func (a *assembler) constantOperation(t token) error {
	info := opcodes()["Op"+t.text]
	if info == nil || !info.HasType || !info.HasResult || spirv.Op(info.Opcode) == spirv.OpSpecConstantOp {
		return a.errorAt(t, "%v is no operation on constants", t)
	}
	a.words = append(a.words, info.Opcode)
	a.expect(info.Operands[2:]...)
	return nil
}

func findEnumerant(kind spirv.Kind, name string) *spirv.Enumerant {
	list := kind.Info().Enumerants
	for i := range list {
		if list[i].Name == name || slices.Contains(list[i].Aliases, name) {
			return &list[i]
		}
	}
	return nil
}

func (a *assembler) enumerant(kind spirv.Kind, t token) error {
	e := findEnumerant(kind, t.text)
	if e == nil {
		return a.errorAt(t, "unknown %s %v", kind.Info().Name, t)
	}
	a.words = append(a.words, e.Value)
	a.expect(e.Operands...)
	return nil
}

func (a *assembler) mask(kind spirv.Kind, t token) error {
	var mask uint32
	for name := range strings.SplitSeq(t.text, "|") {
		if e := findEnumerant(kind, name); e != nil {
			mask |= e.Value
		} else if name != "None" {
			return a.errorAt(t, "unknown %s %.40q", kind.Info().Name, name)
		}
	}
	a.words = append(a.words, mask)
	// The operands of the lowest bit come first, whatever the order of the names.
	for bit := uint32(1 << 31); bit != 0; bit >>= 1 {
		if mask&bit == 0 {
			continue
		}
		if e := kind.Enumerant(bit); e != nil {
			a.expect(e.Operands...)
		}
	}
	return nil
}
