// Package asm converts between SPIR-V modules and the standard text form, as
// spirv-as reads it and spirv-dis writes it. It is safe for concurrent use.
package asm

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Error is a mistake in assembly text.
type Error struct {
	Line, Column int // From 1. Columns count characters.
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }

// idLimit is the id bound that every consumer of SPIR-V must accept.
const idLimit = 0x3FFFFF

// Assemble returns the little-endian module that text spells. It checks the syntax
// and does not validate. Its errors are of type *Error.
//
// Numeric ids from 1 to 4194302 keep their numbers, and all others get the lowest free
// ones. The version is 1.6, unless a comment such as "; Version: 1.3" precedes the code.
func Assemble(text []byte) ([]byte, error) {
	source, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(text))
	if err != nil {
		return nil, &Error{1, 1, err.Error()}
	}
	if hasCRLF(source) {
		source = strings.ReplaceAll(source, "\r\n", "\n")
	}
	a := assembler{
		lexer: newLexer(source),
		scope: newScope(),
		words: []uint32{spirv.Magic, spirv.Version16, 0, 0, 0},
		ids:   map[string]uint32{},
		taken: map[uint32]bool{0: true},
	}
	if err := a.checkIsText(); err != nil {
		return nil, err
	}
	header := source[:a.token.offset]
	a.reserveNumericIDs()
	for a.token.text != "" {
		if err := a.instruction(); err != nil {
			return nil, err
		}
	}
	a.finishHeader(header)
	return spirv.Binary{Words: a.words}.Bytes(), nil
}

type assembler struct {
	lexer
	scope
	words []uint32

	ids     map[string]uint32
	taken   map[uint32]bool
	lastID  uint32 // The last one given to a name.
	highest uint32
	hasRaw  bool // Some words were given as numbers, so they may be ids above highest.

	// Of the instruction under way:
	op      spirv.Op
	start   int             // Its first word.
	result  token           // Until it is written.
	pending []spirv.Operand // What the grammar still asks for, with the next one last.
}

// checkIsText names the usual mistakes in place of a complaint about the first token.
func (a *assembler) checkIsText() error {
	switch {
	case strings.HasPrefix(a.text, "\x03\x02\x23\x07"), strings.HasPrefix(a.text, "\x07\x23\x02\x03"):
		return a.errorAt(token{}, "a binary module, not assembly text")
	case a.token.text == "#version":
		return a.errorAt(a.token, "GLSL source text, not SPIR-V assembly")
	}
	return nil
}

func (a *assembler) reserveNumericIDs() {
	for l := a.lexer; l.token.text != ""; {
		if t := l.take().text; len(t) > 1 && t[0] == '%' && '1' <= t[1] && t[1] <= '9' {
			if id, err := strconv.ParseUint(t[1:], 10, 32); err == nil && id < idLimit {
				a.ids[t], a.taken[uint32(id)], a.highest = uint32(id), true, max(a.highest, uint32(id))
			}
		}
	}
}

func (a *assembler) finishHeader(comments string) {
	if minor, ok := numberIn(comments, "Version: 1.%d"); ok && minor < 10 {
		a.words[1] = spirv.Version10 | uint32(minor)<<8
	}
	a.words[3] = a.highest + 1
	if bound, ok := numberIn(comments, "Bound: %d"); ok && a.hasRaw {
		a.words[3] = max(a.words[3], uint32(min(bound, math.MaxUint32)))
	}
}

// numberIn returns the number in the first comment that has the format, whatever its spaces.
func numberIn(comments, format string) (number uint64, ok bool) {
	name, value, _ := strings.Cut(format, " ")
	for comment := range strings.SplitSeq(comments, ";") {
		if rest, named := strings.CutPrefix(strings.TrimSpace(comment), name); named {
			if _, err := fmt.Sscanf(strings.TrimSpace(rest), value, &number); err == nil {
				return number, true
			}
		}
	}
	return 0, false
}

var opcodes = sync.OnceValue(func() map[string]*spirv.Instruction {
	byName := map[string]*spirv.Instruction{}
	all := spirv.Instructions()
	for i := range all {
		byName[all[i].Name] = &all[i]
		for _, alias := range all[i].Aliases {
			byName[alias] = &all[i]
		}
	}
	return byName
})

