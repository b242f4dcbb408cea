package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// ConvertChains makes each access to a part of a local variable one to the whole, with an extract or an insert.
// It takes the variables that are only loaded and stored, whole or through one chain of constant indexes.
var ConvertChains = OnFunctions("convert-chains", convertLocalChains)

func convertLocalChains(c *Context, f *ir.Function) {
	chainsOf, accessesOf := map[*ir.Inst][]*ir.Inst{}, map[*ir.Inst][]*ir.Inst{}
	blocked := map[*ir.Inst]bool{}
	for inst := range f.All() {
		for arg := range inst.Operands() {
			switch v := arg.Root(); {
			case !v.IsLocal() || inst.Has(ir.Debug) && arg == v:
			case inst.Op.IsAccessChain() && arg == v && constantPath(inst) != nil:
				chainsOf[v] = append(chainsOf[v], inst)
			case !isPlainAccess(inst, arg) || len(inst.Lits()) > 0:
				blocked[v] = true
			case arg != v:
				accessesOf[v] = append(accessesOf[v], inst)
			}
		}
	}
	for _, v := range slices.Collect(f.Locals()) {
		if chainsOf[v] == nil || blocked[v] || !hasMovableDecorations(v) || v.Pointee().Has(ir.Volatile|ir.Narrow) || !c.Change("whole-variable") {
			continue
		}
		for _, access := range accessesOf[v] {
			path, whole := constantPath(access.Arg(0)), relaxedLike(v, c.M.Emit(access, spirv.OpLoad, v.Pointee(), v))
			if access.Op == spirv.OpLoad {
				c.M.SetLits(c.M.Become(access, spirv.OpCompositeExtract, whole), path...)
				continue
			}
			changed := relaxedLike(v, c.M.Emit(access, spirv.OpCompositeInsert, whole.Type, access.Arg(1), whole))
			c.M.SetLits(changed, path...)
			c.M.SetArgs(access, v, changed)
		}
		for _, chain := range chainsOf[v] {
			chain.Remove()
		}
	}
}

// constantPath returns the indexes of a chain, if it has any and all are constants in range.
func constantPath(chain *ir.Inst) (path []uint32) {
	t := chain.Arg(0).Pointee()
	for _, index := range chain.Args()[1:] {
		i, ok := index.IndexBelow(t.Members())
		if !ok {
			return nil
		}
		path, t = append(path, i), t.Member(i)
	}
	return path
}
