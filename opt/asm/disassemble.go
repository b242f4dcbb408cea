package asm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Options choose the look of a disassembly. The zero value is spirv-dis's default.
type Options struct {
	RawIDs   bool // Write ids as numbers, not as names such as %main and %v4float.
	NoHeader bool // Leave out the comments that give the version, generator and bound.
	NoIndent bool // Do not line up the opcodes.
}

// opcodeColumn is where opcodes line up.
const opcodeColumn = 15

// Disassemble returns the text of a module in either byte order. The module need not be valid
// or complete, but each instruction must fit its grammar, and each id the header's bound.
//
// Assemble reads the text back to the same instructions. What the grammar does not know is
// written as OpUnknown, and a string with control codes as bare words, so it is safe to print.
func Disassemble(module []byte, options Options) ([]byte, error) {
	binary, err := spirv.Parse(nil, module)
	if err != nil {
		return nil, err
	}
	d := disassembler{scope: newScope(), options: options, bound: binary.Bound()}
	hasUnknown, err := d.check(binary)
	if err != nil {
		return nil, err
	}
	// The ids in an unknown instruction are bare numbers, so no id may lose its own.
	if !options.RawIDs && !hasUnknown {
		d.names = friendlyNames(binary, d.numbers)
	}
	if !options.NoHeader {
		d.header(binary)
	}
	d.scope = newScope()
	for op, operands := range binary.All() {
		if fields, err := d.walker.Fields(op, operands); err == nil {
			d.instruction(op, fields)
		} else {
			d.unknownInstruction(op, operands)
		}
		d.define(op, operands)
	}
	return d.text, nil
}

type disassembler struct {
	scope
	options Options
	bound   uint32
	names   map[uint32]string
	text    []byte
}

// check finds the first malformed instruction, and whether any is beyond the grammar.
func (d *disassembler) check(binary spirv.Binary) (hasUnknown bool, err error) {
	at := spirv.HeaderWords
	for op, operands := range binary.All() {
		fields, err := d.walker.Fields(op, operands)
		if spirv.IsUnsupported(err) {
			hasUnknown, err = true, nil
		} else if err == nil {
			err = d.checkIDs(fields)
		}
		if err == nil && !d.define(op, operands) {
			err = errors.New("its result is defined twice")
		}
		if err != nil {
			return false, fmt.Errorf("%v at word %d: %w", op, at, err)
		}
		at += 1 + len(operands)
	}
	return hasUnknown, nil
}

func (d *disassembler) checkIDs(fields []spirv.Field) error {
	for _, f := range fields {
		if f.Kind.IsID() && (f.Words[0] == 0 || f.Words[0] >= d.bound) {
			return fmt.Errorf("id %d is out of range: the bound is %d", f.Words[0], d.bound)
		}
	}
	return nil
}

// generators holds the common tools of the Khronos registry.
var generators = [...]string{
	0:  "Khronos",
	6:  "Khronos LLVM/SPIR-V Translator",
	7:  "Khronos SPIR-V Tools Assembler",
	8:  "Khronos Glslang Reference Front End",
	13: "Google Shaderc over Glslang",
	14: "Google spiregg",
	15: "Google rspirv",
	17: "Khronos SPIR-V Tools Linker",
	21: "Google Clspv",
	23: "Google Tint Compiler",
	28: "gfx-rs community Naga",
	40: "Khronos Slang Compiler",
}

func (d *disassembler) header(b spirv.Binary) {
	number := int(b.Generator() >> 16)
	tool := fmt.Sprintf("Unknown(%d)", number)
	if number < len(generators) && generators[number] != "" {
		tool = generators[number]
	}
	d.text = fmt.Appendf(d.text, "; SPIR-V\n; Version: %d.%d\n; Generator: %s; %d\n; Bound: %d\n; Schema: %d\n",
		uint8(b.Version()>>16), uint8(b.Version()>>8), tool, uint16(b.Generator()), b.Bound(), b.Words[4])
}