func (a *assembler) instruction() error {
	first := a.token
	if first.startsWith('!') { // The text gives the word count too, right or wrong.
		return a.rawOperands()
	}
	a.start, a.words = len(a.words), append(a.words, 0)
	parse := a.knownInstruction
	if first.text == "OpUnknown" {
		parse = a.unknownInstruction
	}
	if err := parse(); err != nil {
		return err
	}
	count := len(a.words) - a.start
	switch {
	case count > spirv.MaxWords:
		return a.errorAt(first, "instruction of %d words: the limit is %d", count, spirv.MaxWords)
	case len(a.words) > spirv.MaxModuleSize/4:
		return a.errorAt(first, "the module is larger than the limit of %d MiB", spirv.MaxModuleSize>>20)
	case !a.define(a.op, a.words[a.start+1:]):
		return a.errorAt(first, "%v is defined twice", first)
	}
	a.words[a.start] = uint32(count)<<16 | uint32(a.op)
	return nil
}

func (a *assembler) knownInstruction() error {
	if a.next.text == "=" {
		a.result = a.take()
		a.take()
	}
	name := a.take()
	info := opcodes()[name.text]
	switch {
	case info == nil && strings.HasPrefix(name.text, "Op"):
		return a.errorAt(name, "unknown instruction %v", name)
	case info == nil:
		return a.errorAt(name, "expected an instruction, found %v", name)
	case info.HasResult && a.result.text == "":
		return a.errorAt(name, "%s needs a result: write %%name = %[1]s", name.text)
	case !info.HasResult && a.result.text != "":
		return a.errorAt(a.result, "%s has no result", name.text)
	}
	a.op, a.pending = spirv.Op(info.Opcode), a.pending[:0]
	a.expect(info.Operands...)
	return a.operands(name)
}

// unknownInstruction reads "OpUnknown(opcode, word count)" and the words after it.
func (a *assembler) unknownInstruction() error {
	name := a.take()
	open, opcode, comma, count, closing := a.take(), a.take(), a.take(), a.take(), a.take()
	op, err := numberType{width: 16}.parse(opcode.text)
	if err != nil || open.text != "(" || comma.text != "," || closing.text != ")" {
		return a.errorAt(name, "expected OpUnknown(opcode, word count)")
	}
	a.op = spirv.Op(op)
	if err := a.rawOperands(); err != nil {
		return err
	}
	if stated, err := uint32Type.parse(count.text); err != nil || stated != uint64(len(a.words)-a.start) {
		return a.errorAt(count, "the word count is %d, not %v", len(a.words)-a.start, count)
	}
	return nil
}

// expect puts operands before those that are pending.
func (a *assembler) expect(operands ...spirv.Operand) {
	for _, o := range slices.Backward(operands) {
		a.pending = append(a.pending, o)
	}
}

func (a *assembler) operands(name token) error {
	for len(a.pending) > 0 {
		o := a.pending[len(a.pending)-1]
		if o.Count != spirv.Many || a.atInstruction() {
			a.pending = a.pending[:len(a.pending)-1]
		}
		var err error
		switch {
		case o.Kind == spirv.KindIdResult:
			err = a.writeResult()
		case a.atInstruction() && o.Count == spirv.One:
			err = a.errorAt(name, "%s lacks an operand: expected %s", name.text, describe(o.Kind))
		case a.atInstruction():
		case a.token.startsWith('!'):
			return a.rawOperands()
		default:
			err = a.operand(o.Kind, a.take())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *assembler) writeResult() error {
	result := a.result
	a.result = token{}
	return a.id(result)
}

// rawOperands reads the rest of an instruction with no grammar: ids, strings and one-word numbers.
func (a *assembler) rawOperands() error {
	a.hasRaw = true
	for again := a.token.startsWith('!') || !a.atInstruction(); again; again = !a.atInstruction() {
		var err error
		switch t := a.take(); {
		case t.startsWith('!'):
			err = a.number(token{t.text[1:], t.offset + 1}, uint32Type)
		case t.startsWith('%'):
			err = a.id(t)
		case t.startsWith('"'):
			err = a.string(t)
		case strings.Contains(t.text, "."):
			err = a.number(t, float32Type)
		case t.startsWith('-'):
			err = a.number(t, int32Type)
		default:
			err = a.number(t, uint32Type)
		}
		if err == nil && a.result.text != "" { // The raw word was the result's type.
			err = a.writeResult()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
