package ir

import (
	"fmt"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// encoder is the state of one Encode. Ids are given out at first mention, so they are compact.
// Names and decorations are collected as their targets are written, and spliced in at the end.
type encoder struct {
	m       *Module
	idBase  Marks // An instruction with a later mark has an id: the difference.
	written Table[bool]
	lastID  uint32
	owed    int      // Ids given out, less definitions written.
	tooLong spirv.Op // An instruction that does not fit, if any.

	names, decorations, body []uint32
	notes                    []*Note
	pending                  []pendingGlobal
	declaredPointers         bool // Every OpTypeForwardPointer is written.

	firstLabels []uint32 // Of each function so far.
	loc         *Loc
	line, scope *Inst // What is in force at this point of the output.
}

// usualWords is more than nearly any module takes for each instruction, with names and decorations.
const usualWords = 7

// Encode returns the module as words. The id bound may not pass idLimit.
func (m *Module) Encode(idLimit uint32) (spirv.Binary, error) {
	e := &m.encoder
	e.idBase = m.NewMarks()
	e.written.Reset()
	e.m, e.lastID, e.owed, e.tooLong, e.declaredPointers = m, 0, 0, spirv.OpNop, false
	e.names, e.decorations, e.body = e.names[:0], e.decorations[:0], Emptied(e.body, usualWords*m.Size())
	e.firstLabels, e.loc, e.line, e.scope = e.firstLabels[:0], nil, nil, nil

	e.preamble()
	preamble := len(e.body)
	for _, inst := range m.Processes {
		e.inst(inst)
	}
	processes := len(e.body)
	for _, g := range m.Globals {
		e.global(g)
	}
	for _, f := range m.Functions {
		e.function(f)
	}
	for _, inst := range m.Epilogue {
		e.inst(inst)
	}
	e.names = append(append(e.names, e.body[preamble:processes]...), e.decorations...)
	words := slices.Replace(e.body, preamble, processes, e.names...)
	e.body = nil
	words[3], m.lastMarks = e.lastID+1, e.idBase+Marks(e.lastID)
	switch {
	case e.tooLong != spirv.OpNop:
		return spirv.Binary{}, unsupported("the result has an %v of more than %d words", e.tooLong, spirv.MaxWords)
	case e.owed != 0: // Verify does not look at every place that can name an id.
		return spirv.Binary{}, unsupported("the result would use an id that it does not define")
	case words[3] > idLimit:
		return spirv.Binary{}, fmt.Errorf("the result's id bound %d passes the limit of %d", words[3], idLimit)
	}
	return spirv.Binary{Words: words, BigEndian: m.BigEndian}, nil
}

// Recycle lets the next Encode overwrite words.
func (m *Module) Recycle(words []uint32) { m.encoder.body = words }

func (e *encoder) preamble() {
	m := e.m
	e.body = append(e.body, spirv.Magic, m.Version, m.Generator, 0, 0)
	for _, capability := range m.Capabilities {
		e.words(spirv.OpCapability, capability)
	}
	for _, name := range m.Extensions {
		e.words(spirv.OpExtension, spirv.AppendString(nil, name)...)
	}
	for _, inst := range m.Imports {
		e.inst(inst)
	}
	e.words(spirv.OpMemoryModel, m.Addressing, m.MemoryModel)
	for _, inst := range m.Settings {
		e.inst(inst)
	}
	for _, entry := range m.Entries {
		start := len(e.body)
		e.body = spirv.AppendString(append(e.body, 0, entry.Model, e.id(entry.Def)), entry.Name)
		for _, v := range entry.Interface {
			e.body = append(e.body, e.id(v.Current()))
		}
		e.close(e.body[start:], spirv.OpEntryPoint)
	}
	for _, inst := range slices.Concat(m.Modes, m.Sources) {
		e.inst(inst)
	}
}

func (e *encoder) id(inst *Inst) uint32 {
	if inst.mark <= e.idBase {
		inst.mark = e.idBase + Marks(e.newID())
		e.owed++
	}
	return uint32(inst.mark - e.idBase)
}

// result returns the id of inst for its definition.
func (e *encoder) result(inst *Inst) uint32 {
	e.owed--
	return e.id(inst)
}

func (e *encoder) newID() uint32 {
	e.lastID++
	return e.lastID
}

func (e *encoder) label(b *Block) uint32 {
	return e.firstLabels[len(e.firstLabels)-1] + uint32(b.Order)
}

// close fills in the first word of a finished instruction.
func (e *encoder) close(words []uint32, op spirv.Op) {
	if len(words) > spirv.MaxWords {
		e.tooLong = op
	}
	words[0] = uint32(len(words))<<16 | uint32(op)
}

func (e *encoder) words(op spirv.Op, operands ...uint32) {
	start := len(e.body)
	e.body = append(append(e.body, 0), operands...)
	e.close(e.body[start:], op)
}

func (e *encoder) inst(inst *Inst) {
	var id uint32
	if inst.Type != nil || inst.Op.Info().HasResult {
		id = e.result(inst)
		if inst.Notes != nil || inst.Has(Qualifiers) {
			e.annotate(id, inst.Flags, inst.Notes)
		}
	}
	e.instAs(inst, id)
}

// instAs writes inst with the given result id, or with 0 none.
func (e *encoder) instAs(inst *Inst, id uint32) {
	const head = 3 // The opcode, the type and the result, at most.
	args, lits, start := inst.storedArgs(), inst.Lits(), len(e.body)
	if room := head + len(args) + len(lits); cap(e.body)-start < room {
		e.body = slices.Grow(e.body, room)
	}
	out, n := e.body[start:cap(e.body)], 1
	if inst.Type != nil {
		out[n], n = e.id(inst.Type), n+1
	}
	if id != 0 {
		out[n], n = id, n+1
	}
	for layout := inst.Layout; layout != 0; layout, n = layout>>1, n+1 {
		if layout&1 != 0 {
			out[n], lits = lits[0], lits[1:]
		} else {
			out[n], args = e.id(args[0].Current()), args[1:]
		}
	}
	for _, arg := range args {
		out[n], n = e.id(arg.Current()), n+1
	}
	for _, word := range lits {
		out[n], n = word, n+1
	}
	e.body = e.body[:start+n]
	e.close(out[:n], inst.Op)
}

func (e *encoder) annotate(id uint32, flags Flags, notes *Note) {
	for _, q := range qualifierDecorations {
		if flags&q.flag != 0 {
			e.decorations = append(e.decorations, 3<<16|uint32(spirv.OpDecorate), id, q.decoration)
		}
	}
	e.notes = slices.AppendSeq(e.notes[:0], notes.All())
	for _, n := range slices.Backward(e.notes) {
		section := &e.decorations
		if n.IsName() {
			section = &e.names
		}
		start := len(*section)
		*section = append(append(*section, 0, id), n.Lits...)
		for _, arg := range n.Args {
			*section = append(*section, e.id(arg.Current()))
		}
		e.close((*section)[start:], n.Op)
	}
}

type pendingGlobal struct {
	inst *Inst
	next int // The operand to look at; -1 is the type.
}

// global writes g, after those of its operands that passes have left out of order.
func (e *encoder) global(g *Inst) {
	if e.written.Get(g) {
		return
	}
	e.written.Set(g, true)
	for e.pending = append(e.pending[:0], pendingGlobal{g, -1}); len(e.pending) > 0; {
		top := &e.pending[len(e.pending)-1]
		user, operand := top.inst, top.inst.Type
		if top.next == user.NumArgs() {
			e.pending = e.pending[:len(e.pending)-1]
			e.locateLine(user.Loc)
			e.inst(user)
			continue
		}
		if top.next >= 0 {
			operand = user.Arg(top.next)
		}
		top.next++
		if g.Op.IsExtInst() && operand != nil && operand.Has(declaredAhead) {
			e.declarePointers()
		}
		if operand != nil && !e.written.Get(operand) && mustPrecede(operand, user) {
			e.written.Set(operand, true)
			e.pending = append(e.pending, pendingGlobal{operand, -1})
		}
	}
}

// declarePointers writes the forward pointers early, for the types that an extended instruction draws ahead of them.
func (e *encoder) declarePointers() {
	if e.declaredPointers {
		return
	}
	e.declaredPointers = true
	for _, g := range e.m.Globals {
		if g.Op == spirv.OpTypeForwardPointer && !e.written.Get(g) {
			e.written.Set(g, true)
			e.inst(g)
		}
	}
}

// mustPrecede tells whether operand is a global that user may not refer to ahead of its definition.
func mustPrecede(operand, user *Inst) bool {
	switch {
	case operand.Block != nil || operand.Op == spirv.OpString || operand.Op == spirv.OpExtInstImport:
		return false
	case user.Op == spirv.OpExtInstWithForwardRefsKHR && operand != user.Type, user.IsDebug(spirv.DebugTypeComposite) && operand.Has(Debug):
		return operand.IsDebug(spirv.DebugInfoNone)
	case operand.Has(declaredAhead):
		return user.Type != nil
	}
	return true
}
