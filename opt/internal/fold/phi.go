package fold

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// redundantPhi replaces a phi that has one value, apart from itself and undefined ones.
func redundantPhi(f *Folder, phi *ir.Inst) *ir.Inst {
	var only *ir.Inst
	sometimesUndefined := false
	for i, arg := range phi.Args() {
		switch {
		case arg == phi || arg == only || phi.Block.Preds[i].Dead:
		case arg.Op == spirv.OpUndef:
			sometimesUndefined = true
		case only != nil:
			return nil
		default:
			only = arg
		}
	}
	switch {
	case only == nil:
		return f.m.Undef(phi.Type)
	case sometimesUndefined && !only.AvailableOnEntry(phi.Block):
		return nil
	}
	return only
}
