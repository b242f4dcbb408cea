package fold

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// redundantPhi replaces a phi that has one value, apart from itself. An unset value counts as zero.
func redundantPhi(f *Folder, phi *ir.Inst) *ir.Inst {
	var only *ir.Inst
	sometimesUnset := false
	for i, arg := range phi.Args() {
		switch {
		case arg == phi || arg == only || phi.Block.Preds[i].Dead:
		case arg.Op == spirv.OpUndef:
			sometimesUnset = true
		case only != nil:
			return nil
		default:
			only = arg
		}
	}
	switch {
	case only == nil:
		return f.m.Undef(phi.Type)
	case !sometimesUnset || isZero(only):
		return only
	case phi.Type.Has(ir.Opaque) && only.AvailableOnEntry(phi.Block):
		return only // A handle has no zero, and may not stay in a phi.
	}
	return nil
}
