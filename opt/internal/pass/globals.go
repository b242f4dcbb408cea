package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// SweepGlobals removes the types, constants, variables and imports that nothing needs.
var SweepGlobals = SweepGlobalsIf(func(*ir.Inst) bool { return true })

// SweepConstants is SweepGlobals for constants.
var SweepConstants = SweepGlobalsIf(func(g *ir.Inst) bool { return g.IsConstant() || g.Op.IsSpecConstant() })

// SweepGlobalsIf returns SweepGlobals for those for which mayGo holds.
func SweepGlobalsIf(mayGo func(*ir.Inst) bool) *Pass {
	return OnModule("sweep-globals", func(c *Context) { sweepGlobals(c, mayGo) })
}

type globalSweeper struct {
	needed       ir.Marks
	notesNameIDs bool
	work         []*ir.Inst
}

func sweepGlobals(c *Context, mayGo func(*ir.Inst) bool) {
	m, s := c.M, Scratch[globalSweeper](c)
	s.needed, s.notesNameIDs = m.NewMarks(), m.NotesNameIDs()
	for _, f := range m.Functions {
		s.markUsedBy(f)
	}
	for _, list := range [][]*ir.Inst{m.Imports, m.Globals} {
		for _, g := range list {
			if s.needed.Has(g) || g.Op != spirv.OpTypeForwardPointer && (!mayGo(g) || mattersUnused(c, g)) {
				s.needed.Add(g)
				s.work = append(s.work, g)
			}
		}
	}
	for _, e := range m.Entries {
		for _, v := range e.Interface {
			if v = v.Current(); !s.needed.Has(v) && isPartOfInterface(c, v) {
				s.markGlobal(v)
			}
		}
	}
	for _, inst := range slices.Concat(m.Modes, m.Epilogue) {
		s.markOperands(inst)
	}
	for len(s.work) > 0 {
		g := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		s.markOperands(g)
	}

	isDead := func(g *ir.Inst) bool {
		if g.Op == spirv.OpTypeForwardPointer {
			g = g.Arg(0)
		}
		return !s.needed.Has(g)
	}
	if !slices.ContainsFunc(m.Globals, isDead) && !slices.ContainsFunc(m.Imports, isDead) || !c.Change("unused-globals") {
		return
	}
	for _, list := range [][]*ir.Inst{m.Imports, m.Globals} {
		for _, g := range list {
			if isDead(g) {
				g.Remove()
			}
		}
	}
	DropRemoved(c.M)
}

// isPartOfInterface tells whether a variable that an entry point lists must stay even if unused.
func isPartOfInterface(c *Context, v *ir.Inst) bool {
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
func mattersUnused(c *Context, g *ir.Inst) bool {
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

func (s *globalSweeper) markGlobal(g *ir.Inst) {
	if g.Block == nil && s.needed.Add(g) {
		s.work = append(s.work, g)
	}
}

func (s *globalSweeper) markOperands(inst *ir.Inst) {
	if inst.Type != nil {
		s.markGlobal(inst.Type)
	}
	for arg := range inst.Operands() {
		if arg.Op != spirv.OpVariable || !inst.Has(ir.Debug) {
			s.markGlobal(arg)
		}
	}
	if inst.Has(ir.Decorated) && s.notesNameIDs {
		for n := range inst.Notes.All() {
			for _, arg := range n.Args {
				s.markGlobal(arg.Current())
			}
		}
	}
}

func (s *globalSweeper) markUsedBy(f *ir.Function) {
	f.Analyze()
	s.markOperands(f.Def)
	for _, param := range f.Params {
		s.markOperands(param)
	}
	var loc *ir.Loc
	for inst := range f.All() {
		if inst.Has(ir.Debug | ir.Decorated) {
			s.markOperands(inst)
		} else {
			s.needed.AddNamedBy(inst)
		}
		if inst.Loc != loc && inst.Loc != nil {
			loc = inst.Loc
			for _, marker := range [...]*ir.Inst{loc.Line, loc.Scope} {
				if marker != nil {
					s.markOperands(marker)
				}
			}
		}
	}
}
