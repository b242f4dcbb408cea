package tune

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// SinkLoads moves access chains, and loads of what cannot change, down to the block that dominates their uses.
func SinkLoads(c *pass.Context) {
	steadyBuffers := !mayChangeBuffers(c.M)
	for _, f := range c.M.Functions {
		f.Analyze()
		sink(c, f, func(inst *ir.Inst, use *ir.Block) *ir.Block {
			if inst.Op.IsAccessChain() || readsSteadyMemory(c.M, inst, steadyBuffers) {
				return deepestInLoop(inst.Block, use)
			}
			return inst.Block
		})
	}
}

// SinkWork moves arithmetic into the branch that alone needs it, so that lanes which all go another way skip it.
func SinkWork(c *pass.Context, f *ir.Function) {
	sink(c, f, func(inst *ir.Inst, use *ir.Block) *ir.Block {
		from := inst.Block
		if use.Header == from.Header || !pass.MaySpeculate(c.M, inst) {
			return from
		}
		to := deepestInLoop(from, use)
		for to != from && (to.Header == nil || to.Header.Order < from.Order) { // It would run just as often.
			to = to.Idom
		}
		return to
	})
}

// sinker knows what the users of each value want of it, as far as a walk backwards has come.
type sinker struct {
	wanted ir.Table[*ir.Block] // The nearest block that dominates the uses in other blocks.
	stays  ir.Marks            // Its own block uses it.
	pinned ir.Marks            // Other lanes read it. Shaders rely on lanes that have not taken a branch having it all the same.
}

// sink moves each instruction that only later blocks use to where place says, given a block that dominates those.
func sink(c *pass.Context, f *ir.Function, place func(inst *ir.Inst, use *ir.Block) *ir.Block) {
	if len(f.Blocks) < 2 {
		return
	}
	s := pass.Scratch[sinker](c)
	s.wanted.Reset()
	s.stays, s.pinned = c.M.NewMarks(), c.M.NewMarks()
	for b := range ir.Walk(f.Blocks) {
		for phi := range b.Phis() {
			for i, arg := range phi.Args() {
				s.need(arg, b.Preds[i])
			}
		}
	}
	for b := range ir.WalkBack(f.Blocks) {
		var prev *ir.Inst
		for inst := b.Last; inst != nil && inst.Op != spirv.OpPhi; inst = prev {
			if prev = inst.Prev(); !s.stays.Has(inst) && !s.pinned.Has(inst) && s.wanted.Get(inst) != nil {
				if to := place(inst, s.wanted.Get(inst)); to != b && c.Change("sink") {
					to.FirstAfterPhis().InsertBefore(inst)
				}
			}
			if s.pinned.Has(inst) || readsOtherLanes(inst) {
				s.pinned.AddNamedBy(inst)
				continue
			}
			for arg := range inst.Operands() {
				if arg.Block != nil {
					s.need(arg, inst.Block)
				}
			}
		}
	}
}

func (s *sinker) need(value *ir.Inst, in *ir.Block) {
	switch {
	case s.pinned.Has(value):
	case value.Block == in:
		s.stays.Add(value)
	case value.Block != nil && !s.stays.Has(value):
		wanted := s.wanted.At(value)
		*wanted = ir.CommonDominator(*wanted, in)
	}
}

func readsOtherLanes(inst *ir.Inst) bool {
	return inst.Op.Effect() == spirv.Observes || inst.Op.TakesDerivatives() || inst.Op == spirv.OpFunctionCall
}

// deepestInLoop returns the last dominator of use, from def on, that is in the same loop as def.
// Nothing enters a loop, where it would run more often, or leaves one, where a uniform index could become divergent.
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
