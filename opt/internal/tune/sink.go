package tune

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Sink moves access chains, and loads of what cannot change, down to the block that dominates their uses.
// Nothing enters a loop, where it would run more often, or leaves one, where a uniform index could become divergent.
func Sink(c *pass.Context) {
	steadyBuffers := !mayChangeBuffers(c.M)
	for _, f := range c.M.Functions {
		f.Analyze()
		needed := map[*ir.Inst]*ir.Block{} // The nearest block that dominates the uses seen so far.
		for _, b := range f.Blocks {
			for phi := range b.Phis() {
				for i, arg := range phi.Args() {
					needed[arg] = ir.CommonDominator(needed[arg], b.Preds[i])
				}
			}
		}
		for _, inst := range slices.Backward(slices.Collect(f.All())) {
			if needed[inst] != nil && (inst.Op.IsAccessChain() || readsSteadyMemory(c.M, inst, steadyBuffers)) {
				if to := deepestInLoop(inst.Block, needed[inst]); to != inst.Block && c.Change("sink") {
					to.FirstAfterPhis().InsertBefore(inst)
				}
			}
			if inst.Op != spirv.OpPhi {
				for _, arg := range inst.Args() {
					needed[arg] = ir.CommonDominator(needed[arg], inst.Block)
				}
			}
		}
	}
}

// deepestInLoop returns the last dominator of use, from def on, that is in the same loop as def.
func deepestInLoop(def, use *ir.Block) *ir.Block {
	if !def.Fn.Module.IsStructured() || !def.Dominates(use) { // A kernel's loops are not declared.
		return def
	}
	for use != def && (use.InnermostLoop() != def.InnermostLoop() || use.Dead) {
		use = use.Idom
	}
	return use
}

func readsSteadyMemory(m *ir.Module, inst *ir.Inst, steadyBuffers bool) bool {
	return inst.Op == spirv.OpLoad && m.AccessFlags(inst) == 0 && (ir.IsReadOnly(inst.Arg(0)) || steadyBuffers && isBuffer(inst.Arg(0)))
}

func isBuffer(pointer *ir.Inst) bool {
	storage := pointer.Type.Storage()
	return storage == spirv.StorageClassUniform || storage == spirv.StorageClassStorageBuffer || storage == spirv.StorageClassPhysicalStorageBuffer
}

// mayChangeBuffers tells whether the module writes a buffer, or waits for others who may. Any two buffers may be one.
func mayChangeBuffers(m *ir.Module) bool {
	for _, f := range m.Functions {
		for inst := range f.All() {
			switch op := inst.Op; {
			case op == spirv.OpStore || op == spirv.OpCopyMemory:
				if isBuffer(inst.Arg(0)) {
					return true
				}
			case op == spirv.OpFunctionCall:
				if len(inst.Callee().Blocks) == 0 {
					return true
				}
			case op == spirv.OpAtomicLoad:
				if semantics, ok := inst.Arg(2).Bits(); !ok || semantics != 0 {
					return true
				}
			case !op.IsTerminator() && m.Effect(inst) == spirv.Acts:
				return true
			}
		}
	}
	return false
}
