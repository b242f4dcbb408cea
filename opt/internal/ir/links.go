package ir

// This file has every edit of a block's list of instructions. Each keeps the sizes and kinds in step.

// Append adds inst, which is not yet anywhere, at the end.
func (b *Block) Append(inst *Inst) {
	last, from := b.Last, &b.First
	if last != nil {
		from = &last.next
	}
	inst.Block, inst.prev, inst.next, *from, b.Last = b, last, nil, inst, inst
	b.resize(1)
	b.holds |= kindsOf(inst)
}

func (b *Block) link(inst, prev, next *Inst) {
	inst.Block, inst.prev, inst.next = b, prev, next
	b.join(prev, inst)
	b.join(inst, next)
	b.resize(1)
	b.holds |= kindsOf(inst)
}

func (b *Block) unlink(inst *Inst) {
	b.join(inst.prev, inst.next)
	inst.Block = nil
	b.resize(-1)
}

// splice moves the instructions from first to last out of their block, to just before at, or with nil to the end of b.
func (b *Block) splice(first, last, at *Inst) {
	from, moved, kinds := first.Block, int32(0), Kinds(0)
	for inst, end := first, last.next; inst != end; inst = inst.next {
		inst.Block, moved, kinds = b, moved+1, kinds|kindsOf(inst)
	}
	from.join(first.prev, last.next)
	from.resize(-moved)
	if at == nil {
		b.join(b.Last, first)
	} else {
		b.join(at.prev, first)
	}
	b.join(last, at)
	b.resize(moved)
	b.holds |= kinds
}

// join makes two instructions neighbours. Nil stands for an end of the block.
func (b *Block) join(prev, next *Inst) {
	if prev == nil {
		b.First = next
	} else {
		prev.next = next
	}
	if next == nil {
		b.Last = prev
	} else {
		next.prev = prev
	}
}

// MoveBodyBefore moves all instructions of b but its terminator to just before at, which is in another block.
func (b *Block) MoveBodyBefore(at *Inst) {
	if b.First != b.Last {
		at.Block.splice(b.First, b.Last.prev, at)
	}
}

func (b *Block) resize(by int32) {
	if b.size += by; b.Fn != nil && b != &b.Fn.head {
		b.Fn.size += int(by)
	}
}
