package pass

import (
	"math"

	"github.com/spvd/spvd/opt/internal/ir"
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

// mayShrinkInlined tells whether an optimized module has calls, and would grow so little without them that
// folding the copies might win it back. In real shaders that wins at most a few hundred instructions.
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
	return calls > 0 && after <= before+before/4+500
}
