package hlsl

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// FixForwardRefs gives OpExtInstWithForwardRefsKHR to just those non-semantic globals that name
// a later one, as a class does its methods, and declares the extension just if any is left.
var FixForwardRefs = pass.OnModule("fix-forward-refs", fixForwardRefs)

func fixForwardRefs(c *pass.Context) {
	const extension = "SPV_KHR_relaxed_extended_instruction"
	m, before := c.M, c.Rewrites
	passed := map[*ir.Inst]bool{}
	isAhead := func(arg *ir.Inst) bool {
		// Encode writes a DebugInfoNone before its users, wherever a pass has added it.
		return arg.Has(ir.NonSemantic) && arg.Op != spirv.OpExtInstImport && !passed[arg] && !arg.IsDebug(spirv.DebugInfoNone)
	}
	for _, g := range m.Globals {
		if !g.Has(ir.NonSemantic) {
			continue
		}
		op := spirv.OpExtInst
		if slices.ContainsFunc(g.Args(), isAhead) {
			op = spirv.OpExtInstWithForwardRefsKHR
		}
		if g.Op != op && c.Change("forward-refs") {
			g.Op = op
		}
		passed[g] = true
	}
	if c.Rewrites == before {
		return
	}
	needs := func(inst *ir.Inst) bool { return inst.Op == spirv.OpExtInstWithForwardRefsKHR }
	m.DropExtension(extension)
	if slices.ContainsFunc(slices.Collect(m.All()), needs) {
		m.DeclareExtension(extension)
	}
}
