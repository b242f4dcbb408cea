package device

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// SpreadVolatile makes Volatile the built-ins that can change while an invocation of its stage
// runs, as Vulkan demands. In Vulkan's memory model it marks the loads, and in others the variable.
func SpreadVolatile(c *pass.Context) {
	m := c.M
	changing, steady := map[*ir.Inst]*ir.EntryPoint{}, map[*ir.Inst]*ir.EntryPoint{}
	for _, e := range m.Entries {
		for _, f := range ir.CallTree(e.Function()) {
			for inst := range f.All() {
				if inst.Op != spirv.OpLoad {
					continue
				}
				v := inst.Arg(0).Root()
				switch builtIn, ok := v.Decoration(spirv.DecorationBuiltIn); {
				case !ok:
				case !changes(builtIn[0], e.Model, m.Version):
					steady[v] = e
				case m.MemoryModel != spirv.MemoryModelVulkan:
					changing[v] = e
				case c.Change("volatile-load"):
					makeVolatile(m, inst)
				}
			}
		}
	}
	for _, v := range m.Globals {
		switch {
		case changing[v] == nil || v.IsDecorated(spirv.DecorationVolatile):
		case steady[v] != nil:
			c.Failf("%s must be Volatile for the entry point %q, but is not for %q: give each its own variable, or use the Vulkan memory model",
				v.Describe(), changing[v].Name, steady[v].Name)
		case c.Change("volatile-variable"):
			m.Decorate(v, spirv.DecorationVolatile)
		}
	}
}

// changes tells whether a built-in can change while an invocation of a stage runs.
func changes(builtIn, stage, version uint32) bool {
	switch builtIn {
	case spirv.BuiltInHelperInvocation:
		return stage == spirv.ExecutionModelFragment && version >= spirv.Version16
	case spirv.BuiltInRayTmaxKHR:
		return stage == spirv.ExecutionModelIntersectionKHR
	case spirv.BuiltInSMIDNV, spirv.BuiltInWarpIDNV, spirv.BuiltInSubgroupSize, spirv.BuiltInSubgroupLocalInvocationId,
		spirv.BuiltInSubgroupEqMask, spirv.BuiltInSubgroupGeMask, spirv.BuiltInSubgroupGtMask, spirv.BuiltInSubgroupLeMask, spirv.BuiltInSubgroupLtMask:
		// These stages call other shaders, after which the invocation may be in another subgroup.
		return spirv.ExecutionModelRayGenerationKHR <= stage && stage <= spirv.ExecutionModelCallableKHR && stage != spirv.ExecutionModelAnyHitKHR
	}
	return false
}

func makeVolatile(m *ir.Module, load *ir.Inst) {
	operands := slices.Clone(load.Lits())
	if len(operands) == 0 {
		operands = []uint32{0}
	}
	operands[0] |= spirv.MemoryAccessVolatile
	m.SetLits(load, operands...)
}