// startLine writes everything before the operands.
func (d *disassembler) startLine(assignment, opcode string) {
	for i := len(assignment); i < opcodeColumn && !d.options.NoIndent; i++ {
		d.text = append(d.text, ' ')
	}
	d.text = append(append(d.text, assignment...), opcode...)
}

func (d *disassembler) unknownInstruction(op spirv.Op, operands []uint32) {
	d.startLine("", fmt.Sprintf("OpUnknown(%d, %d)", uint16(op), 1+len(operands)))
	for _, word := range operands {
		d.text = fmt.Appendf(d.text, " %d", word)
	}
	d.text = append(d.text, '\n')
}

func (d *disassembler) instruction(op spirv.Op, fields []spirv.Field) {
	assignment, comment := "", ""
	if i := slices.IndexFunc(fields, func(f spirv.Field) bool { return f.Kind == spirv.KindIdResult }); i >= 0 {
		assignment = "%" + nameOf(d.names, fields[i].Words[0]) + " = "
	}
	d.startLine(assignment, op.String())
	inWords := false // After one bare word the assembler has no grammar, and knows ids alone.
	for _, f := range fields {
		switch {
		case f.Kind == spirv.KindIdResult:
			continue
		case f.Kind.IsID():
			d.text = append(append(d.text, " %"...), nameOf(d.names, f.Words[0])...)
			continue
		}
		if text, ok := d.literal(op, fields, f); ok && !inWords {
			d.text = append(append(d.text, ' '), text...)
			continue
		}
		inWords = true
		for _, word := range f.Words {
			d.text = fmt.Appendf(d.text, " !%#08x", word)
		}
		if f.Kind == spirv.KindLiteralString {
			comment += " ; " + strconv.Quote(spirv.String(f.Words))
		}
	}
	d.text = append(append(d.text, comment...), '\n')
}

// literal spells f, one of an instruction's fields, unless only bare words can.
func (d *disassembler) literal(op spirv.Op, fields []spirv.Field, f spirv.Field) (text string, ok bool) {
	word := f.Words[0]
	switch f.Kind {
	case spirv.KindLiteralString:
		return quote(f.Words)
	case spirv.KindLiteralFloat:
		return float32Type.format(f.Words)
	case spirv.KindLiteralContextDependentNumber:
		typ, _ := d.literalType(op, fields[0].Words[0]) // An unknown type has no words, and so fails.
		return typ.format(f.Words)
	case spirv.KindLiteralSpecConstantOpInteger:
		return strings.TrimPrefix(spirv.Op(word).String(), "Op"), true
	case spirv.KindLiteralExtInstInteger:
		// spirv-as knows DebugPrintf and DebugBreak only by number.
		set, _ := d.walker.Import(fields[2].Words[0])
		info := set.Instruction(word)
		if info != nil && info.Name != "DebugPrintf" && info.Name != "DebugBreak" {
			return info.Name, true
		}
	}
	switch f.Kind.Info().Category {
	case spirv.CategoryValueEnum:
		return f.Kind.Enumerant(word).Name, true
	case spirv.CategoryBitEnum:
		return maskName(f.Kind, word), true
	}
	return uint32Type.format(f.Words)
}

func maskName(kind spirv.Kind, mask uint32) string {
	if mask == 0 {
		if none := kind.Enumerant(0); none != nil {
			return none.Name
		}
		return "None"
	}
	var names []string
	for ; mask != 0; mask &= mask - 1 {
		names = append(names, kind.Enumerant(mask&-mask).Name)
	}
	return strings.Join(names, "|")
}

var escaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

// quote spells a string. The text form has no escapes for control codes, so it fails for
// those that a terminal would obey, and for anything but zeros after the string's end.
func quote(words []uint32) (quoted string, ok bool) {
	text := spirv.String(words)
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !utf8.ValidString(text) || strings.ContainsFunc(strings.ReplaceAll(text, "\r\n", "\n"), isControl) {
		return "", false
	}
	return `"` + escaper.Replace(text) + `"`, words[len(words)-1]>>(len(text)%4*8) == 0
}
