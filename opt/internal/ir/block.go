package ir

import (
	"iter"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Block is a basic block: phis, other instructions, and a terminator.
// Edges change only through the functions in edges.go.
type Block struct {
	Fn          *Function // Nil once the block is dropped.
	First, Last *Inst
	Preds       []*Block // Each once. Phi operands are in this order.
	Succs       []*Block // The terminator's targets, in order and with repeats. A switch's default is first.

	Merge    *Block    // Set in the header of a construct.
	Continue *Block    // Set in the header of a loop.
	hints    *[]uint32 // The literals of the merge instruction. Nil means None.
	Notes    *Note

	// The rest is what Function.Analyze found.

	Order      int    // The index in Fn.Blocks.
	Header     *Block // Of the innermost construct around the block, not counting its own.
	Loop       *Block // The header of the innermost loop around the block, not counting its own.
	Breakable  *Block // Likewise, the innermost loop or switch.
	MergeOf    *Block
	ContinueOf *Block
	Idom       *Block
	skip       *Block // A farther dominator, for walking up in logarithmic time.

	Dead          bool  // Never runs; it stays, empty, because a header names it.
	InContinue    bool  // Inside the continue construct of some loop.
	holds         Kinds // Kept by every edit, not by Analyze.
	depth         int32 // In the dominator tree.
	enter, leave  int32 // The subtree's range in Fn.DomOrder.
	size          int32
	cursor        int32 // Where the last search of Preds ended.
	visit, member uint32
}

// All yields the instructions in order. The loop may remove or move the current one, and insert before it.
func (b *Block) All() iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for inst := b.First; inst != nil; {
			b.fetchNear(inst, +1)
			next := inst.next
			if !yield(inst) {
				return
			}
			inst = next
		}
	}
}

// Backward is All from the last instruction to the first.
func (b *Block) Backward() iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for inst := b.Last; inst != nil; {
			b.fetchNear(inst, -1)
			prev := inst.prev
			if !yield(inst) {
				return
			}
			inst = prev
		}
	}
}

// Phis is All for the phis at the start of the block.
func (b *Block) Phis() iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for inst := b.First; inst != nil && inst.Op == spirv.OpPhi; {
			next := inst.next
			if !yield(inst) {
				return
			}
			inst = next
		}
	}
}

// HasPhis tells whether the block starts with a phi.
func (b *Block) HasPhis() bool { return b.First.Op == spirv.OpPhi }

// FirstAfterPhis returns the first instruction that is neither a phi nor a variable.
func (b *Block) FirstAfterPhis() *Inst {
	inst := b.First
	for inst.Op == spirv.OpPhi || inst.Op == spirv.OpVariable || inst.Op == spirv.OpUntypedVariableKHR {
		inst = inst.next
	}
	return inst
}

// After returns the instruction that follows prev, or with nil the first.
func (b *Block) After(prev *Inst) *Inst {
	if prev == nil {
		return b.First
	}
	return prev.next
}

// IsLoop tells whether b is the header of a loop.
func (b *Block) IsLoop() bool { return b.Continue != nil }

// IsSwitch tells whether b is the header of a switch.
func (b *Block) IsSwitch() bool { return b.Merge != nil && b.Last.Op == spirv.OpSwitch }

// Hints returns the mask of the selection or loop control.
func (b *Block) Hints() uint32 {
	if b.hints == nil {
		return 0
	}
	return (*b.hints)[0]
}

// SetHints gives the construct that b heads a mask of controls, and after it their operands.
func (b *Block) SetHints(words ...uint32) { b.hints = &words }

// Construct returns the header of the innermost construct that holds the instructions of b.
// Those of a loop's header repeat with the loop; those of a selection's run before it.
func (b *Block) Construct() *Block {
	if b.IsLoop() {
		return b
	}
	return b.Header
}

// InnermostLoop returns the header of the innermost loop with which the instructions of b repeat, or nil.
func (b *Block) InnermostLoop() *Block {
	if b.IsLoop() {
		return b
	}
	return b.Loop
}

// Encloses tells whether other lies in the construct that b heads.
func (b *Block) Encloses(other *Block) bool {
	return b.Order <= other.Order && other.Order < b.Merge.Order
}

// Size returns the number of instructions, with the label.
func (b *Block) Size() int { return int(b.size) + 1 }

// NewPhi adds a phi to b. The caller fills in its operands, which start as the phi itself.
func (b *Block) NewPhi(typ *Inst) *Inst {
	m := b.Fn.Module
	phi := m.New(spirv.OpPhi, typ)
	phi.shareArgs(m.args.Make(len(b.Preds)))
	for i := range phi.storedArgs() {
		phi.storedArgs()[i] = phi
	}
	b.First.InsertBefore(phi)
	return phi
}
