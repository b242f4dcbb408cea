package ir

import "slices"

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

// LocalValues is a ValueTable for the instructions of a function. Most values have one user, so
// each operand keeps the first instruction of which it is the newest operand, and that needs no hash.
type LocalValues struct {
	first  Tags[*Inst]
	others ValueTable
}

// Reset empties the table, and makes room for about n instructions.
func (t *LocalValues) Reset(m *Module, n int) {
	t.first.Reset(m, n)
	t.others.Reset(min(n/3, 1<<13))
}

// Slot is ValueTable.Slot.
func (t *LocalValues) Slot(inst *Inst, context uint32) **Inst {
	if context == 0 && inst.numArgs > 0 {
		var newest uint64 // The id above the index, so that no branch has to find the greatest.
		for i, arg := range inst.storedArgs() {
			newest = max(newest, uint64(arg.Current().ID)<<32|uint64(i))
		}
		if slot := t.first.At(inst.Arg(int(uint32(newest)))); *slot == nil || sameValue(*slot, inst) {
			return slot
		}
	}
	return t.others.Slot(inst, context)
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
	if inst.numArgs == 2 { // They may commute.
		a, b := uint64(inst.Arg(0).ID), uint64(inst.Arg(1).ID)
		hash = (hash ^ min(a, b)<<32 ^ max(a, b)) * odd
	} else {
		for arg := range inst.Operands() {
			hash = (hash ^ uint64(arg.ID)) * odd
		}
	}
	for _, word := range inst.Lits() {
		hash = (hash ^ uint64(word)) * odd
	}
	return uint32((hash ^ hash>>32) * odd >> 32)
}

func sameValue(a, b *Inst) bool {
	if a.Op != b.Op || a.Type != b.Type || (a.Flags^b.Flags)&Qualifiers != 0 || !slices.Equal(a.Lits(), b.Lits()) {
		return false
	}
	x, y := a.Args(), b.Args()
	return slices.Equal(x, y) || a.Op.IsCommutative() && x[0] == y[1] && x[1] == y[0]
}
