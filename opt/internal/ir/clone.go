package ir

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Cloner copies runs of blocks. Its zero value is ready, and Reset readies it for the next copy.
type Cloner struct {
	values Tags[*Inst]
	early  []*Inst // Copies that may name a value before its definition.
	blocks []*Block
}

// Reset forgets all values. Those of the next copy last as a set of Marks does.
func (c *Cloner) Reset(m *Module) { c.values.Reset(m, 0) }

// Map makes the copy use with in place of old.
func (c *Cloner) Map(old, with *Inst) { c.values.Set(old, with) }

// Value returns what stands for old in the copy.
func (c *Cloner) Value(old *Inst) *Inst {
	if with := c.values.Get(old); with != nil {
		return with
	}
	return old
}

// Clone adds to f a copy of blocks, which were neighbours at their function's last Analyze,
// and returns it until the next call. Edges out of the run go where the originals go, with
// undefined phi operands; edges into it are not copied.
func (c *Cloner) Clone(f *Function, blocks []*Block) []*Block {
	m := f.Module
	c.blocks, c.early = c.blocks[:0], c.early[:0]
	for range blocks {
		c.blocks = append(c.blocks, f.NewBlock())
	}
	copyOf := func(b *Block) *Block {
		if b != nil {
			if i := b.Order - blocks[0].Order; 0 <= i && i < len(blocks) && blocks[i] == b {
				return c.blocks[i]
			}
		}
		return b
	}
	for i, old := range blocks {
		b := c.blocks[i]
		b.Merge, b.Continue, b.hints = copyOf(old.Merge), copyOf(old.Continue), old.hints
		b.Dead, b.InContinue, b.Loop = old.Dead, old.InContinue, copyOf(old.Loop)
		b.size, b.holds = old.size, old.holds
		var last *Inst
		for inst := old.First; inst != nil; inst = inst.next {
			made := c.copy(m, inst)
			made.Block = b
			b.join(last, made)
			last = made
		}
		b.Last = last
	}
	for _, inst := range c.early {
		for i, arg := range inst.storedArgs() {
			inst.SetArg(i, c.Value(arg))
		}
	}
	for i, old := range blocks {
		b := c.blocks[i]
		b.Preds = mapBlocks(m.edges.Copy(old.Preds), copyOf)
		b.Succs = mapBlocks(m.edges.Copy(old.Succs), copyOf)
		for j, pred := range slices.Backward(old.Preds) {
			if b.Preds[j] == pred {
				b.removePred(j)
			}
		}
		linked := m.newStamp()
		for j, s := range b.Succs {
			if s == old.Succs[j] && s.member != linked {
				s.member = linked
				s.addPred(b)
			}
		}
	}
	return c.blocks
}

func (c *Cloner) copy(m *Module, inst *Inst) *Inst {
	made := m.shell(inst)
	if args := made.storedArgs(); inst.Op == spirv.OpPhi || inst.Has(Debug) {
		copy(args, inst.Args())
		c.early = append(c.early, made)
	} else {
		i := 0
		for arg := range inst.Operands() {
			args[i], i = c.Value(arg), i+1
		}
	}
	c.Map(inst, made)
	return made
}

func mapBlocks(blocks []*Block, to func(*Block) *Block) []*Block {
	for i, b := range blocks {
		blocks[i] = to(b)
	}
	return blocks
}
