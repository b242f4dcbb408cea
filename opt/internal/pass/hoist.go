package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Hoist moves out of each loop what is the same in all its iterations. A pure instruction may come
// from anywhere in the loop; one that can trap or reads constant memory, only from where the loop always starts.
var Hoist = OnFunctions("hoist", hoist)

func hoist(c *Context, f *ir.Function) {
	for _, header := range slices.Backward(f.Blocks) { // Inner loops first.
		if !header.IsLoop() || header.Preds[header.Latch()].Dead {
			continue
		}
		front := header.Preds[1-header.Latch()]
		isInside := func(value *ir.Inst) bool {
			return value.Block != nil && value.Op != spirv.OpFunctionParameter && header.Encloses(value.Block)
		}
		previous, certain := front, true // Whether all that was passed runs whenever front does.
		for _, b := range f.Blocks[header.Order:header.Merge.Order] {
			previous, certain = b, certain && len(previous.Succs) == 1 && previous.Succs[0] == b
			for inst := range b.All() {
				if mayHoist(c.M, inst, certain) && !slices.ContainsFunc(inst.Args(), isInside) && c.Change("hoist") {
					front.Last.InsertBefore(inst)
				} else if inst != b.Last && inst.Op != spirv.OpStore && c.M.Effect(inst) == spirv.Acts {
					certain = false
				}
			}
		}
	}
}

func mayHoist(m *ir.Module, inst *ir.Inst, certain bool) bool {
	switch effect := m.Effect(inst); {
	case inst.Op.IsAccessChain():
		return certain || isOwnConstantPlace(inst)
	case inst.Type == nil || inst.Type.Has(ir.Opaque|ir.Narrow) || !inst.Type.IsScalar() && inst.Type.Members() == 0:
		return false
	case inst.Op == spirv.OpLoad:
		return mayRepeat(m, inst) && (certain || isOwnConstantPlace(inst.Arg(0)))
	case effect == spirv.Guarded:
		return certain && !inst.Op.TakesDerivatives()
	default:
		return effect == spirv.Pure
	}
}

// isOwnConstantPlace tells whether pointer leads by constant indexes into an input or push constant, which always exists.
func isOwnConstantPlace(pointer *ir.Inst) bool {
	base, indexes := splitPointer(pointer)
	if base.Op != spirv.OpVariable || base.Storage() != spirv.StorageClassInput && base.Storage() != spirv.StorageClassPushConstant {
		return false
	}
	t := base.Pointee()
	for _, index := range indexes {
		i, ok := index.IndexBelow(t.Members())
		if !ok {
			return false
		}
		t = t.Member(i)
	}
	return true
}
