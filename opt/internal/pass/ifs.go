package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// The most instructions in both arms of a selection for which running them always is taken to beat a branch.
const maxFlattened, maxFlattenedHinted = 12, 64

// ConvertIfs replaces a selection whose arms are short and pure by both arms and a select for each phi.
// It goes by merge blocks in order, so inner selections come first.
var ConvertIfs = &Pass{Name: "convert-ifs", Function: convertIfs, leaves: unsettledWork}

func convertIfs(c *Context, f *ir.Function, policy *Policy) {
	for merge := range ir.Walk(f.Blocks) {
		if header := merge.MergeOf; header != nil && mayFlatten(c.M, header, policy) && c.Change("if-to-select") {
			flatten(c.M, header)
		}
	}
	f.AnalyzeJoined()
}

func mayFlatten(m *ir.Module, header *ir.Block, policy *Policy) bool {
	merge := header.Merge
	if header.IsLoop() || header.IsSwitch() || len(merge.Preds) != 2 || header.Hints()&spirv.SelectionControlDontFlatten != 0 {
		return false
	}
	budget := maxFlattened
	if policy.Small || header.Hints()&spirv.SelectionControlFlatten != 0 {
		budget = maxFlattenedHinted
	}
	for _, arm := range header.Succs {
		if arm == merge {
			continue
		}
		if len(arm.Preds) != 1 || !isJump(arm) || arm.Succs[0] != merge || arm.Merge != nil {
			return false
		}
		for inst := arm.First; inst != arm.Last; inst = inst.Next() {
			if inst.IsDebug(spirv.DebugValue) {
				continue
			}
			if budget--; budget < 0 || !MaySpeculate(m, inst) {
				return false
			}
		}
	}
	for phi := range merge.Phis() {
		if t := phi.Type; !m.MayMerge(t) || !t.Scalar().IsScalar() && (t.Op != spirv.OpTypeMatrix || m.Version < spirv.Version14 || policy.alone()) {
			return false
		}
	}
	return true
}

// MaySpeculate tells whether inst may run where it did not before.
func MaySpeculate(m *ir.Module, inst *ir.Inst) bool {
	switch inst.Op {
	case spirv.OpUDiv, spirv.OpUMod, spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod:
		divisor, ok := inst.Arg(1).Bits()
		return ok && ir.SignExtend(divisor, inst.Type.Width()) > 0
	}
	if m.Effect(inst) != spirv.Pure || inst.Has(ir.Decorated) {
		return false // A decoration may promise what only the branch ensures, such as no overflow.
	}
	// Cooperative matrices, which are not plain, are worked on by many lanes together.
	isPlain := func(t *ir.Inst) bool { return !t.Has(ir.Opaque) && (t.IsScalar() || t.Members() > 0) }
	return isPlain(inst.Type) && (inst.Op == spirv.OpExtInst || inst.NumArgs() == 0 || isPlain(inst.Arg(0).Type))
}

func flatten(m *ir.Module, header *ir.Block) {
	merge, branch := header.Merge, header.Last
	var edges [2]int
	for i, arm := range header.Succs {
		if arm == merge {
			edges[i] = merge.PredIndex(header)
			continue
		}
		edges[i] = merge.PredIndex(arm)
		for inst := range arm.All() {
			if inst != arm.Last && !inst.Has(ir.Debug) { // A debug value holds on one path only.
				unsettleWithPeers(inst)
				branch.InsertBefore(inst)
			}
		}
	}
	var conditions [ir.MaxLanes + 1]*ir.Inst // By the number of lanes.
	for phi := range merge.Phis() {
		lanes := phi.Type.Lanes()
		if m.Version >= spirv.Version14 {
			lanes = 1
		}
		if conditions[lanes] == nil {
			conditions[lanes] = splat(m, branch, branch.Arg(0), lanes)
		}
		m.Become(phi, spirv.OpSelect, conditions[lanes], phi.Arg(edges[0]), phi.Arg(edges[1])).Loc = branch.Loc
		phi.Unsettled = true
		branch.InsertBefore(phi)
	}
	for _, arm := range header.Succs {
		if arm != merge {
			arm.Terminate(spirv.OpUnreachable, nil)
		}
	}
	header.SetMerge(nil)
	header.Jump(merge)
	header.Absorb()
}

// unsettleWithPeers makes the simplifier look at a moved instruction, and at all that may now turn out to equal it.
func unsettleWithPeers(inst *ir.Inst) {
	inst.Unsettled = true
	for arg := range inst.Operands() {
		arg.Unsettled = arg.Unsettled || arg.Block != nil
	}
}

// splat returns a vector of copies of value, made before at, or for one lane value itself.
func splat(m *ir.Module, at, value *ir.Inst, lanes int) *ir.Inst {
	if lanes == 1 {
		return value
	}
	var copies [ir.MaxLanes]*ir.Inst
	for i := range lanes {
		copies[i] = value
	}
	return m.Emit(at, spirv.OpCompositeConstruct, m.VectorType(value.Type, lanes), copies[:lanes]...)
}
