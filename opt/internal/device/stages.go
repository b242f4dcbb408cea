// Package device holds the passes that fit a module to what a device and a shader stage demand.
package device

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// ReplaceInvalidOps removes, with a warning, the derivatives and barriers that the module's
// stage does not have. A module with several stages, or that others may link with, stays as it is.
func ReplaceInvalidOps(c *pass.Context) {
	m := c.M
	if len(m.Entries) == 0 || m.HasCapability(spirv.CapabilityLinkage) || !m.IsStructured() ||
		slices.ContainsFunc(m.Entries, func(e *ir.EntryPoint) bool { return e.Model != m.Entries[0].Model }) {
		return
	}
	stage := m.Entries[0].Model
	hasDerivatives := stage == spirv.ExecutionModelFragment ||
		m.HasMode(spirv.ExecutionModeDerivativeGroupQuadsKHR, spirv.ExecutionModeDerivativeGroupLinearKHR)
	hasBarriers := m.Version >= spirv.Version13 || slices.Contains([]uint32{
		spirv.ExecutionModelTessellationControl, spirv.ExecutionModelGLCompute, spirv.ExecutionModelTaskNV,
		spirv.ExecutionModelMeshNV, spirv.ExecutionModelTaskEXT, spirv.ExecutionModelMeshEXT,
	}, stage)
	for inst := range m.All() {
		isGather := inst.Op == spirv.OpImageGather || inst.Op == spirv.OpImageSparseGather
		invalid := inst.Op.TakesDerivatives() && !isGather && !hasDerivatives || inst.Op == spirv.OpControlBarrier && !hasBarriers
		if !invalid || !c.Change("invalid-op") {
			continue
		}
		c.Warnf("%sremoved %v, which a %s shader cannot run", inst.Place(), inst.Op, spirv.KindExecutionModel.Enumerant(stage).Name)
		if inst.Type == nil {
			inst.Remove()
		} else {
			inst.ReplaceWith(conspicuous(m, inst.Type))
		}
	}
}

// conspicuous returns a constant that is easy to spot in a debugger.
func conspicuous(m *ir.Module, t *ir.Inst) *ir.Inst {
	if t.Op != spirv.OpTypeStruct {
		return m.Constant(t, 0xDEADBEEF_DEADBEEF)
	}
	var members []*ir.Inst
	for _, member := range t.Args() {
		members = append(members, conspicuous(m, member))
	}
	return m.Composite(t, members)
}
