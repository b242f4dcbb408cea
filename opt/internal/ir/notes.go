package ir

import (
	"iter"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Note is a name or a decoration, without its target. Notes form a list, newest
// first, that copies of an instruction share: make a new list, never change one.
type Note struct {
	Op   spirv.Op // OpName, OpMemberName, or one of the OpDecorate and OpMemberDecorate families.
	Lits []uint32 // The member, if any; then the name, or the decoration and its literals.
	Args []*Inst  // The ids of OpDecorateId.
	next *Note
}

// IsName tells whether the note is an OpName or OpMemberName.
func (n *Note) IsName() bool { return n.Op == spirv.OpName || n.Op == spirv.OpMemberName }

// OnMember tells whether the note is about the member Lits[0] of a struct.
func (n *Note) OnMember() bool {
	return n.Op == spirv.OpMemberName || n.Op == spirv.OpMemberDecorate || n.Op == spirv.OpMemberDecorateString || n.Op == spirv.OpMemberDecorateIdEXT
}

// Body returns the literals after the member: a name, or a decoration and its operands.
func (n *Note) Body() []uint32 {
	if n.OnMember() {
		return n.Lits[1:]
	}
	return n.Lits
}

// Is tells whether the note is the given decoration, of its target or of a member.
func (n *Note) Is(decoration uint32) bool { return !n.IsName() && n.Body()[0] == decoration }

// All yields the notes of the list that starts at n, which may be nil.
func (n *Note) All() iter.Seq[*Note] {
	return func(yield func(*Note) bool) {
		for at := n; at != nil; at = at.next {
			if !yield(at) {
				return
			}
		}
	}
}

// Decoration returns the literals after a decoration of inst itself, and whether it has that decoration.
func (inst *Inst) Decoration(decoration uint32) (operands []uint32, ok bool) {
	for n := range inst.Notes.All() {
		if !n.OnMember() && n.Is(decoration) {
			return n.Lits[1:], true
		}
	}
	return nil, false
}

// IsDecorated tells whether inst itself has the decoration.
func (inst *Inst) IsDecorated(decoration uint32) bool {
	_, ok := inst.Decoration(decoration)
	return ok
}

// Name returns the OpName of inst, or "".
func (inst *Inst) Name() string {
	for n := range inst.Notes.All() {
		if n.Op == spirv.OpName {
			return spirv.String(n.Lits)
		}
	}
	return ""
}

// Decorate adds an OpDecorate to inst.
func (m *Module) Decorate(inst *Inst, decoration ...uint32) {
	m.AddNote(inst, Note{Op: spirv.OpDecorate, Lits: m.words.Copy(decoration)})
}

// AddNote adds a name or decoration to inst, and sets the flags that follow from it.
func (m *Module) AddNote(inst *Inst, n Note) {
	if n.Op == spirv.OpDecorate {
		for _, q := range qualifierDecorations {
			if n.Lits[0] == q.decoration {
				inst.Flags |= q.flag
				return
			}
		}
	}
	inst.Flags |= flagsOf(&n)
	m.memoryFlags |= inst.Flags & (Volatile | Coherent)
	m.invariant = m.invariant || n.Is(spirv.DecorationInvariant)
	m.notesNameIDs = m.notesNameIDs || len(n.Args) > 0
	m.pushNote(inst, n.Op, n.Lits).Args = n.Args
}

// pushNote leaves the flags to its caller.
func (m *Module) pushNote(inst *Inst, op spirv.Op, lits []uint32) *Note {
	n := m.notes.one()
	n.Op, n.Lits, n.Args, n.next, inst.Notes = op, lits, nil, inst.Notes, n
	return n
}

// NotesNameIDs tells whether any decoration has or had an id as its operand.
func (m *Module) NotesNameIDs() bool { return m.notesNameIDs }

// HasInvariants tells whether anything is or was decorated Invariant.
func (m *Module) HasInvariants() bool { return m.invariant }

var qualifierDecorations = [...]struct {
	flag       Flags
	decoration uint32
}{
	{Relaxed, spirv.DecorationRelaxedPrecision},
	{NoContraction, spirv.DecorationNoContraction},
	{NonUniform, spirv.DecorationNonUniform},
}

func flagsOf(n *Note) Flags {
	switch {
	case n.IsName():
		return 0
	case n.Is(spirv.DecorationVolatile):
		return Decorated | Volatile
	case n.Is(spirv.DecorationCoherent):
		return Decorated | Coherent
	}
	return Decorated
}

// EditNotes gives inst the notes that edit keeps. edit gets a copy of each, which it
// may change, and must not call EditNotes.
// Volatile and Coherent stay set in the flags: that only costs optimizations.
func (m *Module) EditNotes(inst *Inst, edit func(*Note) (keep bool)) {
	kept := m.keptNotes[:0]
	for n := range inst.Notes.All() {
		if kept = append(kept, *n); !edit(&kept[len(kept)-1]) {
			kept = kept[:len(kept)-1]
		}
	}
	m.keptNotes, inst.Notes = kept, nil
	inst.Flags &^= Decorated
	for i := range kept {
		m.AddNote(inst, kept[len(kept)-1-i])
	}
}
