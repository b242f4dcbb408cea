package ir

import "slices"

// Table maps instructions to values, by id. It is emptied in constant time,
// so a pass can use one for each function of a large module.
type Table[T any] struct {
	slots []tableSlot[T]
	age   uint32
}

type tableSlot[T any] struct {
	age   uint32
	value T
}

// Reset empties the table.
func (t *Table[T]) Reset() {
	if t.age++; t.age == 0 {
		clear(t.slots)
	}
}

// Get returns the value for inst, or the zero value.
func (t *Table[T]) Get(inst *Inst) (value T) {
	if int(inst.ID) < len(t.slots) && t.slots[inst.ID].age == t.age {
		return t.slots[inst.ID].value
	}
	return value
}

// Set sets the value for inst.
func (t *Table[T]) Set(inst *Inst, value T) {
	if int(inst.ID) >= len(t.slots) {
		t.grow(inst)
	}
	t.slots[inst.ID] = tableSlot[T]{t.age, value}
}

// grow makes room for inst, and at once for its whole module where that is known.
func (t *Table[T]) grow(inst *Inst) {
	last := inst.ID
	if inst.Block != nil && inst.Block.Fn != nil {
		last = max(last, inst.Block.Fn.Module.lastID)
	}
	slots := make([]tableSlot[T], int(last)*3/2+1024)
	copy(slots, t.slots)
	t.slots = slots
}

// Zeroed returns n zero values, in the memory of scratch if that is large enough.
func Zeroed[T any](scratch []T, n int) []T {
	scratch = slices.Grow(scratch[:0], n)[:n]
	clear(scratch)
	return scratch
}

// ValueTable finds instructions that compute the same thing.
type ValueTable struct {
	slots, spare []valueSlot
	count        int
}

type valueSlot struct {
	hash, context uint32
	inst          *Inst
}

// Reset empties the table, and makes room for about n instructions.
func (t *ValueTable) Reset(n int) {
	size := 64
	for size < 2*n {
		size *= 2
	}
	t.slots, t.count = Zeroed(t.slots, size), 0
}

// Slot returns the place of the instruction that equals inst and was stored with the same
// context, such as a state of memory. If it holds nil, the caller may fill it before the next call.
func (t *ValueTable) Slot(inst *Inst, context uint32) **Inst {
	if t.count++; 2*t.count > len(t.slots) {
		t.grow()
	}
	hash, mask := hashOf(inst, context), uint32(len(t.slots)-1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := &t.slots[at]
		if slot.inst == nil {
			slot.hash, slot.context = hash, context
			return &slot.inst
		}
		if slot.hash == hash && slot.context == context && sameValue(slot.inst, inst) {
			t.count--
			return &slot.inst
		}
	}
}

func (t *ValueTable) grow() {
	old := t.slots
	t.slots, t.spare = Zeroed(t.spare, max(64, 4*len(old))), old
	mask := uint32(len(t.slots) - 1)
	for _, slot := range old {
		if slot.inst != nil {
			at := slot.hash & mask
			for t.slots[at].inst != nil {
				at = (at + 1) & mask
			}
			t.slots[at] = slot
		}
	}
}

func hashOf(inst *Inst, context uint32) uint32 {
	const odd = 0x9E3779B97F4A7C15
	hash := (uint64(inst.Op)<<32 | uint64(context)) * odd
	if inst.Type != nil {
		hash = (hash ^ uint64(inst.Type.ID)) * odd
	}
	if args := inst.Args(); len(args) == 2 && inst.Op.IsCommutative() {
		hash = (hash ^ uint64(min(args[0].ID, args[1].ID))) * odd
		hash = (hash ^ uint64(max(args[0].ID, args[1].ID))) * odd
	} else {
		for _, arg := range args {
			hash = (hash ^ uint64(arg.ID)) * odd
		}
	}
	for _, word := range inst.Lits {
		hash = (hash ^ uint64(word)) * odd
	}
	return uint32((hash ^ hash>>32) * odd >> 32)
}

func sameValue(a, b *Inst) bool {
	if a.Op != b.Op || a.Type != b.Type || (a.Flags^b.Flags)&Qualifiers != 0 || !slices.Equal(a.Lits, b.Lits) {
		return false
	}
	x, y := a.Args(), b.Args()
	return slices.Equal(x, y) || a.Op.IsCommutative() && x[0] == y[1] && x[1] == y[0]
}
