package store

import (
	"cmp"
	"maps"
	"os"
	"slices"
)

// An entry says where a record lies and when it was last needed. Times are
// ticks of the index's clock.
type entry struct {
	id   uint64 // The time it was written, and its name in the file.
	slot slot
	used uint64
	size uint32 // Of the record.
	role role
	body slot // Unless the role is plain.
}

// cost is the room that e takes in the file. bbolt packs a small record in with
// its neighbours, and gives any other whole pages.
func (e entry) cost() int64 {
	const framing, bookkeeping = 33, 128
	page, size := int64(os.Getpagesize()), int64(e.size)+framing
	if size > page/4 {
		size = (size + page - 1) / page * page
	}
	return size + bookkeeping
}

// An index is the file's catalog in memory, with the changes that the file lacks.
type index struct {
	entries map[slot]entry
	holders map[slot]slot // From the slot of a body to that of the entry that holds it.
	bytes   int64         // The cost of all entries.
	clock   uint64
	oldest  []entry // Next to be evicted, unless used or removed since they were listed.

	touched map[slot]struct{} // Used since the last commit.
	removed []entry           // Still in the file.
}

func newIndex(size int) index {
	return index{entries: make(map[slot]entry, size), holders: map[slot]slot{}, touched: map[slot]struct{}{}}
}

func (x *index) tick() uint64 {
	x.clock++
	return x.clock
}

// add enters e, in place of any entry in its slot.
func (x *index) add(e entry) {
	x.remove(x.entries[e.slot])
	x.entries[e.slot] = e
	x.bytes += e.cost()
	x.clock = max(x.clock, e.used)
	if e.role == holder {
		x.holders[e.body] = e.slot
	}
}

// remove takes e out, and tells whether it was still there.
func (x *index) remove(e entry) bool {
	if current, ok := x.entries[e.slot]; !ok || current.id != e.id {
		return false
	}
	delete(x.entries, e.slot)
	delete(x.touched, e.slot)
	if e.role == holder && x.holders[e.body] == e.slot {
		delete(x.holders, e.body)
	}
	x.bytes -= e.cost()
	x.removed = append(x.removed, e)
	return true
}

// use returns the entry in a slot, and makes it the most recent.
func (x *index) use(s slot) (entry, bool) {
	e, ok := x.entries[s]
	if ok {
		e.used = x.tick()
		x.entries[s] = e
		x.touched[s] = struct{}{}
	}
	return e, ok
}

// useWithBody is use for an entry and for the one that holds its body.
func (x *index) useWithBody(s slot) (entry, bool) {
	e, ok := x.use(s)
	if ok && e.role == borrower {
		x.useHolder(e.body)
	}
	return e, ok
}

// useHolder returns the entry that holds a body, and makes it the most recent. It follows
// each use of a borrower, so that eviction takes the borrowers first and needs no counts.
func (x *index) useHolder(body slot) (entry, bool) {
	if s, ok := x.holders[body]; ok {
		return x.use(s)
	}
	return entry{}, false
}

// evict removes the least recently used entries until the rest cost at most
// limit, and returns their number. One sort serves for many evictions.
func (x *index) evict(limit int64) (count int64) {
	for x.bytes > max(limit, 0) {
		if len(x.oldest) == 0 {
			x.oldest = slices.Clone(byUse(x.all())[:len(x.entries)/8+1])
		}
		e := x.oldest[0]
		x.oldest = x.oldest[1:]
		if x.entries[e.slot] == e {
			x.remove(e)
			count++
		}
	}
	return count
}

// changes returns what the file lacks, and forgets it.
func (x *index) changes() change {
	c := change{removed: x.removed}
	for s := range x.touched {
		c.touched = append(c.touched, x.entries[s])
	}
	x.removed, x.touched = nil, map[slot]struct{}{}
	return c
}

func (x *index) all() []entry {
	return slices.AppendSeq(make([]entry, 0, len(x.entries)), maps.Values(x.entries))
}

func byUse(entries []entry) []entry {
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.used, b.used) })
	return entries
}

func byID(entries []entry) []entry {
	slices.SortFunc(entries, compareIDs)
	return entries
}

func compareIDs(a, b entry) int { return cmp.Compare(a.id, b.id) }
