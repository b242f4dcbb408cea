// Package tune holds the optimizations that save no instructions of SPIR-V, but aim at what a driver makes of them.
package tune

import (
	"math/bits"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// AllowInlining removes the DontInline hint from every function.
func AllowInlining(c *pass.Context) {
	for _, f := range c.M.Functions {
		if control := f.Def.Lits()[0]; control&spirv.FunctionControlDontInline != 0 && c.Change("allow-inlining") {
			c.M.SetLits(f.Def, control&^spirv.FunctionControlDontInline)
		}
	}
}

// ReduceStrength turns the multiplication of an integer by a power of two into a shift.
func ReduceStrength(c *pass.Context, f *ir.Function) {
	for inst := range f.All() {
		if inst.Op != spirv.OpIMul || inst.Has(ir.Decorated) { // NoSignedWrap means something else on a shift.
			continue
		}
		for i, factor := range inst.Args() {
			if value, ok := factor.Bits(); ok && bits.OnesCount64(value) == 1 && c.Change("multiply-by-shifting") {
				c.M.Become(inst, spirv.OpShiftLeftLogical, inst.Arg(1-i), c.M.Uint(uint32(bits.TrailingZeros64(value))))
				break
			}
		}
	}
}
