package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// PassByValue turns a pointer parameter into a value, where every caller passes a temporary
// that it has just filled and never reads. That is how GLSL and HLSL compilers pass all "in"
// arguments. Both the temporaries and the callee's own copy can then be promoted.
var PassByValue = OnModule("pass-by-value", passByValue)

// argumentUsers has the users of local variables, and the calls of each function.
type argumentUsers struct{ userLists }

func passByValue(c *Context) {
	if len(c.M.Functions) < 2 {
		return
	}
	graph, users := findCallGraph(c), &Scratch[argumentUsers](c).userLists
	users.reset()
	for _, f := range c.M.Functions {
		for inst := range f.All() {
			for arg := range inst.Operands() {
				if arg.IsLocal() || arg.Op == spirv.OpFunction && inst.Op == spirv.OpFunctionCall {
					users.add(arg, inst)
				}
			}
		}
	}
	for _, n := range graph.calleesFirst {
		if n.external || len(n.fn.Blocks) == 0 {
			continue
		}
		calls := slices.Collect(users.of(n.fn.Def))
		for i, param := range n.fn.Params {
			readsBack := func(call *ir.Inst) bool { return !isTemporaryOf(call, call.Arg(1+i), users) }
			if param.PointsIntoFunction() && !param.Has(ir.Decorated) && c.M.MayMerge(param.Pointee()) && !param.Pointee().IsPointer() &&
				!slices.ContainsFunc(calls, readsBack) && c.Change("pass-by-value") {
				passValue(n.fn, calls, i)
			}
		}
	}
}

// isTemporaryOf tells whether v is a variable whose only uses are a store and, later in the same block, call.
func isTemporaryOf(call, v *ir.Inst, users *userLists) bool {
	last := users.first.Get(v)
	if !v.IsLocal() || last == nil || last.inst != call || last.next == nil || last.next.next != nil {
		return false
	}
	store := last.next.inst
	return store.Op == spirv.OpStore && isPlainAccess(store, v) && store.Block == call.Block
}

func passValue(f *ir.Function, calls []*ir.Inst, i int) {
	m, pointer := f.Module, f.Params[i]
	value := m.Copy(pointer)
	value.Type, value.Block = pointer.Pointee(), pointer.Block
	local := relaxedLike(pointer, f.NewLocal(value.Type))
	local.Type = pointer.Type
	m.Emit(f.Entry().FirstAfterPhis(), spirv.OpStore, nil, local, value)
	pointer.ReplaceWith(local)
	f.Params[i] = value

	signature := slices.Clone(f.Def.Arg(0).Args())
	signature[1+i] = value.Type
	f.Def.SetArg(0, m.FunctionType(signature...))
	for _, call := range calls {
		call.SetArg(1+i, m.Emit(call, spirv.OpLoad, value.Type, call.Arg(1+i)))
	}
}
