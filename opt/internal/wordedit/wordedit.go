// Package wordedit edits a module as a list of instructions of which it knows only
// which words are ids. That is enough to strip and to renumber, it is much quicker
// than building the optimizer's graph, and it leaves everything else as it was.
package wordedit

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Module is a module whose ids have been replaced by indexes into a table.
type Module struct {
	binary spirv.Binary
	isID   []bool // For each word.
	insts  []inst
	ids    []id // The first is not used.
}

// inst is the place of an instruction among the words.
type inst struct {
	start   uint32
	result  uint32 // The index of its id, or 0.
	unknown uint16 // How many of its last words may or may not be ids.
}

type id struct {
	old       uint32
	mayBeUsed bool   // Its old number is among words that the grammar says nothing of.
	number    uint32 // What Bytes writes; with 0, the next number that is free.
	def       uint32 // Where its instruction starts, or 0.
}

func (m *Module) op(in inst) spirv.Op { return spirv.Op(m.binary.Words[in.start]) }

// operands returns the words of an instruction after the first.
func (m *Module) operands(in inst) []uint32 {
	return m.binary.Words[in.start+1 : in.start+m.binary.Words[in.start]>>16]
}

// uses yields the ids that an instruction mentions, but for its result.
func (m *Module) uses(in inst) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, word := range m.operands(in) {
			if m.isID[int(in.start)+1+i] && word != in.result && !yield(word) {
				return
			}
		}
	}
}

// Len returns the number of instructions.
func (m *Module) Len() int { return len(m.insts) }

// KeepsIDs tells whether ids cannot be renumbered, because words of an instruction that is newer than the grammar may be ids.
func (m *Module) KeepsIDs() bool {
	return slices.ContainsFunc(m.insts, func(in inst) bool { return in.unknown > 0 })
}

// Bytes returns the module as a file. Unless it keeps its ids or Canonicalize has numbered them, they count up from 1 in order of mention.
func (m *Module) Bytes(idLimit uint32) ([]byte, error) {
	out := append(make([]uint32, 0, len(m.binary.Words)), m.binary.Words[:spirv.HeaderWords]...)
	last := uint32(0)
	if m.KeepsIDs() {
		for i := range m.ids {
			m.ids[i].number = m.ids[i].old
		}
		last = m.binary.Bound() - 1
	}
	for _, in := range m.insts {
		out = append(out, m.binary.Words[in.start])
		for i, word := range m.operands(in) {
			if m.isID[int(in.start)+1+i] {
				if m.ids[word].number == 0 {
					m.ids[word].number = last + 1
				}
				word = m.ids[word].number
				last = max(last, word)
			}
			out = append(out, word)
		}
	}
	if out[3] = last + 1; out[3] > idLimit {
		return nil, fmt.Errorf("the result's id bound %d passes the limit of %d", out[3], idLimit)
	}
	return spirv.Binary{Words: out, BigEndian: m.binary.BigEndian}.Bytes(), nil
}

type loader struct {
	*Module
	dense  []uint32          // Indexes by id. No longer than the module, whatever bound it claims.
	sparse map[uint32]uint32 // Those of the other ids.
	walker spirv.Walker
}

// Load reads a module. It checks no more than it needs to find the ids.
func Load(data []byte) (*Module, error) {
	binary, err := spirv.Parse(nil, data)
	if err != nil {
		return nil, err
	}
	words := binary.Words
	l := loader{dense: make([]uint32, min(binary.Bound(), uint32(len(words)))), sparse: map[uint32]uint32{}}
	l.Module = &Module{binary: binary, isID: make([]bool, len(words)), insts: make([]inst, 0, len(words)/4), ids: make([]id, 1, len(l.dense)+1)}
	for at := uint32(spirv.HeaderWords); int(at) < len(words); at += words[at] >> 16 {
		if err := l.instruction(inst{start: at}); err != nil {
			return nil, fmt.Errorf("%v at word %d: %w", spirv.Op(words[at]), at, err)
		}
	}
	return l.Module, nil
}

func (l *loader) instruction(in inst) error {
	info, words := l.op(in).Info(), l.operands(in)
	if info != nil && len(words) < info.HeadWords()+int(info.MinWords) {
		return errors.New("too few operands")
	}
	isID := l.isID[in.start+1:][:len(words)]
	if err := l.findIDs(&in, isID); err != nil {
		return err
	}
	for i, word := range words {
		switch inRange := word != 0 && word < l.binary.Bound(); {
		case isID[i] && !inRange:
			return fmt.Errorf("id %%%d is out of range: the header's bound is %d", word, l.binary.Bound())
		case isID[i]:
			words[i] = l.index(word)
		case inRange && i >= len(words)-int(in.unknown):
			index := l.index(word)
			l.ids[index].mayBeUsed = true
		}
	}
	if info != nil && info.HasResult && isID[0] {
		if in.result = words[info.HeadWords()-1]; l.ids[in.result].def != 0 {
			return errors.New("its id is defined twice")
		}
		l.ids[in.result].def = in.start
	}
	l.insts = append(l.insts, in)
	return nil
}

func (l *loader) index(number uint32) uint32 {
	if int(number) < len(l.dense) && l.dense[number] != 0 {
		return l.dense[number]
	}
	if index := l.sparse[number]; index != 0 {
		return index
	}
	index := uint32(len(l.ids))
	if l.ids = append(l.ids, id{old: number}); int(number) < len(l.dense) {
		l.dense[number] = index
	} else {
		l.sparse[number] = index
	}
	return index
}

// findIDs marks the words of an instruction that are ids, and notes in it those that the grammar says nothing of.
func (l *loader) findIDs(in *inst, isID []bool) error {
	op, words := l.op(*in), l.operands(*in)
	if info := op.Info(); info != nil {
		head := info.HeadWords()
		if leading := head + int(info.LeadingIDs); len(words) >= head+int(info.MinWords) && (len(words) <= leading || info.LiteralTail) {
			for i := range min(leading, len(words)) {
				isID[i] = true
			}
			l.walker.Skip(op, words)
			return nil
		}
	}
	fields, err := l.walker.Fields(op, words)
	if err != nil && !spirv.IsUnsupported(err) {
		return err
	}
	for _, field := range fields {
		if field.Kind == spirv.KindUnknown {
			in.unknown = uint16(len(field.Words))
		}
		isID[0], isID = field.Kind.IsID(), isID[len(field.Words):]
	}
	return nil
}

func (m *Module) remove(goes func(inst) bool) { m.insts = slices.DeleteFunc(m.insts, goes) }
