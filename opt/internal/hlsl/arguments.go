package hlsl

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// FixArguments passes a variable in place of each access chain that a call gives for a local, which SPIR-V
// does not allow. The value is copied in before the call and out after it, as HLSL defines inout.
func FixArguments(c *pass.Context, f *ir.Function) {
	m := c.M
	for call := range f.All() {
		if call.Op != spirv.OpFunctionCall {
			continue
		}
		after := call.Next()
		for i, param := range call.Callee().Params {
			chain := call.Arg(1 + i)
			if !chain.Op.IsAccessChain() || param.Pointee() == nil || param.Type.Storage() != spirv.StorageClassFunction || !m.IsStructured() {
				continue
			}
			t := param.Pointee()
			if t != chain.Pointee() {
				c.Failf("%scannot pass a copy for %s: the argument has another layout; put --legalize-hlsl first", call.Place(), param.Describe())
			}
			if !c.Change("copy-argument") {
				return
			}
			local := f.NewLocal(t)
			m.Emit(call, spirv.OpStore, nil, local, aligned(m, m.Emit(call, spirv.OpLoad, t, chain)))
			if call.SetArg(1+i, local); !ir.IsReadOnly(chain) {
				aligned(m, m.Emit(after, spirv.OpStore, nil, chain, m.Emit(after, spirv.OpLoad, t, local)))
			}
		}
	}
}

// aligned gives an access by address the alignment that it must state: that of its lanes, or else of a word.
func aligned(m *ir.Module, access *ir.Inst) *ir.Inst {
	if pointer := access.Arg(0); pointer.Type.Storage() == spirv.StorageClassPhysicalStorageBuffer {
		alignment := uint32(4)
		if t := pointer.Pointee(); t.Scalar().IsScalar() {
			alignment = uint32(t.Width() / 8)
		}
		m.SetLits(access, spirv.MemoryAccessAligned, alignment)
	}
	return access
}
