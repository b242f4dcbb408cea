package fold

import "github.com/spvd/spvd/opt/internal/ir"

// TestBisectFindsAPlantedFault adds this file to a build. It makes the rule that
// turns (x+a)+b into x+(a+b) count one too far, but only where b is 217.
func init() {
	for i, r := range rules {
		if r.name != "merge-constants" {
			continue
		}
		rules[i].apply = func(f *Folder, inst *ir.Inst) *ir.Inst {
			b, _ := inst.Arg(1).Bits()
			result := r.apply(f, inst)
			if result != nil && b == 217 {
				sum, _ := result.Arg(1).Bits()
				result.SetArg(1, f.m.Constant(inst.Type, sum+1))
			}
			return result
		}
	}
}
