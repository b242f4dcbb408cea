package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/fold"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// LoopConstants finds the phis of loop headers that keep the constant they start with, such as a flag
// that is set only on a path which the flag itself guards. The simplifier cannot, as it meets the phi first.
var LoopConstants = &Pass{Name: "loop-constants", Function: findLoopConstants}

// loopGuesser assumes that all such phis are constant, runs the function on constants,
// drops the assumptions that fail, and tries again (Wegman and Zadeck, 1991).
type loopGuesser struct {
	folder    fold.Folder
	onlyLoops bool
	varies    ir.Table[bool]
	value     ir.Tags[*ir.Inst]
	assumed   []*ir.Inst
	reached   []bool // By block order.
}

// maxGuesses bounds the tries, each of which may walk the whole function.
const maxGuesses = 6

func findLoopConstants(c *Context, f *ir.Function, policy *Policy) {
	if !c.M.IsStructured() || !slices.ContainsFunc(f.Blocks, (*ir.Block).IsLoop) {
		return
	}
	g := Scratch[loopGuesser](c)
	g.folder, g.onlyLoops = newFolder(c, fold.Options{}), !policy.alone()
	g.varies.Reset()
	for range maxGuesses {
		if g.onlyLoops && !g.hasCandidate(f) {
			return
		}
		if g.runOnConstants(f); g.assumptionsHold() {
			for _, phi := range g.assumed {
				if c.Change("loop-constant") {
					phi.ReplaceWith(g.value.Get(phi))
				}
			}
			return
		}
	}
}

// hasCandidate tells whether a loop's header has a phi that starts as a constant and may stay so.
func (g *loopGuesser) hasCandidate(f *ir.Function) bool {
	for b := range ir.Walk(f.Blocks) {
		if !b.IsLoop() {
			continue
		}
		for phi := range b.Phis() {
			if phi.Arg(1-b.Latch()).IsConstant() && !g.varies.Get(phi) {
				return true
			}
		}
	}
	return false
}

// constant returns the constant that value is in this try, or nil.
func (g *loopGuesser) constant(value *ir.Inst) *ir.Inst {
	if value.IsConstant() {
		return value
	}
	return g.value.Get(value)
}

func (g *loopGuesser) isTaken(from, to *ir.Block) bool {
	if !g.reached[from.Order] || from.Last.Op != spirv.OpBranchConditional {
		return g.reached[from.Order]
	}
	if condition := g.constant(from.Last.Arg(0)); condition != nil {
		bits, _ := condition.Bits()
		return from.Succs[1-bits] == to
	}
	return true
}

func (g *loopGuesser) runOnConstants(f *ir.Function) {
	g.value.Reset(f.Module, 0)
	g.assumed, g.reached = g.assumed[:0], ir.Zeroed(g.reached, len(f.Blocks))
	for b := range ir.Walk(f.Blocks) {
		if g.onlyLoops && b.Loop == nil && !b.IsLoop() {
			g.reached[b.Order] = true // The simplifier has found all that is known here.
			continue
		}
		reached := b.Order == 0
		for _, pred := range b.Preds {
			reached = reached || g.isTaken(pred, b)
		}
		if !reached {
			continue
		}
		for inst := range b.All() {
			if value := g.evaluate(inst); value != nil {
				g.value.Set(inst, value)
			}
		}
		g.reached[b.Order] = true // Not before, so that no back edge counts as taken.
	}
}

func (g *loopGuesser) evaluate(inst *ir.Inst) *ir.Inst {
	if inst.Op == spirv.OpPhi {
		return g.meet(inst)
	} else if inst.NumArgs() == 0 {
		return nil
	}
	var buffer [2]*ir.Inst
	args := buffer[:0]
	for arg := range inst.Operands() {
		known := g.constant(arg)
		if known == nil || len(args) == len(buffer) {
			return nil
		}
		if bits, ok := known.Bits(); inst.Op == spirv.OpSelect {
			if !ok {
				return nil
			}
			return g.constant(inst.Arg(2 - int(bits)))
		}
		args = append(args, known)
	}
	return g.folder.Evaluate(inst, args)
}

// meet returns the constant that phi has along all edges taken so far, or nil.
func (g *loopGuesser) meet(phi *ir.Inst) (value *ir.Inst) {
	if g.varies.Get(phi) {
		return nil
	}
	for i, pred := range phi.Block.Preds {
		if !g.isTaken(pred, phi.Block) {
			continue
		}
		along := g.constant(phi.Arg(i))
		if along == nil || value != nil && along != value {
			return nil
		}
		value = along
	}
	if phi.Block.IsLoop() {
		g.assumed = append(g.assumed, phi)
	}
	return value
}

func (g *loopGuesser) assumptionsHold() bool {
	hold := true
	for _, phi := range g.assumed {
		header := phi.Block
		if back := header.Latch(); g.isTaken(header.Preds[back], header) && g.constant(phi.Arg(back)) != g.value.Get(phi) {
			g.varies.Set(phi, true)
			hold = false
		}
	}
	return hold
}
