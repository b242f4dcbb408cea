package ir

// Table maps instructions to values, by id. Its zero value is empty. It has pages only for the ranges
// of ids in use, so a pass can use one for each function of a large module, and for a few values.
type Table[T any] struct {
	pages []*[pageSize]T
	used  []uint32 // The indexes of the pages that exist.
	spare []*[pageSize]T
}

const pageSize = 256

// Reset empties the table.
func (t *Table[T]) Reset() {
	for _, i := range t.used {
		t.spare, t.pages[i] = append(t.spare, t.pages[i]), nil
	}
	t.used = t.used[:0]
}

// Get returns the value for inst, or the zero value.
func (t *Table[T]) Get(inst *Inst) (value T) {
	if i := int(inst.ID / pageSize); i < len(t.pages) && t.pages[i] != nil {
		return t.pages[i][inst.ID%pageSize]
	}
	return value
}

// Set sets the value for inst.
func (t *Table[T]) Set(inst *Inst, value T) { *t.At(inst) = value }

// At returns the place of the value for inst.
func (t *Table[T]) At(inst *Inst) *T {
	i := inst.ID / pageSize
	if int(i) >= len(t.pages) || t.pages[i] == nil {
		t.addPage(i)
	}
	return &t.pages[i][inst.ID%pageSize]
}

func (t *Table[T]) addPage(i uint32) {
	for int(i) >= len(t.pages) {
		t.pages = append(t.pages, nil)
	}
	if last := len(t.spare) - 1; last >= 0 {
		t.pages[i], t.spare = t.spare[last], t.spare[:last]
	} else {
		t.pages[i] = new([pageSize]T)
	}
	clear(t.pages[i][:]) // A new one too, as in Zeroed.
	t.used = append(t.used, i)
}
