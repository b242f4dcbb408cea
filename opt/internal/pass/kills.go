package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// WrapKills replaces each OpKill and OpTerminateInvocation that a continue construct can reach by a call
// to a function that does only that. No path may end inside such a construct, so this lets the rest be inlined there.
var WrapKills = OnModule("wrap-kills", wrapKills)

func wrapKills(c *Context) {
	wrappers := map[spirv.Op]*ir.Function{}
	for _, f := range calledFromContinues(c.M) {
		for _, b := range f.Blocks {
			kill := b.Last
			if kill.Op != spirv.OpKill && kill.Op != spirv.OpTerminateInvocation || kill == f.Entry().First || !c.Change("wrap-kill") {
				continue
			}
			if wrappers[kill.Op] == nil {
				wrappers[kill.Op] = c.M.NewProcedure()
				wrappers[kill.Op].Entry().Terminate(kill.Op, nil)
				// Inlining goes from the leaves up, and would put the kill right back.
				c.M.SetLits(wrappers[kill.Op].Def, spirv.FunctionControlDontInline)
			}
			wrapper := wrappers[kill.Op].Def
			c.M.Emit(kill, spirv.OpFunctionCall, wrapper.Type, wrapper)
			if result := f.Def.Type; result.Op == spirv.OpTypeVoid {
				b.Terminate(spirv.OpReturn, nil)
			} else {
				b.Terminate(spirv.OpReturnValue, c.M.Placeholder(result))
			}
		}
	}
}

func calledFromContinues(m *ir.Module) (called []*ir.Function) {
	seen := map[*ir.Function]bool{}
	addCallees := func(b *ir.Block) {
		for inst := range b.All() {
			if inst.Op == spirv.OpFunctionCall && !seen[inst.Callee()] {
				seen[inst.Callee()], called = true, append(called, inst.Callee())
			}
		}
	}
	for _, f := range m.Functions {
		f.Analyze()
		for _, b := range f.Blocks {
			if b.InContinue || b.Continue == b {
				addCallees(b)
			}
		}
	}
	for i := 0; i < len(called); i++ { //nolint:intrange // The list grows.
		for _, b := range called[i].Blocks {
			addCallees(b)
		}
	}
	return called
}

func onlyKills(f *ir.Function) bool {
	return len(f.Blocks) > 0 && len(f.Params) == 0 && f.Entry().First.Op.EndsInvocation()
}
