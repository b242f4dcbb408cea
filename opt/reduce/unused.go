package reduce

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// dropUnused removes the functions and globals that no entry point needs. Unlike
// the optimizer, it takes outputs, exports and debug information too.
func dropUnused(e *editor) {
	needed := e.needed(func(*ir.Inst) bool { return true })
	unused := slices.DeleteFunc(e.declarations(), func(g *ir.Inst) bool { return needed[g] })
	for _, g := range chosen(e, unused) {
		e.doomed[g] = true
	}
}

// declarations returns all that stands outside functions and may be removed, and each OpFunction.
func (e *editor) declarations() []*ir.Inst {
	strings := slices.DeleteFunc(slices.Clone(e.Sources), func(s *ir.Inst) bool { return s.Op != spirv.OpString })
	all := slices.Concat(e.Imports, strings, e.Globals)
	for _, f := range e.Functions {
		all = append(all, f.Def)
	}
	return append(all, e.Epilogue...)
}

func (e *editor) removeDoomed() {
	if len(e.doomed) > 0 {
		needed := e.needed(func(g *ir.Inst) bool { return e.doomed[g] })
		for _, g := range e.declarations() {
			switch {
			case needed[g]:
			case g.Op == spirv.OpFunction:
				g.Block.Fn.Remove()
			default:
				g.Remove()
			}
		}
	}
	e.DropRemoved()
}

// needed returns the declarations that must stay if those for which mayGo holds need not.
func (e *editor) needed(mayGo func(*ir.Inst) bool) map[*ir.Inst]bool {
	t := tracer{seen: map[*ir.Inst]bool{}, companions: e.companions()}
	for _, entry := range e.Entries {
		t.mark(entry.Def)
	}
	for _, inst := range slices.Concat(e.Settings, e.Modes, e.Sources) {
		if inst.Op != spirv.OpString && !inst.Removed() {
			t.mark(inst)
		}
	}
	for _, g := range e.declarations() {
		if !mayGo(g) && !isCompanion(g) || e.isOnlyWorkgroupSize(g) {
			t.mark(g)
		}
	}
	for len(t.work) > 0 {
		g := t.work[len(t.work)-1]
		t.work = t.work[:len(t.work)-1]
		t.follow(g)
	}
	return t.seen
}

// isOnlyWorkgroupSize tells whether g is the constant without which some entry point would have no workgroup size.
func (e *editor) isOnlyWorkgroupSize(g *ir.Inst) bool {
	builtIn, ok := g.Decoration(spirv.DecorationBuiltIn)
	return ok && builtIn[0] == spirv.BuiltInWorkgroupSize && slices.ContainsFunc(e.Entries, func(entry *ir.EntryPoint) bool {
		return !slices.ContainsFunc(e.Modes, func(mode *ir.Inst) bool {
			return mode.Arg(0) == entry.Def && (mode.Lits()[0] == spirv.ExecutionModeLocalSize || mode.Lits()[0] == spirv.ExecutionModeLocalSizeId)
		})
	})
}

// isCompanion tells whether g completes another global, which does not refer to it.
func isCompanion(g *ir.Inst) bool {
	return g.Op == spirv.OpTypeForwardPointer || g.IsDebug(spirv.DebugSourceContinued)
}

func (e *editor) companions() map[*ir.Inst][]*ir.Inst {
	of := map[*ir.Inst][]*ir.Inst{}
	var source *ir.Inst
	for _, g := range e.Globals {
		switch {
		case g.IsDebug(spirv.DebugSource):
			source = g
		case g.Op == spirv.OpTypeForwardPointer:
			of[g.Arg(0)] = append(of[g.Arg(0)], g)
		case isCompanion(g):
			of[source] = append(of[source], g)
		}
	}
	return of
}

// tracer finds all that some declarations refer to.
type tracer struct {
	seen       map[*ir.Inst]bool
	work       []*ir.Inst
	companions map[*ir.Inst][]*ir.Inst
}

func (t *tracer) mark(list ...*ir.Inst) {
	for _, g := range list {
		if g == nil {
			continue
		}
		if g = g.Current(); !t.seen[g] && (g.Block == nil || g.Op == spirv.OpFunction) {
			t.seen[g], t.work = true, append(t.work, g)
		}
	}
}

func (t *tracer) follow(g *ir.Inst) {
	t.mark(t.companions[g]...)
	t.markOperands(g)
	if g.Op != spirv.OpFunction {
		return
	}
	for _, param := range g.Block.Fn.Params {
		t.markOperands(param)
	}
	for inst := range g.Block.Fn.All() {
		t.markOperands(inst)
	}
}

func (t *tracer) markOperands(inst *ir.Inst) {
	t.mark(inst.Type)
	t.mark(inst.Args()...)
	for n := range inst.Notes.All() {
		t.mark(n.Args...)
	}
	if inst.Loc != nil {
		t.mark(inst.Loc.Line, inst.Loc.Scope)
	}
}
