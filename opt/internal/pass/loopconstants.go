package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// propagator finds the phis of loop headers that keep the constant they start with, such as
// a flag that is set only on a path which the flag itself guards. The simplifier cannot,
// as it meets the phi first. This assumes that all of them do, runs the function
// on constants, drops the assumptions that fail, and tries again (Wegman and Zadeck, 1991).
type propagator struct {
	*Context
	varies  ir.Table[bool]
	value   ir.Table[*ir.Inst]
	assumed []*ir.Inst
	reached []bool // By block order.
}

// maxGuesses bounds the tries, each of which may walk the whole function.
const maxGuesses = 6

func findLoopConstants(c *Context, f *ir.Function) {
	p := &c.propagator
	p.Context = c
	p.varies.Reset()
	if !c.M.IsStructured() || !slices.ContainsFunc(f.Blocks, (*ir.Block).IsLoop) {
		return
	}
	for range maxGuesses {
		if p.runOnConstants(f); p.assumptionsHold() {
			for _, phi := range p.assumed {
				if c.rewrite("loop-constant") {
					phi.ReplaceWith(p.value.Get(phi))
				}
			}
			return
		}
	}
}

// constant returns the constant that value is in this try, or nil.
func (p *propagator) constant(value *ir.Inst) *ir.Inst {
	if value.IsConstant() {
		return value
	}
	return p.value.Get(value)
}

func (p *propagator) isTaken(from, to *ir.Block) bool {
	if !p.reached[from.Order] || from.Last.Op != spirv.OpBranchConditional {
		return p.reached[from.Order]
	}
	if condition := p.constant(from.Last.Arg(0)); condition != nil {
		bits, _ := condition.Bits()
		return from.Succs[1-bits] == to
	}
	return true
}

func (p *propagator) runOnConstants(f *ir.Function) {
	p.value.Reset()
	p.assumed, p.reached = p.assumed[:0], ir.Zeroed(p.reached, len(f.Blocks))
	for _, b := range f.Blocks {
		if p.goal != onePass && b.Loop == nil && !b.IsLoop() {
			p.reached[b.Order] = true // The simplifier has found all that is known here.
			continue
		}
		reached := b.Order == 0
		for _, pred := range b.Preds {
			reached = reached || p.isTaken(pred, b)
		}
		if !reached {
			continue
		}
		for inst := range b.All() {
			if value := p.evaluate(inst); value != nil {
				p.value.Set(inst, value)
			}
		}
		p.reached[b.Order] = true // Not before, so that no back edge counts as taken.
	}
}

func (p *propagator) evaluate(inst *ir.Inst) *ir.Inst {
	if inst.Op == spirv.OpPhi {
		return p.meet(inst)
	}
	var buffer [2]*ir.Inst
	args := buffer[:0]
	for _, arg := range inst.Args() {
		known := p.constant(arg)
		if known == nil || len(args) == len(buffer) {
			return nil
		}
		if bits, ok := known.Bits(); inst.Op == spirv.OpSelect {
			if !ok {
				return nil
			}
			return p.constant(inst.Arg(2 - int(bits)))
		}
		args = append(args, known)
	}
	return p.folder.Evaluate(inst, args)
}

// meet returns the constant that phi has along all edges taken so far, or nil.
func (p *propagator) meet(phi *ir.Inst) (value *ir.Inst) {
	if p.varies.Get(phi) {
		return nil
	}
	for i, pred := range phi.Block.Preds {
		if !p.isTaken(pred, phi.Block) {
			continue
		}
		along := p.constant(phi.Arg(i))
		if along == nil || value != nil && along != value {
			return nil
		}
		value = along
	}
	if phi.Block.IsLoop() {
		p.assumed = append(p.assumed, phi)
	}
	return value
}

func (p *propagator) assumptionsHold() bool {
	hold := true
	for _, phi := range p.assumed {
		header := phi.Block
		if back := header.Latch(); p.isTaken(header.Preds[back], header) && p.constant(phi.Arg(back)) != p.value.Get(phi) {
			p.varies.Set(phi, true)
			hold = false
		}
	}
	return hold
}
