// Package raw edits a module as a list of instructions of which it knows only
// which words are ids. That is enough to strip and to renumber, it is much quicker
// than building the optimizer's graph, and it leaves everything else as it was.
package raw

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
	start  uint32
	result uint32 // The index of its id, or 0.
}

type id struct {
	number uint32 // What Bytes writes; with 0, the next number that is free.
	def    uint32 // Where its instruction starts, or 0.
}

func (m *Module) op(in inst) spirv.Op { return spirv.Op(m.binary.Words[in.start]) }

// operands returns the words of an instruction after the first.
func (m *Module) operands(in inst) []uint32 {
	return m.binary.Words[in.start+1 : in.start+m.binary.Words[in.start]>>16]
}

// def returns the instruction that defines an id. If there is none, its opcode is none that has a result.
func (m *Module) def(index uint32) inst { return inst{m.ids[index].def, index} }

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

// Bytes returns the module as a file. Unless Canonicalize has numbered them, ids count up from 1 in order of mention.
func (m *Module) Bytes(idLimit uint32) ([]byte, error) {
	out := append(make([]uint32, 0, len(m.binary.Words)), m.binary.Words[:spirv.HeaderWords]...)
	last := uint32(0)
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
	fields []spirv.Field
	sets   map[uint32]*spirv.ExtSet // Nil for a non-semantic set.
}

// Load reads a module. It checks no more than it needs to find the ids.
func Load(data []byte) (*Module, error) {
	binary, err := spirv.Parse(nil, data)
	if err != nil {
		return nil, err
	}
	words := binary.Words
	l := loader{dense: make([]uint32, min(binary.Bound(), uint32(len(words)))), sparse: map[uint32]uint32{}, sets: map[uint32]*spirv.ExtSet{}}
	l.Module = &Module{binary: binary, isID: make([]bool, len(words)), insts: make([]inst, 0, len(words)/4), ids: make([]id, 1, len(l.dense)+1)}
	for at := uint32(spirv.HeaderWords); int(at) < len(words); at += words[at] >> 16 {
		if err := l.instruction(inst{start: at}); err != nil {
			return nil, fmt.Errorf("%v at word %d: %w", spirv.Op(words[at]), at, err)
		}
	}
	return l.Module, nil
}

func (l *loader) instruction(in inst) error {
	op, words := l.op(in), l.operands(in)
	info := op.Info()
	if info == nil {
		return errors.New("unknown opcode")
	}
	head := 0 // The words of the type and the result.
	if info.HasType {
		head++
	}
	if info.HasResult {
		head++
	}
	if len(words) < head+int(info.MinWords) {
		return errors.New("too few operands")
	}
	isID := l.isID[in.start+1:][:len(words)]
	if err := l.findIDs(isID, op, words, head); err != nil {
		return err
	}
	for i, word := range words {
		if !isID[i] {
			continue
		}
		if word == 0 || word >= l.binary.Bound() {
			return fmt.Errorf("id %%%d is out of range: the header's bound is %d", word, l.binary.Bound())
		}
		words[i] = l.index(word)
	}
	if info.HasResult {
		if in.result = words[head-1]; l.ids[in.result].def != 0 {
			return errors.New("its id is defined twice")
		}
		l.ids[in.result].def = in.start
	}
	if op == spirv.OpExtInstImport {
		if name := spirv.String(words[1:]); spirv.IsNonSemantic(name) {
			l.sets[in.result] = nil
		} else if l.sets[in.result] = spirv.FindExtSet(name); l.sets[in.result] == nil {
			return fmt.Errorf("unknown instruction set %q", name)
		}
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
	if l.ids = append(l.ids, id{}); int(number) < len(l.dense) {
		l.dense[number] = index
	} else {
		l.sparse[number] = index
	}
	return index
}

func (l *loader) findIDs(isID []bool, op spirv.Op, words []uint32, head int) (err error) {
	info := op.Info()
	leading := head + int(info.LeadingIDs)
	for i := range min(leading, len(words)) {
		isID[i] = true
	}
	if len(words) <= leading || info.LiteralTail {
		return nil
	}
	at, grammar, caseWords := 0, info.Operands, 1
	switch op {
	case spirv.OpSwitch:
		caseWords = l.wordsOf(l.index(words[0]))
	case spirv.OpExtInst, spirv.OpExtInstWithForwardRefsKHR:
		set, known := l.sets[l.index(words[2])]
		switch at = 4; {
		case !known:
			return fmt.Errorf("%%%d is not an instruction set", words[2])
		case set == nil:
			for ; at < len(words); at++ {
				isID[at] = true
			}
			return nil
		case set.Instruction(words[3]) == nil:
			return fmt.Errorf("unknown instruction %d of %q", words[3], set.Name)
		}
		grammar = set.Instruction(words[3]).Operands
	}
	l.fields, err = spirv.Classify(l.fields[:0], grammar, words[at:], caseWords)
	for _, field := range l.fields {
		isID[at] = field.Kind.IsID()
		at += len(field.Words)
	}
	return err
}

// wordsOf returns how many words a literal of an integer value's type takes.
func (m *Module) wordsOf(value uint32) int {
	if def := m.def(value); def.start != 0 && m.op(def).Info().HasType {
		if t := m.def(m.operands(def)[0]); m.op(t) == spirv.OpTypeInt && m.operands(t)[1] > 32 {
			return 2
		}
	}
	return 1
}

func (m *Module) remove(goes func(inst) bool) { m.insts = slices.DeleteFunc(m.insts, goes) }
