package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// SweepGlobalsIf returns the pass that removes the types, constants, variables and imports
// that nothing needs, of those for which mayGo holds.
func SweepGlobalsIf(mayGo func(*ir.Inst) bool) *Pass {
	return &Pass{Name: "sweep-globals", Module: func(c *Context) { sweepGlobals(c, mayGo) }}
}

func sweepGlobals(c *Context, mayGo func(*ir.Inst) bool) {
	m := c.M
	c.marks.Reset()
	c.work = c.work[:0]
	for _, e := range m.Entries {
		for _, v := range e.Interface {
			if v = v.Current(); c.isPartOfInterface(v) {
				c.markGlobal(v)
			}
		}
	}
	for _, list := range [][]*ir.Inst{m.Imports, m.Globals} {
		for _, g := range list {
			if g.Op != spirv.OpTypeForwardPointer && (!mayGo(g) || c.mattersUnused(g)) {
				c.markGlobal(g)
			}
		}
	}
	for _, inst := range slices.Concat(m.Modes, m.Epilogue) {
		c.markOperands(inst)
	}
	for _, f := range m.Functions {
		c.markUsedBy(f)
	}
	for len(c.work) > 0 {
		g := c.work[len(c.work)-1]
		c.work = c.work[:len(c.work)-1]
		c.markOperands(g)
	}

	isDead := func(g *ir.Inst) bool {
		if g.Op == spirv.OpTypeForwardPointer {
			g = g.Arg(0)
		}
		return !c.marks.Get(g)
	}
	if !slices.ContainsFunc(m.Globals, isDead) && !slices.ContainsFunc(m.Imports, isDead) || !c.rewrite("unused-globals") {
		return
	}
	for _, list := range [][]*ir.Inst{m.Imports, m.Globals} {
		for _, g := range list {
			if isDead(g) {
				g.Remove()
			}
		}
	}
	c.dropRemoved()
}

// isPartOfInterface tells whether a variable that an entry point lists must stay even if unused.
func (c *Context) isPartOfInterface(v *ir.Inst) bool {
	switch v.Storage() {
	case spirv.StorageClassPrivate:
		return false
	case spirv.StorageClassInput:
		return c.PreserveInterface || actsUnread(v) || v.Pointee() != nil && actsUnread(v.Pointee().Innermost())
	case spirv.StorageClassUniform, spirv.StorageClassUniformConstant, spirv.StorageClassStorageBuffer,
		spirv.StorageClassPushConstant, spirv.StorageClassWorkgroup:
		return c.PreserveInterface
	}
	return true
}

// actsUnread tells whether an input or its block has a decoration whose mere presence has an effect:
// a geometry shader passes the input on, or a fragment shader runs for each sample.
func actsUnread(inst *ir.Inst) bool {
	for n := range inst.Notes.All() {
		if n.Is(spirv.DecorationPassthroughNV) || n.Is(spirv.DecorationSample) ||
			n.Is(spirv.DecorationBuiltIn) && (n.Body()[1] == spirv.BuiltInSampleId || n.Body()[1] == spirv.BuiltInSamplePosition) {
			return true
		}
	}
	return false
}

// mattersUnused tells whether a global has a meaning although nothing refers to it.
func (c *Context) mattersUnused(g *ir.Inst) bool {
	switch {
	case g.Op == spirv.OpExtInstImport:
		return false
	case g.Has(ir.Debug):
		return !g.IsDebug(spirv.DebugInlinedAt) && !g.IsDebug(spirv.DebugExpression) && !g.IsDebug(spirv.DebugOperation) && !g.IsDebug(spirv.DebugInfoNone)
	case g.Has(ir.NonSemantic):
		return true
	case !g.Has(ir.Decorated):
		return false
	}
	return g.IsDecorated(spirv.DecorationLinkageAttributes) ||
		g.Type != nil && !g.Type.IsPointer() && g.IsDecorated(spirv.DecorationBuiltIn) ||
		c.PreserveBindings && (g.IsDecorated(spirv.DecorationBinding) || g.IsDecorated(spirv.DecorationDescriptorSet)) ||
		c.PreserveSpecConstants && g.IsDecorated(spirv.DecorationSpecId)
}

func (c *Context) markGlobal(g *ir.Inst) {
	if g.Block == nil && !c.marks.Get(g) {
		c.marks.Set(g, true)
		c.work = append(c.work, g)
	}
}

func (c *Context) markOperands(inst *ir.Inst) {
	if inst.Type != nil {
		c.markGlobal(inst.Type)
	}
	for _, arg := range inst.Args() {
		if arg.Op != spirv.OpVariable || !inst.Has(ir.Debug) {
			c.markGlobal(arg)
		}
	}
	if inst.Has(ir.Decorated) {
		for n := range inst.Notes.All() {
			for _, arg := range n.Args {
				c.markGlobal(arg.Current())
			}
		}
	}
}

func (c *Context) markUsedBy(f *ir.Function) {
	f.Analyze()
	c.markOperands(f.Def)
	for _, param := range f.Params {
		c.markOperands(param)
	}
	var loc *ir.Loc
	for inst := range f.All() {
		c.markOperands(inst)
		if inst.Loc != loc && inst.Loc != nil {
			loc = inst.Loc
			for _, marker := range [...]*ir.Inst{loc.Line, loc.Scope} {
				if marker != nil {
					c.markOperands(marker)
				}
			}
		}
	}
}
