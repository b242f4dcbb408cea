package device

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

const reconvergenceExtension = "SPV_KHR_maximal_reconvergence"

func isReconvergence(mode *ir.Inst) bool {
	return mode.Lits()[0] == spirv.ExecutionModeMaximallyReconvergesKHR
}

// AddReconvergence gives every entry point the mode MaximallyReconvergesKHR.
func AddReconvergence(c *pass.Context) {
	m := c.M
	if len(m.Entries) == 0 || !c.Change("add-reconvergence") {
		return
	}
	if !m.IsStructured() {
		c.Failf("cannot add maximal reconvergence: the module is a kernel, not a shader")
	}
	m.DeclareExtension(reconvergenceExtension)
	for _, e := range m.Entries {
		if !slices.ContainsFunc(m.Modes, func(mode *ir.Inst) bool { return isReconvergence(mode) && mode.Arg(0) == e.Def }) {
			mode := m.New(spirv.OpExecutionMode, nil, e.Def)
			m.SetLits(mode, spirv.ExecutionModeMaximallyReconvergesKHR)
			m.Modes = append(m.Modes, mode)
		}
	}
	for inst := range m.All() {
		if b := inst.Block; inst.Op == spirv.OpBranchConditional && b.Succs[0] == b.Succs[1] {
			c.Failf("%scannot add maximal reconvergence: it forbids a conditional branch whose targets are the same", inst.Place())
		}
	}
	pass.Finish(c)
	if err := m.Verify(); err != nil {
		c.Failf("cannot add maximal reconvergence: %v", err)
	}
}

// RemoveReconvergence takes the mode MaximallyReconvergesKHR from every entry point.
func RemoveReconvergence(c *pass.Context) {
	if c.Change("remove-reconvergence") {
		c.M.Modes = slices.DeleteFunc(c.M.Modes, isReconvergence)
		c.M.DropExtension(reconvergenceExtension)
	}
}
