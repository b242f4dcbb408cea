package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// hasOneReturn tells whether f returns in at most one place, and that outside all constructs.
func hasOneReturn(f *ir.Function) bool {
	returns := 0
	for _, b := range f.Blocks {
		if b.Last.Op.IsReturn() {
			if returns++; returns > 1 || b.Header != nil {
				return false
			}
		}
	}
	return true
}

// MergeReturns gives f one return, at its end.
//
// The body goes into a switch with one case, so that a return can become a break. A break leaves
// only the innermost loop or switch, so a return inside one sets a flag, and a guard
// in front of that construct's merge block breaks again if the flag is set.
var MergeReturns = &Pass{Name: "merge-returns", Function: mergeReturns}

func mergeReturns(c *Context, f *ir.Function, policy *Policy) {
	if hasOneReturn(f) || !policy.MergeHandles && !mayMergeReturns(c.M, f) || !c.Change("merge-returns") {
		return
	}
	m, lastOld := c.M, uint32(c.M.Allocated())
	returns := slices.DeleteFunc(slices.Clone(f.Blocks), func(b *ir.Block) bool { return !b.Last.Op.IsReturn() })
	r := returnMerger{m: m, f: f, exit: f.NewBlock(), guards: map[*ir.Block]*ir.Block{}}
	r.exit.Terminate(spirv.OpReturn, nil)
	r.exit.Last.Loc = returns[len(returns)-1].Last.Loc
	var result *ir.Inst
	if f.Def.Type.Op != spirv.OpTypeVoid {
		result = f.NewLocal(f.Def.Type)
		result.Flags |= f.Def.Flags & ir.Relaxed
		r.exit.Terminate(spirv.OpReturnValue, m.Emit(r.exit.Last, spirv.OpLoad, f.Def.Type, result))
	}
	for _, b := range returns {
		if result != nil {
			m.Emit(b.Last, spirv.OpStore, nil, result, b.Last.Arg(0))
		}
		target := r.breakTarget(b.Breakable)
		if target != r.exit {
			m.Emit(b.Last, spirv.OpStore, nil, r.flag, m.Bool(true))
		}
		b.Jump(target)
	}
	if m.IsStructured() || slices.ContainsFunc(returns, func(b *ir.Block) bool { return b.Header != nil }) {
		entry := f.Entry()
		body := entry.SplitAfter(lastOfPrologue(entry))
		entry.Terminate(spirv.OpSwitch, m.Uint(0), body)
		entry.SetMerge(r.exit)
	}
	if r.flag != nil {
		repairDominance(f)
	}
	if policy.alone() { // No Function variable may have a type with a layout, and no later pass may come to promote it.
		f.Analyze()
		promoteIf(c, f, policy, anyVariable, func(v *ir.Inst) bool { return v.ID > lastOld && v.Pointee().IsAggregate() }, func() bool { return true })
	}
}

// mayMergeReturns tells whether the result, and the values that a new break would bypass, can go through phis.
func mayMergeReturns(m *ir.Module, f *ir.Function) bool {
	if !m.MayMerge(f.Def.Type) {
		return false
	}
	if !slices.ContainsFunc(f.Blocks, func(b *ir.Block) bool { return b.Last.Op.IsReturn() && b.Breakable != nil }) {
		return true
	}
	for inst := range f.All() {
		for arg := range inst.Operands() {
			if mayRecover(m, arg, 0) {
				continue
			}
			around := arg.Block
			if !around.IsLoop() {
				around = around.Breakable
			}
			if !around.Encloses(inst.Block) {
				return false
			}
		}
	}
	return true
}

// lastOfPrologue returns the last instruction that must stay in the entry block, or nil.
func lastOfPrologue(entry *ir.Block) *ir.Inst {
	for inst := range entry.All() {
		if inst.IsDebug(spirv.DebugFunctionDefinition) {
			return inst
		}
	}
	return entry.FirstAfterPhis().Prev()
}

type returnMerger struct {
	m      *ir.Module
	f      *ir.Function
	exit   *ir.Block
	flag   *ir.Inst
	guards map[*ir.Block]*ir.Block // By header.
}

// breakTarget returns where a return goes from inside the loop or switch that header, which may be nil, heads.
func (r *returnMerger) breakTarget(header *ir.Block) *ir.Block {
	var unguarded []*ir.Block
	for ; header != nil && r.guards[header] == nil; header = header.Breakable {
		unguarded = append(unguarded, header)
	}
	target := r.exit
	if header != nil {
		target = r.guards[header]
	}
	for _, header := range slices.Backward(unguarded) {
		target = r.addGuard(header, target)
	}
	return target
}

func (r *returnMerger) addGuard(header, outer *ir.Block) *ir.Block {
	if r.flag == nil {
		r.flag = r.f.NewLocal(r.m.BoolType())
		r.m.SetArgs(r.flag, r.m.Bool(false))
	}
	merge := header.Merge
	guard := merge.InsertBlockBefore()
	header.MoveMerge(guard)
	if merge.Dead {
		guard.Jump(outer)
	} else {
		guard.Terminate(spirv.OpBranchConditional, r.m.Emit(guard.Last, spirv.OpLoad, r.m.BoolType(), r.flag), outer, merge)
	}
	r.guards[header] = guard
	return guard
}
