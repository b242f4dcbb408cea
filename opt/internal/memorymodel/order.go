package memorymodel

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// The two halves of memory semantics: an order, and the kinds of memory that it is for.
const (
	orderings = spirv.MemorySemanticsAcquire | spirv.MemorySemanticsRelease |
		spirv.MemorySemanticsAcquireRelease | spirv.MemorySemanticsSequentiallyConsistent
	orderedMemory = spirv.MemorySemanticsUniformMemory | spirv.MemorySemanticsWorkgroupMemory |
		spirv.MemorySemanticsImageMemory | spirv.MemorySemanticsOutputMemory
)

// upgradeOrdering rewrites the memory scope at operand i of an atomic or barrier, and adds bits to the semantics
// after it. What GLSL450 calls the device is a queue family now, and its strongest order is acquire and release.
// The new model also refuses semantics that order nothing: either half alone, or both within one invocation.
func upgradeOrdering(m *ir.Module, inst *ir.Inst, i int, bits uint64) {
	replaceScope(m, inst, i, spirv.ScopeDevice, spirv.ScopeQueueFamily)
	scope, _ := inst.Arg(i).Bits()
	isBarrier := inst.Op == spirv.OpControlBarrier || inst.Op == spirv.OpMemoryBarrier
	upgrade := func(i int, strongest uint64) {
		editConstant(m, inst, i, func(semantics uint64) uint64 {
			order := semantics & orderings
			if order&spirv.MemorySemanticsSequentiallyConsistent != 0 || order == 0 && isBarrier {
				order = strongest
			}
			if order == 0 || semantics&orderedMemory == 0 || scope == spirv.ScopeInvocation {
				return bits
			}
			return semantics&^orderings | order | bits
		})
	}
	switch inst.Op {
	case spirv.OpAtomicLoad:
		upgrade(i+1, spirv.MemorySemanticsAcquire)
	case spirv.OpAtomicStore, spirv.OpAtomicFlagClear:
		upgrade(i+1, spirv.MemorySemanticsRelease)
	case spirv.OpAtomicCompareExchange, spirv.OpAtomicCompareExchangeWeak:
		upgrade(i+2, spirv.MemorySemanticsAcquire) // A failed comparison only reads.
		fallthrough
	default:
		upgrade(i+1, spirv.MemorySemanticsAcquireRelease)
	}
	if semantics, ok := inst.Arg(i + 1).Bits(); ok && semantics == 0 && inst.Op == spirv.OpMemoryBarrier {
		inst.Remove()
	}
}

// orderTessellationOutputs says what GLSL450 implies: in a tessellation control
// shader, a control barrier also orders the accesses to outputs.
func orderTessellationOutputs(m *ir.Module) {
	isOutput := func(value *ir.Inst) bool {
		return value.Type != nil && value.Type.IsPointer() && value.Type.Storage() == spirv.StorageClassOutput
	}
	for _, e := range m.Entries {
		if e.Model != spirv.ExecutionModelTessellationControl {
			continue
		}
		var barriers []*ir.Inst
		usesOutputs := false
		for _, f := range ir.CallTree(e.Function()) {
			for inst := range f.All() {
				usesOutputs = usesOutputs || slices.ContainsFunc(inst.Args(), isOutput)
				if inst.Op == spirv.OpControlBarrier {
					barriers = append(barriers, inst)
				}
			}
		}
		if !usesOutputs {
			continue
		}
		for _, barrier := range barriers {
			replaceScope(m, barrier, 1, spirv.ScopeInvocation, spirv.ScopeWorkgroup)
			editConstant(m, barrier, 2, func(semantics uint64) uint64 { return semantics | spirv.MemorySemanticsOutputMemory })
		}
	}
}

// editConstant replaces operand i of inst, a scope or semantics, by another constant.
func editConstant(m *ir.Module, inst *ir.Inst, i int, edit func(uint64) uint64) {
	if old, ok := inst.Arg(i).Bits(); ok && edit(old) != old {
		inst.SetArg(i, m.Constant(inst.Arg(i).Type, edit(old)))
	}
}

func replaceScope(m *ir.Module, inst *ir.Inst, i int, old, with uint64) {
	if scope, ok := inst.Arg(i).Bits(); ok && scope == old {
		inst.SetArg(i, m.Constant(inst.Arg(i).Type, with))
	}
}
