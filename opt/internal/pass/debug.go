package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// The operands of DebugDeclare and DebugValue. Indexes follow them.
const (
	debugLocal = 1 + iota
	debugValue
	debugExpression
	debugIndexes
)

const debugOperationDeref = 0

// isDeclaration tells whether inst says that a source variable, or a part of one, lives where a pointer points.
func isDeclaration(inst *ir.Inst) bool {
	if !inst.IsDebug(spirv.DebugValue) {
		return inst.IsDebug(spirv.DebugDeclare)
	}
	expression := inst.Arg(debugExpression)
	return expression.IsDebug(spirv.DebugExpression) && expression.NumArgs() > 1 &&
		expression.Arg(1).IsDebug(spirv.DebugOperation) && expression.Arg(1).DebugNumber(0, 1) == debugOperationDeref
}

// emitDebugValue says before at that what declaration describes now has the given value.
func emitDebugValue(m *ir.Module, at, declaration, value *ir.Inst) {
	inst := m.NewDebug(declaration, spirv.DebugValue, declaration.Args()[1:]...)
	inst.Args()[debugValue] = value
	inst.Args()[debugExpression] = m.DebugGlobal(declaration, spirv.DebugExpression, nil)
	inst.Loc = declaration.Loc
	if at.Loc != nil && inst.Loc != nil && at.Loc.Scope == inst.Loc.Scope {
		inst.Loc = at.Loc
	} else if at.Loc != nil && inst.Loc != nil {
		inst.Loc = m.NewLoc(at.Loc.Line, inst.Loc.Scope)
	}
	at.InsertBefore(inst)
}

// emitDebugPlace says before declaration that the given members of what it describes live at pointer.
func emitDebugPlace(m *ir.Module, declaration, pointer *ir.Inst, members ...*ir.Inst) *ir.Inst {
	inst := m.NewDebug(declaration, spirv.DebugValue, slices.Concat(declaration.Args()[1:], members)...)
	deref := m.DebugGlobal(declaration, spirv.DebugOperation, []uint32{debugOperationDeref})
	inst.Args()[debugValue] = pointer
	inst.Args()[debugExpression] = m.DebugGlobal(declaration, spirv.DebugExpression, nil, deref)
	inst.Loc = declaration.Loc
	declaration.InsertBefore(inst)
	return inst
}

// repairDeclare handles the DebugDeclare of a parameter that inlining has replaced by something other than a variable.
func repairDeclare(m *ir.Module, declare *ir.Inst) {
	switch value := declare.Arg(debugValue); {
	case value.Op == spirv.OpVariable || value.Op == spirv.OpFunctionParameter || value.Has(ir.Debug) || value.Type == nil:
		return
	case value.Type.IsPointer() && value.Type.Has(ir.Opaque):
		emitDebugPlace(m, declare, value)
	default:
		emitDebugValue(m, declare, declare, value)
	}
	declare.Remove()
}

// forgetRemoved brings a debug instruction up to date with the removal of its operands.
// A source variable whose value is gone becomes undefined, or the debugger would show an old value.
func forgetRemoved(m *ir.Module, inst *ir.Inst) {
	args := inst.Args()
	for i, arg := range args {
		switch {
		case !arg.Removed():
		case isDeclaration(inst) || inst.IsDebug(spirv.DebugFunctionDefinition),
			inst.IsDebug(spirv.DebugValue) && (arg.Type == nil || arg.Type.Removed() || arg.Type.Has(ir.Opaque|ir.Narrow)):
			inst.Remove()
			return
		case inst.IsDebug(spirv.DebugValue):
			args[i] = m.Undef(arg.Type)
		default:
			args[i] = m.DebugGlobal(inst, spirv.DebugInfoNone, nil)
		}
	}
}

func hasDebugInfo(m *ir.Module) bool {
	return slices.ContainsFunc(m.Imports, func(set *ir.Inst) bool { return set.Has(ir.Debug) })
}

// DropRemoved is Module.DropRemoved for a module whose debug instructions may speak of what was removed.
func DropRemoved(m *ir.Module) {
	m.DropRemoved()
	if !hasDebugInfo(m) {
		return
	}
	for _, list := range [][]*ir.Inst{m.Globals, m.Epilogue} {
		for _, g := range list {
			if g.Has(ir.Debug) {
				forgetRemoved(m, g)
			}
		}
	}
	for _, f := range m.Functions {
		for inst := range f.All() {
			if inst.Has(ir.Debug) {
				forgetRemoved(m, inst)
			}
		}
	}
}

