package reduce

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

func isCall(inst *ir.Inst) bool { return inst.Op == spirv.OpFunctionCall }

func dropCalls(e *editor) {
	for _, call := range chosen(e, e.instructions(isCall)) {
		e.drop(call)
	}
}

// dropCallsAndCallees fails where a callee is needed, and so keeps a way to it.
func dropCallsAndCallees(e *editor) {
	dropCalls(e)
	for _, f := range e.Functions {
		e.doomed[f.Def] = true
	}
}

// dropEntryPoints leaves at least one. The functions stay, for dropUnused.
func dropEntryPoints(e *editor) {
	for _, entry := range chosen(e, e.Entries) {
		if len(e.Entries) == 1 {
			break
		}
		e.Entries = without(e.Entries, slices.Index(e.Entries, entry))
		if !e.IsEntry(entry.Function()) {
			e.Modes = slices.DeleteFunc(e.Modes, func(mode *ir.Inst) bool { return mode.Arg(0) == entry.Def })
		}
	}
}

// internalFunctions returns those whose signature matters to nothing but their calls.
func (e *editor) internalFunctions() []*ir.Function {
	return slices.DeleteFunc(slices.Clone(e.Functions), func(f *ir.Function) bool {
		return e.IsEntry(f) || f.Def.Has(ir.Decorated) ||
			slices.ContainsFunc(e.users[f.Def], func(user *ir.Inst) bool { return !isCall(user) && !user.Has(ir.Debug) })
	})
}

func (e *editor) callsTo(f *ir.Function) []*ir.Inst {
	return slices.DeleteFunc(slices.Clone(e.users[f.Def]), func(user *ir.Inst) bool { return !isCall(user) })
}

func dropParameters(e *editor) {
	var all []*ir.Inst
	for _, f := range e.internalFunctions() {
		for _, param := range f.Params {
			if isReplaceable(param) || !e.isUsed(param) {
				all = append(all, param)
			}
		}
	}
	for _, param := range chosen(e, all) {
		f := param.Block.Fn
		i := slices.Index(f.Params, param)
		f.Params = without(f.Params, i)
		for _, call := range e.callsTo(f) {
			e.SetArgs(call, without(call.Args(), 1+i)...)
		}
		e.forget(param)
		e.updateSignature(f)
	}
}

// dropResults makes functions return nothing.
func dropResults(e *editor) {
	void := slices.IndexFunc(e.Globals, func(g *ir.Inst) bool { return g.Op == spirv.OpTypeVoid })
	all := slices.DeleteFunc(e.internalFunctions(), func(f *ir.Function) bool { return void < 0 || !isReplaceable(f.Def) })
	for _, f := range chosen(e, all) {
		for _, b := range f.Blocks {
			if b.Last.Op == spirv.OpReturnValue {
				b.Terminate(spirv.OpReturn, nil)
			}
		}
		for _, call := range e.callsTo(f) {
			e.forget(call)
			call.Type, call.Flags = e.Globals[void], call.Flags&^ir.Qualifiers
		}
		f.Def.Type, f.Def.Flags = e.Globals[void], f.Def.Flags&^ir.Qualifiers
		e.updateSignature(f)
	}
}

// forget makes the uses of value undefined, and leaves value where it is.
func (e *editor) forget(value *ir.Inst) {
	if slices.ContainsFunc(e.users[value], func(user *ir.Inst) bool { return user.Uses(value) }) {
		e.redirect(value, e.Undef(value.Type))
	}
}

func (e *editor) updateSignature(f *ir.Function) {
	signature := []*ir.Inst{f.Def.Type}
	for _, param := range f.Params {
		signature = append(signature, param.Type)
	}
	e.doomed[f.Def.Arg(0)] = true
	f.Def.SetArg(0, e.FunctionType(signature...))
}
