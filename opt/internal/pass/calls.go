package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// callNode is what the call graph knows of one function.
type callNode struct {
	fn        *ir.Function
	calls     []*ir.Inst // The calls to it.
	external  bool       // It has uses other than calls from functions that may run, or is an entry point or export.
	recursive bool

	state   searchState
	pending []*callNode // Callees that the search has yet to look at.
}

type searchState uint8

const (
	unseen searchState = iota
	open
	finished
)

// callGraph tells which functions may run, and from where.
type callGraph struct {
	nodes        map[*ir.Inst]*callNode // By OpFunction.
	calleesFirst []*callNode            // Only those that may run.
}

func newCallGraph(m *ir.Module) *callGraph {
	g := &callGraph{nodes: make(map[*ir.Inst]*callNode, len(m.Functions))}
	nodes := make([]callNode, len(m.Functions))
	for i, f := range m.Functions {
		nodes[i] = callNode{fn: f, external: len(f.Blocks) > 0 && f.Def.IsDecorated(spirv.DecorationLinkageAttributes)}
		g.nodes[f.Def] = &nodes[i]
	}
	for _, e := range m.Entries {
		g.nodes[e.Def].external = true
	}
	for _, list := range [][]*ir.Inst{m.Globals, m.Modes, m.Epilogue} {
		for _, inst := range list {
			if inst.Has(ir.NonSemantic) || inst.Op == spirv.OpExecutionMode {
				g.noteOperands(inst, &callNode{})
			}
		}
	}
	for i := range nodes {
		if nodes[i].external && nodes[i].state == unseen {
			g.search(&nodes[i])
		}
	}
	for i := range nodes {
		if nodes[i].state == unseen {
			g.noteCallees(&nodes[i])
			for _, callee := range nodes[i].pending {
				callee.external = true
			}
		}
	}
	return g
}

func (g *callGraph) noteCallees(n *callNode) {
	// Of the core instructions, only calls and those that enqueue kernels take functions.
	for inst := range n.fn.AllOf(ir.Calls | ir.Exotic) {
		g.noteOperands(inst, n)
	}
}

func (g *callGraph) noteOperands(inst *ir.Inst, from *callNode) {
	if inst.Has(ir.Debug) {
		return
	}
	for i, arg := range inst.Args() {
		if arg.Op != spirv.OpFunction {
			continue
		}
		to := g.nodes[arg]
		if inst.Op == spirv.OpFunctionCall && i == 0 {
			to.calls = append(to.calls, inst)
		} else {
			to.external = true
		}
		from.pending = append(from.pending, to)
	}
}

func (g *callGraph) search(root *callNode) {
	for path := []*callNode{root}; len(path) > 0; {
		n := path[len(path)-1]
		if n.state == unseen {
			n.state = open
			g.noteCallees(n)
			slices.Reverse(n.pending)
		}
		if len(n.pending) == 0 {
			n.state, path = finished, path[:len(path)-1]
			g.calleesFirst = append(g.calleesFirst, n)
			continue
		}
		next := n.pending[len(n.pending)-1]
		n.pending = n.pending[:len(n.pending)-1]
		if next.state == unseen {
			path = append(path, next)
		}
		// Every cycle has one function that is found open, and that is enough to end inlining.
		next.recursive = next.recursive || next.state == open
	}
}

// SweepFunctions removes the functions that can never run.
var SweepFunctions = OnModule("sweep-functions", sweepFunctions)

func sweepFunctions(c *Context) {
	if len(c.M.Functions) == 1 && len(c.M.Entries) == 1 {
		return
	}
	g := newCallGraph(c.M)
	isDead := func(f *ir.Function) bool { return g.nodes[f.Def].state == unseen }
	if !slices.ContainsFunc(c.M.Functions, isDead) || !c.Change("unused-functions") {
		return
	}
	for _, f := range c.M.Functions {
		if isDead(f) {
			f.Remove()
		}
	}
	DropRemoved(c.M)
}
