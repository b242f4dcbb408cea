package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// callNode is what the call graph knows of one function.
type callNode struct {
	fn        *ir.Function
	calls     int  // How many there are to it.
	external  bool // It has uses other than calls from functions that may run, or is an entry point or export.
	recursive bool
	state     searchState

	// These are the inliner's.
	finished bool
	stays    bool // A call to it was left. That call may be copied, so the function cannot be moved.
}

type searchState uint8

const (
	unseen searchState = iota
	open
	closed
)

// callGraph tells which functions may run, and from where.
type callGraph struct {
	nodes        []callNode
	indexes      ir.Table[int32] // Into nodes, by OpFunction.
	calleesFirst []*callNode     // Only those that may run.
	pending      []searchStep
}

// searchStep is a function that the search has yet to enter, or to leave.
type searchStep struct {
	*callNode
	leave bool
}

// findCallGraph returns the module's call graph, which lasts until the next call.
func findCallGraph(c *Context) *callGraph {
	g, m := Scratch[callGraph](c), c.M
	count := len(m.Functions)
	g.nodes, g.calleesFirst, g.pending = ir.Zeroed(g.nodes, count), ir.Emptied(g.calleesFirst, count), ir.Emptied(g.pending, count)
	g.indexes.Reset()
	for i, f := range m.Functions {
		g.nodes[i] = callNode{fn: f, external: len(f.Blocks) > 0 && f.Def.IsDecorated(spirv.DecorationLinkageAttributes)}
		g.indexes.Set(f.Def, int32(i))
	}
	for _, e := range m.Entries {
		g.nodeOf(e.Def).external = true
	}
	for _, list := range [][]*ir.Inst{m.Globals, m.Modes, m.Epilogue} {
		for _, inst := range list {
			if inst.Has(ir.NonSemantic) || inst.Op == spirv.OpExecutionMode {
				g.noteOperands(inst)
			}
		}
	}
	for i := range g.nodes {
		if g.nodes[i].external {
			g.search(&g.nodes[i])
		}
	}
	for _, n := range g.nodes {
		if n.state == unseen {
			g.noteCallees(n.fn)
		}
	}
	for _, callee := range g.pending {
		callee.external = true
	}
	return g
}

func (g *callGraph) nodeOf(def *ir.Inst) *callNode { return &g.nodes[g.indexes.Get(def)] }

func (g *callGraph) hasUnused() bool { return len(g.calleesFirst) < len(g.nodes) }

// noteCallees adds the functions that f names to those that are pending.
func (g *callGraph) noteCallees(f *ir.Function) {
	// Of the core instructions, only calls and those that enqueue kernels take functions.
	for inst := range f.AllOf(ir.Calls | ir.Exotic) {
		g.noteOperands(inst)
	}
}

func (g *callGraph) noteOperands(inst *ir.Inst) {
	if inst.Has(ir.Debug) {
		return
	}
	for i, arg := range inst.Args() {
		if arg.Op != spirv.OpFunction {
			continue
		}
		to := g.nodeOf(arg)
		if inst.Op == spirv.OpFunctionCall && i == 0 {
			to.calls++
		} else {
			to.external = true
		}
		g.pending = append(g.pending, searchStep{callNode: to})
	}
}

func (g *callGraph) search(root *callNode) {
	for g.pending = append(g.pending[:0], searchStep{callNode: root}); len(g.pending) > 0; {
		last := len(g.pending) - 1
		n := g.pending[last]
		switch g.pending = g.pending[:last]; {
		case n.leave:
			n.state, g.calleesFirst = closed, append(g.calleesFirst, n.callNode)
		case n.state == open: // Every cycle has one function that is found open, and that is enough to end inlining.
			n.recursive = true
		case n.state == unseen:
			n.state, g.pending = open, append(g.pending, searchStep{n.callNode, true})
			g.noteCallees(n.fn)
			slices.Reverse(g.pending[last+1:])
		}
	}
}

// SweepFunctions removes the functions that can never run.
var SweepFunctions = OnModule("sweep-functions", sweepFunctions)

func sweepFunctions(c *Context) {
	if len(c.M.Functions) == 1 && len(c.M.Entries) == 1 {
		return
	}
	g := findCallGraph(c)
	if !g.hasUnused() || !c.Change("unused-functions") {
		return
	}
	for _, n := range g.nodes {
		if n.state == unseen {
			n.fn.Remove()
		}
	}
	dropRemovedCode(c.M)
}
