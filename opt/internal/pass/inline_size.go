package pass

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// This file estimates what inlining does to the size of a module.

// frameSize counts the instructions of f that a copy does without: OpFunction and its end, the parameters, a label, a return.
func frameSize(f *ir.Function) int { return 4 + len(f.Params) }

// isSmallerInline estimates whether copies of a function take less room than it and its calls.
func isSmallerInline(n *callNode) bool {
	frame := frameSize(n.fn)
	body, saved := n.fn.Size()-frame, n.calls*(1+len(n.fn.Params)/2)
	if !n.external {
		const nameAndType = 3
		saved += body + frame + nameAndType
	}
	return body*n.calls <= saved
}

// mayShrinkInlined tells whether an optimized module may be smaller without the calls that it has: if the copies
// would add little enough for folding to win it back, or a branch may fall away in all of them.
func mayShrinkInlined(c *Context) bool {
	g := findCallGraph(c)
	copies := make(map[*callNode]int) // The size of one, with its own calls inlined.
	before, after, calls := 0, 0, 0
	for _, n := range g.calleesFirst {
		size := n.fn.Size()
		before += size
		for call := range n.fn.AllOf(ir.Calls) {
			size, calls = min(size+copies[g.nodeOf(call.Arg(0))]-1, math.MaxInt32), calls+1
		}
		if copies[n] = size - frameSize(n.fn); n.external {
			after += size
		}
	}
	return calls > 0 && (after <= before+before/4+500 || branchesOnConstants(c.M, g))
}

// branchesOnConstants tells whether any branch tests only parameters for which all calls pass constants.
func branchesOnConstants(m *ir.Module, g *callGraph) bool {
	varying := m.NewMarks()
	varies := func(value *ir.Inst) bool {
		return !value.IsConstant() && (value.Op != spirv.OpFunctionParameter || varying.Has(value))
	}
	for _, n := range slices.Backward(g.calleesFirst) {
		for _, b := range n.fn.Blocks {
			if len(b.Succs) < 2 {
				continue
			}
			if test := b.Last.Arg(0); test.Block != nil && !varying.Has(test) && !slices.ContainsFunc(test.Args(), varies) {
				return true
			}
		}
		for call := range n.fn.AllOf(ir.Calls) {
			for i, param := range call.Callee().Params {
				if varies(call.Arg(1 + i)) {
					varying.Add(param)
				}
			}
		}
	}
	return false
}
