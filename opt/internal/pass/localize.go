package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Localize turns Private variables into Function variables, where all functions that use one
// are entry points that nothing calls: only such a function runs once for each invocation.
// Each gets a variable of its own. It also removes the stores to variables that nothing reads.
var Localize = &Pass{Name: "localize", Module: localize}

func localize(c *Context, policy *Policy) {
	l := Scratch[localizer](c)
	variables := ir.Emptied(l.variables, len(c.M.Globals))
	for _, g := range c.M.Globals {
		if isPrivate(g) && !g.Has(ir.Volatile) && !g.IsDecorated(spirv.DecorationLinkageAttributes) {
			variables = append(variables, g)
		}
	}
	if l.variables = variables; len(variables) == 0 {
		return
	}
	l.Context, l.scopes = c, map[*ir.Function]*ir.Inst{}
	l.findUsers()
	for _, v := range slices.Backward(variables) {
		switch usage := l.usageOf(v, 0); {
		case usage&escapes != 0:
		case usage&inCalledFunction == 0 && c.Change("private-to-local"):
			l.makeLocal(v)
		case usage&isRead == 0 && !policy.alone() && c.Change("unread-private"):
			l.removeWithUsers(v)
		}
	}
	dropRemovedCode(c.M)
}

func isPrivate(inst *ir.Inst) bool {
	return inst.Op == spirv.OpVariable && inst.Storage() == spirv.StorageClassPrivate
}

type localizer struct {
	*Context
	variables []*ir.Inst
	users     userLists
	runsOnce  map[*ir.Function]bool
	scopes    map[*ir.Function]*ir.Inst
}

type usage uint8

const (
	escapes usage = 1 << iota
	isRead
	inCalledFunction
)

func (l *localizer) findUsers() {
	tracked := l.M.NewMarks()
	for _, v := range l.variables {
		tracked.Add(v)
	}
	l.users.reset()
	for _, list := range [][]*ir.Inst{l.M.Globals, l.M.Epilogue} {
		for _, g := range list {
			l.users.addUses(g, tracked)
		}
	}
	l.runsOnce = map[*ir.Function]bool{}
	for _, e := range l.M.Entries {
		l.runsOnce[e.Function()] = !e.Def.IsDecorated(spirv.DecorationLinkageAttributes)
	}
	for _, f := range l.M.Functions {
		f.Analyze()
		l.users.follow(f, tracked)
		for call := range f.AllOf(ir.Calls) {
			delete(l.runsOnce, call.Callee())
		}
	}
}

// maxPointerDepth bounds the chains of chains that passes follow from a variable.
const maxPointerDepth = 64

func (l *localizer) usageOf(pointer *ir.Inst, depth int) (u usage) {
	for user := range l.users.of(pointer) {
		switch {
		case user.Has(ir.Debug):
			continue
		case user.Block == nil || depth > maxPointerDepth:
			return escapes
		case user.Op.IsAccessChain() || user.Op == spirv.OpCopyObject:
			u |= l.usageOf(user, depth+1)
		case user.Op == spirv.OpStore && user.Arg(1) != pointer && len(user.Lits()) == 0:
		case user.Op == spirv.OpLoad || user.Op == spirv.OpCopyMemory || user.Has(ir.GLSL):
			u |= isRead
		default:
			return escapes
		}
		if !l.runsOnce[user.Block.Fn] {
			u |= inCalledFunction
		}
	}
	return u
}

func (l *localizer) makeLocal(v *ir.Inst) {
	var local *ir.Inst
	var locals []*ir.Inst
	var info *ir.Inst
	for user := range l.users.of(v) { // Those of one function are neighbours.
		if user.Block == nil || !l.runsOnce[user.Block.Fn] {
			if user.IsDebug(spirv.DebugGlobalVariable) {
				info = user
			}
			continue
		}
		if f := user.Block.Fn; local == nil || local.Block.Fn != f {
			local = l.M.Copy(v)
			local.Type, local.Loc = l.M.PointerType(spirv.StorageClassFunction, v.Pointee()), nil
			l.M.SetLits(local, spirv.StorageClassFunction)
			f.Entry().First.InsertBefore(local)
			locals = append(locals, local)
		}
		replaceArg(user, v, local)
		l.retype(user, spirv.StorageClassFunction)
	}
	v.Remove()
	for _, local := range locals {
		if f := local.Block.Fn; info != nil {
			if _, known := l.scopes[f]; !known {
				l.scopes[f] = functionScope(f)
			}
			if l.scopes[f] != nil {
				declareLocalized(l.M, info, local, l.scopes[f], local.Block.FirstAfterPhis())
			}
		}
	}
}

func replaceArg(inst, old, with *ir.Inst) {
	args := inst.Args()
	for i, arg := range args {
		if arg == old {
			args[i] = with
		}
	}
}

// retype moves a chain or copy, and those derived from it, into another storage class.
func (l *localizer) retype(inst *ir.Inst, storage uint32) {
	if inst.Op.IsAccessChain() || inst.Op == spirv.OpCopyObject {
		inst.Type = l.M.PointerType(storage, inst.Pointee())
		for user := range l.users.of(inst) {
			l.retype(user, storage)
		}
	}
}

func (l *localizer) removeWithUsers(inst *ir.Inst) {
	for user := range l.users.of(inst) {
		if !user.Has(ir.Debug) {
			l.removeWithUsers(user)
		}
	}
	inst.Remove()
}
