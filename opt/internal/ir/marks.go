package ir

import "iter"

// Marks is a set of instructions that costs no memory: each instruction remembers the last set that it was
// added to. So it leaves any other set, and Verify, Encode and Tags, which use the same field, end them all.
type Marks uint32

// maxMarks leaves room for Encode or Tags to give each instruction a mark of its own.
const maxMarks = 1 << 31

// NewMarks returns an empty set.
func (m *Module) NewMarks() Marks {
	if m.lastMarks >= maxMarks {
		m.forgetMarks()
	}
	m.lastMarks++
	return m.lastMarks
}

func (m *Module) forgetMarks() {
	for _, chunk := range m.insts.chunks {
		for i := range chunk {
			chunk[i].mark = 0
		}
	}
	m.lastMarks = 0
}

// Has tells whether inst is in the set.
func (s Marks) Has(inst *Inst) bool { return inst.mark == s }

// Add puts inst in the set, and tells whether it is new there.
func (s Marks) Add(inst *Inst) (added bool) {
	added, inst.mark = inst.mark != s, s
	return added
}

// AddNamedBy puts the type and the operands of inst in the set.
func (s Marks) AddNamedBy(inst *Inst) {
	if inst.Type != nil {
		inst.Type.mark = s
	}
	if a, b, c, ok := inst.fewArgs(); ok {
		a.mark, b.mark, c.mark = s, s, s
		return
	}
	for arg := range inst.Operands() {
		arg.mark = s
	}
}

// Users yields the instructions of f that have an operand in the set. The loop may add to the set.
func (s Marks) Users(f *Function) iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for b := range Walk(f.Blocks) {
			for inst := s.firstUser(b.First); inst != nil; inst = s.firstUser(inst.next) {
				if !yield(inst) {
					return
				}
			}
		}
	}
}

func (s Marks) firstUser(inst *Inst) *Inst {
	for ; inst != nil; inst = inst.next {
		if a, b, c, ok := inst.fewArgs(); ok && a.mark != s && b.mark != s && c.mark != s {
			continue
		}
		for arg := range inst.Operands() {
			if arg.mark == s {
				return inst
			}
		}
	}
	return nil
}

// Tags is a Table that keeps the place of an instruction's value in its mark, and so has nothing
// to search or to clear. It lasts until the next Tags or Marks are made.
type Tags[T any] struct {
	m      *Module
	first  Marks
	values []T
}

// Reset empties the table, and makes room for about n instructions.
func (t *Tags[T]) Reset(m *Module, n int) {
	t.m, t.first, t.values = m, m.NewMarks()+1, Emptied(t.values, n)
}

// Get returns the value for inst, or the zero value.
func (t *Tags[T]) Get(inst *Inst) (value T) {
	if i := uint(inst.mark - t.first); i < uint(len(t.values)) {
		return t.values[i]
	}
	return value
}

// Values returns all values, in the order in which they were first set.
func (t *Tags[T]) Values() []T { return t.values }

// Set sets the value for inst.
func (t *Tags[T]) Set(inst *Inst, value T) { *t.At(inst) = value }

// At returns the place of the value for inst, until the next call.
func (t *Tags[T]) At(inst *Inst) *T {
	if uint(inst.mark-t.first) >= uint(len(t.values)) {
		var zero T
		t.m.lastMarks++
		inst.mark, t.values = t.m.lastMarks, append(t.values, zero)
	}
	return &t.values[inst.mark-t.first]
}
