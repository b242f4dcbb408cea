package tune

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
)

// maxHeld is how many more registers hoisting may keep busy through one loop.
const maxHeld = 8

// hoister moves work that is the same in every turn out of a loop. Each result then takes its registers
// for the whole loop, so only those go that save a cycle for each, the best first, until there is no room.
// Work under a condition stays: hoisted, it makes the machine code worse as often as better.
type hoister struct {
	*pass.Context
	loop       *ir.Block
	work       ir.Table[int] // For an invariant in the loop, one more than the cycles of it and the invariants behind it.
	hoisted    ir.Marks      // The results that have left an inner loop, which is their user.
	candidates []*ir.Inst    // The invariants that the rest of the loop uses.
}

// HoistCostly is loop-invariant motion for a GPU, where registers are scarce.
func HoistCostly(c *pass.Context, f *ir.Function) {
	h := pass.Scratch[hoister](c)
	h.Context, h.hoisted = c, c.M.NewMarks()
	for header := range ir.WalkBack(f.Blocks) { // Inner loops first.
		if header.IsLoop() && !header.Preds[header.Latch()].Dead {
			h.loop = header
			h.findCandidates()
			h.hoistBest()
		}
	}
}

func (h *hoister) isInside(value *ir.Inst) bool {
	return value.Block != nil && value.Block.InnermostLoop() != nil && h.loop.Encloses(value.Block)
}

func (h *hoister) findCandidates() {
	h.work.Reset()
	h.candidates = h.candidates[:0]
	latch := h.loop.Preds[h.loop.Latch()]
	for i := h.loop.Order; i < h.loop.Merge.Order; i++ {
		b := h.loop.Fn.Blocks[i]
		if b.IsLoop() && b != h.loop {
			i = b.Merge.Order - 1
			continue
		}
		always := b.Dominates(latch)
		for inst := range b.All() {
			work := 0
			if always {
				work = h.workBehind(inst)
			}
			if work > 0 && pass.MaySpeculate(h.M, inst) {
				if h.work.Set(inst, min(work+cycles(inst), plenty)); h.hoisted.Has(inst) {
					h.consider(inst)
				}
				continue
			}
			for arg := range inst.Operands() {
				h.consider(arg)
			}
		}
	}
}

// workBehind sums the work of the operands in the way of hoister.work, or returns 0 if one varies.
func (h *hoister) workBehind(inst *ir.Inst) int {
	sum := 1
	for arg := range inst.Operands() {
		if work := h.work.Get(arg); work > 0 {
			sum += work - 1
		} else if h.isInside(arg) {
			return 0
		}
	}
	return sum
}

func (h *hoister) consider(value *ir.Inst) {
	if work := h.work.Get(value); work > 0 && work > registers(value) {
		h.candidates = append(h.candidates, value)
	}
}

func (h *hoister) hoistBest() {
	slices.SortStableFunc(h.candidates, func(a, b *ir.Inst) int { return h.work.Get(b)*registers(a) - h.work.Get(a)*registers(b) })
	room := maxHeld
	for _, value := range h.candidates {
		if h.isInside(value) && registers(value) <= room && h.Change("hoist") {
			room -= registers(value)
			h.hoisted.Add(value)
			h.moveOut(value)
		}
	}
}

// moveOut puts value before the loop, after those of its operands that are still inside.
func (h *hoister) moveOut(value *ir.Inst) {
	front := h.loop.Preds[1-h.loop.Latch()]
	for pending := []*ir.Inst{value}; len(pending) > 0; {
		inst := pending[len(pending)-1]
		if i := slices.IndexFunc(inst.Args(), h.isInside); i >= 0 {
			pending = append(pending, inst.Arg(i))
		} else {
			front.Last.InsertBefore(inst)
			pending = pending[:len(pending)-1]
		}
	}
}
