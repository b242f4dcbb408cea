package ir

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// maxChainDepth bounds the walk from a pointer to its variable. Past it the variable is unknown.
const maxChainDepth = 256

// Root returns the pointer that inst is derived from by access chains and copies.
// That is a variable, or else a pointer about which nothing is known.
func (inst *Inst) Root() *Inst {
	p := inst
	for depth := 0; depth < maxChainDepth && (p.Op.IsAccessChain() || p.Op == spirv.OpCopyObject); depth++ {
		p = p.Arg(0)
	}
	return p
}

// IsLocal tells whether inst is a Function variable.
func (inst *Inst) IsLocal() bool { return inst.Op == spirv.OpVariable && inst.Block != nil }

// AccessFlags returns Volatile if a load or store must happen as written, and
// Coherent if others may read or write the place at any time.
func (m *Module) AccessFlags(access *Inst) (flags Flags) {
	const ordinary = spirv.MemoryAccessAligned | spirv.MemoryAccessNontemporal
	if len(access.Lits()) > 0 && access.Lits()[0]&^ordinary != 0 {
		flags = Coherent
		if access.Lits()[0]&^(ordinary|spirv.MemoryAccessNonPrivatePointer) != 0 {
			flags |= Volatile
		}
	}
	if m.memoryFlags == 0 {
		return flags
	}
	pointer := access.Arg(0)
	switch root := pointer.Root(); {
	case root.Op == spirv.OpVariable && root.Storage() == spirv.StorageClassUniformConstant:
		return flags // The decorations of an image are about its texels, not its handle.
	case root.Op == spirv.OpVariable:
		return flags | (root.Flags|root.Pointee().Flags|pointer.Flags)&(Volatile|Coherent)
	case pointer.Type.Storage() == spirv.StorageClassFunction && !m.Raw:
		return flags | m.memoryFlags&Volatile
	}
	return flags | m.memoryFlags
}

// IsReadOnly tells whether nothing can write what pointer points at while the shader runs.
// NonWritable is not enough, as another binding may be the same buffer.
func IsReadOnly(pointer *Inst) bool {
	switch pointer.Type.Storage() {
	case spirv.StorageClassUniformConstant, spirv.StorageClassInput, spirv.StorageClassPushConstant, spirv.StorageClassShaderRecordBufferKHR:
		return true
	case spirv.StorageClassUniform:
		root := pointer.Root()
		return root.Op == spirv.OpVariable && root.Has(uniformBlock)
	}
	return false
}

// Built-ins that change while an invocation runs: always, and in ray-tracing stages.
var (
	changingBuiltIns    = []uint32{spirv.BuiltInHelperInvocation, spirv.BuiltInRayTmaxKHR, spirv.BuiltInHitTNV}
	changingRayBuiltIns = []uint32{
		spirv.BuiltInSubgroupSize, spirv.BuiltInSubgroupLocalInvocationId, spirv.BuiltInSubgroupEqMask,
		spirv.BuiltInSubgroupGeMask, spirv.BuiltInSubgroupGtMask, spirv.BuiltInSubgroupLeMask,
		spirv.BuiltInSubgroupLtMask, spirv.BuiltInWarpIDNV, spirv.BuiltInSMIDNV, spirv.BuiltInWarpIDARM, spirv.BuiltInCoreIDARM,
	}
)

// classifyVariable sets the flags that a global variable has for what it is.
func (m *Module) classifyVariable(v *Inst) {
	if v.Storage() == spirv.StorageClassUniform && v.Pointee() != nil && v.Pointee().Innermost().IsDecorated(spirv.DecorationBlock) {
		v.Flags |= uniformBlock
	}
	builtIn, ok := v.Decoration(spirv.DecorationBuiltIn)
	if !ok {
		return
	}
	tracesRays := slices.ContainsFunc(m.Entries, func(e *EntryPoint) bool {
		return spirv.ExecutionModelRayGenerationKHR <= e.Model && e.Model <= spirv.ExecutionModelCallableKHR
	})
	if slices.Contains(changingBuiltIns, builtIn[0]) || tracesRays && slices.Contains(changingRayBuiltIns, builtIn[0]) {
		v.Flags |= Coherent
		m.memoryFlags |= Coherent
	}
}
