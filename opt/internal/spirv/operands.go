package spirv

import (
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

// IsUnsupported tells whether err is or wraps an *UnsupportedError.
func IsUnsupported(err error) bool {
	_, ok := errors.AsType[*UnsupportedError](err)
	return ok
}

var (
	errTooFew  = errors.New("too few operands")
	errTooMany = errors.New("too many operands")
	errString  = errors.New("string with no terminator")
)

// firstExtensionOp is the lowest opcode that Khronos gives to extensions, whose revisions may add operands.
const firstExtensionOp = 4096

// Walker cuts the instructions of one module into operands. The form of a switch depends on its selector's
// type, and that of an extended instruction on its set, so each instruction, in order, must go to Fields or Skip.
type Walker struct {
	imports map[uint32]*ExtSet // Nil for a set that the grammar lacks.
	wide    map[uint32]bool    // The integer types of two words, and their values.

	fields    []Field
	rest      []uint32
	caseWords int
	unknown   error // About the first thing in the instruction that the grammar lacks.
}

// Reset readies w for another module.
func (w *Walker) Reset() {
	clear(w.imports)
	w.wide = nil
}

// Import returns the set that an earlier OpExtInstImport has given the id, which is nil if the grammar lacks it.
func (w *Walker) Import(id uint32) (set *ExtSet, imported bool) {
	set, imported = w.imports[id]
	return set, imported
}

// Skip passes an instruction whose operands the caller does not need.
func (w *Walker) Skip(op Op, words []uint32) {
	if op == OpExtInstImport || op == OpTypeInt || w.wide != nil {
		w.learn(op, words)
	}
}

// NeedsValues tells whether Skip must see the instructions in functions too.
func (w *Walker) NeedsValues() bool { return w.wide != nil }

func (w *Walker) learn(op Op, words []uint32) {
	switch info := op.Info(); {
	case info == nil || len(words) < 2:
	case op == OpExtInstImport:
		if w.imports == nil {
			w.imports = map[uint32]*ExtSet{}
		}
		w.imports[words[0]] = FindExtSet(String(words[1:]))
	case op == OpTypeInt && words[1] > 32:
		if w.wide == nil {
			w.wide = map[uint32]bool{}
		}
		w.wide[words[0]] = true
	case info.HasType && w.wide[words[0]]:
		w.wide[words[1]] = true
	}
}

// Fields returns the operands in words, the type and the result among them. They last until the next call.
//
// Where the instruction goes beyond the grammar, the error is an *UnsupportedError, and the fields still
// cover all words: any that may or may not be ids are in a last field of KindUnknown.
func (w *Walker) Fields(op Op, words []uint32) ([]Field, error) {
	w.Skip(op, words)
	w.fields, w.rest, w.unknown = w.fields[:0], words, nil
	err := w.instruction(op)
	if err == nil && len(w.rest) > 0 {
		if err = errTooMany; op >= firstExtensionOp {
			err = w.giveUp("more operands than the grammar has")
		}
	}
	switch {
	case err == nil || errors.Is(err, errUnknownRest):
		return w.fields, w.unknown
	case w.unknown != nil: // It has operands of its own after all.
		return append(w.fields[:0], Field{KindUnknown, words}), w.unknown
	}
	return nil, err
}

// errUnknownRest ends the walk through an instruction of which no more can be told.
var errUnknownRest = errors.New("unknown operands")

func (w *Walker) noteUnknown(format string, args ...any) {
	if w.unknown == nil {
		w.unknown = &UnsupportedError{fmt.Sprintf(format, args...)}
	}
}

func (w *Walker) giveUp(format string, args ...any) error {
	if w.noteUnknown(format, args...); len(w.rest) > 0 {
		w.fields, w.rest = append(w.fields, Field{KindUnknown, w.rest}), nil
	}
	return errUnknownRest
}

func (w *Walker) instruction(op Op) error {
	info, words := op.Info(), w.rest
	switch w.caseWords = 1; {
	case info == nil:
		return w.giveUp("unknown opcode")
	case op == OpSwitch && len(words) > 0 && w.wide[words[0]]:
		w.caseWords = 2
	case op.IsExtInst():
		const head = 4 // The type, the result, the set and the number.
		if err := w.operands(info.Operands[:head]); err != nil {
			return err
		}
		set, imported := w.imports[words[2]]
		grammar, known := set.Operands(words[3])
		switch {
		case !imported:
			return w.giveUp("%%%d is no imported instruction set", words[2])
		case set == nil:
			return w.giveUp("unknown instruction set")
		case !known:
			return w.giveUp("unknown instruction %d of %q", words[3], set.Name)
		}
		return w.operands(grammar)
	}
	return w.operands(info.Operands)
}

func (w *Walker) operands(grammar []Operand) error {
	for _, o := range grammar {
		for again := o.Count == One || len(w.rest) > 0; again; again = o.Count == Many && len(w.rest) > 0 {
			if err := w.operand(o.Kind); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Walker) take(kind Kind, n int) error {
	if n > len(w.rest) {
		return errTooFew
	}
	w.fields, w.rest = append(w.fields, Field{kind, w.rest[:n]}), w.rest[n:]
	return nil
}

func (w *Walker) pair(first Kind, n int, second Kind) error {
	if err := w.take(first, n); err != nil {
		return err
	}
	return w.take(second, 1)
}

func (w *Walker) operand(kind Kind) error {
	if len(w.rest) == 0 {
		return errTooFew
	}
	word := w.rest[0]
	switch kind {
	case KindLiteralString:
		if n := StringWords(w.rest); n > 0 {
			return w.take(kind, n)
		}
		return errString
	case KindLiteralContextDependentNumber:
		return w.take(kind, len(w.rest))
	case KindPairLiteralIntegerIdRef:
		return w.pair(KindLiteralContextDependentNumber, w.caseWords, KindIdRef)
	case KindPairIdRefLiteralInteger:
		return w.pair(KindIdRef, 1, KindLiteralInteger)
	case KindPairIdRefIdRef:
		return w.pair(KindIdRef, 1, KindIdRef)
	}
	w.fields, w.rest = append(w.fields, Field{kind, w.rest[:1]}), w.rest[1:]
	switch {
	case kind == KindLiteralSpecConstantOpInteger:
		return w.constantOperation(word)
	case kinds[kind].Category == CategoryValueEnum:
		return w.parameters(kind, word)
	case kinds[kind].Category == CategoryBitEnum:
		for ; word != 0; word &= word - 1 {
			if err := w.parameters(kind, word&-word); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Walker) constantOperation(number uint32) error {
	op := Op(number)
	switch info := op.Info(); {
	case number <= 0xFFFF && (info == nil || op.IsExtInst()):
		return w.giveUp("unknown operation %d on constants", number)
	case number > 0xFFFF || !info.HasType || !info.HasResult || op == OpSpecConstantOp:
		return fmt.Errorf("opcode %d is no operation on constants", number)
	default:
		return w.operands(info.Operands[2:])
	}
}

// parameters reads what follows an enumerant. A new one is taken to have nothing after it if none of its kind has.
func (w *Walker) parameters(kind Kind, value uint32) error {
	if e := kind.Enumerant(value); e != nil {
		return w.operands(e.Operands)
	}
	if slices.ContainsFunc(kinds[kind].Enumerants, func(e Enumerant) bool { return e.Operands != nil }) {
		return w.giveUp("unknown %s %d", kinds[kind].Name, value)
	}
	w.noteUnknown("unknown %s %d", kinds[kind].Name, value)
	return nil
}