// dropRemovedCode is DropRemoved after a pass that has removed only functions and variables.
func dropRemovedCode(m *ir.Module) {
	if hasDebugInfo(m) {
		DropRemoved(m)
	} else {
		m.DropRemovedCode()
	}
}

// inlineLocations records in the scopes of an inlined body where it was called from.
func inlineLocations(m *ir.Module, call *ir.Inst, body []*ir.Block) {
	if !hasDebugInfo(m) {
		return
	}
	s := scopeInliner{m: m, call: call.Loc, done: map[*ir.Inst]*ir.Inst{}}
	var old, updated *ir.Loc
	for _, b := range body {
		for inst := range b.All() {
			if inst.IsDebug(spirv.DebugFunctionDefinition) {
				inst.Remove()
			} else if call.Loc != nil && call.Loc.Scope != nil {
				if inst.Loc != old || updated == nil {
					old, updated = inst.Loc, s.location(inst.Loc)
				}
				inst.Loc = updated
			}
		}
	}
}

type scopeInliner struct {
	m    *ir.Module
	call *ir.Loc
	done map[*ir.Inst]*ir.Inst // New scopes and inlining records, by the old.
}

func (s *scopeInliner) location(loc *ir.Loc) *ir.Loc {
	if loc == nil {
		return s.call
	}
	if loc.Scope == nil {
		return s.m.NewLoc(loc.Line, s.call.Scope)
	}
	if s.done[loc.Scope] == nil {
		s.done[loc.Scope] = s.m.NewDebug(loc.Scope, spirv.DebugScope, loc.Scope.Arg(1), s.inlinedAt(optionalArg(loc.Scope, 2), 0))
	}
	return s.m.NewLoc(loc.Line, s.done[loc.Scope])
}

// inlinedAt returns a chain of DebugInlinedAt, which may be nil, with the call added at its outer end.
func (s *scopeInliner) inlinedAt(inner *ir.Inst, depth int) *ir.Inst {
	const maxDepth = 1000 // Also ends a chain that is a cycle.
	if inner != nil && (!inner.IsDebug(spirv.DebugInlinedAt) || depth > maxDepth) {
		inner = nil
	}
	if s.done[inner] != nil {
		return s.done[inner]
	}
	like, line, operands := s.call.Scope, s.call.SourceLine(), s.call.Scope.Args()[1:]
	if inner != nil {
		scope := 1 // The line is a literal, or in the non-semantic set an operand before the scope.
		if inner.Has(ir.NonSemantic) {
			scope = 2
		}
		line, operands = inner.DebugNumber(0, 1), []*ir.Inst{inner.Arg(scope), s.inlinedAt(optionalArg(inner, scope+1), depth+1)}
	}
	s.done[inner] = s.m.DebugGlobal(like, spirv.DebugInlinedAt, []uint32{line}, operands...)
	return s.done[inner]
}

func optionalArg(inst *ir.Inst, i int) *ir.Inst {
	if i < inst.NumArgs() {
		return inst.Arg(i)
	}
	return nil
}

// declareLocalized tells the debugger that the global variable which info describes now lives in local.
// scope is a DebugScope of local's function, and the declaration goes before at.
func declareLocalized(m *ir.Module, info, local, scope, at *ir.Inst) {
	// The two descriptions start alike: name, type, source, line, column, scope. Flags come next in a local's.
	var described *ir.Inst
	if args := info.Args(); info.Has(ir.NonSemantic) {
		described = m.NewDebug(info, spirv.DebugLocalVariable, args[1], args[2], args[3], args[4], args[5], scope.Arg(1), args[9])
	} else {
		described = m.NewDebug(info, spirv.DebugLocalVariable, args[1], args[2], args[3], scope.Arg(1))
		m.SetLits(described, spirv.DebugLocalVariable, info.Lits()[1], info.Lits()[2], info.Lits()[3])
		described.Layout = 0b1100010
	}
	declare := m.NewDebug(info, spirv.DebugDeclare, m.AddGlobal(described), local, m.DebugGlobal(info, spirv.DebugExpression, nil))
	declare.Loc = m.NewLoc(nil, scope)
	at.InsertBefore(declare)
}

// functionScope returns a DebugScope of f itself, or nil.
func functionScope(f *ir.Function) *ir.Inst {
	for inst := range f.All() {
		if loc := inst.Loc; loc != nil && loc.Scope != nil && loc.Scope.NumArgs() == 2 && !loc.Scope.Arg(1).IsDebug(spirv.DebugCompilationUnit) {
			return loc.Scope
		}
	}
	return nil
}
