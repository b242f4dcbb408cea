// Package memorymodel moves a module from the GLSL450 memory model to Vulkan's, where
// Coherent and Volatile are no longer decorations of a place but operands of each access.
package memorymodel

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Upgrade changes the module's memory model to Vulkan's, or warns that it cannot.
func Upgrade(c *pass.Context) {
	m := c.M
	switch {
	case m.MemoryModel == spirv.MemoryModelVulkan:
		return
	case m.MemoryModel != spirv.MemoryModelGLSL450 || m.HasRawPointers():
		c.Warnf("the memory model was not upgraded: only GLSL450 with logical addressing can be")
		return
	case !c.Change("vulkan-memory-model"): // One rewrite, since no module may mix the models.
		return
	}
	declareVulkanModel(c)
	spellOutHiddenStores(m)
	orderTessellationOutputs(m)
	u := upgrader{m, traceCoherence(m)}
	for _, f := range m.Functions {
		for inst := range f.All() {
			u.upgrade(inst)
		}
	}
	for inst := range m.All() {
		if inst.Has(ir.Decorated) && inst.Has(ir.Volatile|ir.Coherent) {
			m.EditNotes(inst, func(n *ir.Note) bool { return coherenceOfNote(n) == 0 })
		}
	}
}

func declareVulkanModel(c *pass.Context) {
	m := c.M
	m.MemoryModel = spirv.MemoryModelVulkan
	m.DeclareCapability(spirv.CapabilityVulkanMemoryModel)
	if m.Version < spirv.Version15 {
		m.DeclareExtension("SPV_KHR_vulkan_memory_model")
	}
	if m.Version < spirv.Version13 {
		c.Warnf("raised from SPIR-V 1.%d to 1.3, which the Vulkan memory model needs", m.Version>>8&0xFF)
		m.Version = spirv.Version13
	}
}

// spellOutHiddenStores replaces Modf and Frexp, which write through a pointer
// but take no memory operands, by their struct forms and a store.
func spellOutHiddenStores(m *ir.Module) {
	pairs := map[[2]*ir.Inst]*ir.Inst{}
	for inst := range m.All() {
		number := uint32(spirv.GLSLModfStruct)
		if inst.IsGLSL(spirv.GLSLFrexp) {
			number = spirv.GLSLFrexpStruct
		} else if !inst.IsGLSL(spirv.GLSLModf) {
			continue
		}
		pointer := inst.Arg(2)
		members := [2]*ir.Inst{inst.Type, pointer.Pointee()}
		if pairs[members] == nil {
			pairs[members] = m.AddGlobal(m.New(spirv.OpTypeStruct, nil, members[:]...))
		}
		pair := m.Emit(inst, spirv.OpExtInst, pairs[members], inst.Arg(0), inst.Arg(1))
		pair.Flags, pair.Layout = inst.Flags&(ir.GLSL|ir.NoContraction), inst.Layout
		m.SetLits(pair, number)
		store := m.Emit(inst, spirv.OpStore, nil, pointer, m.Extract(inst, pair, 1))
		if pointer.Type.Storage() == spirv.StorageClassPhysicalStorageBuffer {
			m.SetLits(store, spirv.MemoryAccessAligned, uint32(members[1].Width()/8))
		}
		m.SetLits(m.Become(inst, spirv.OpCompositeExtract, pair), 0)
	}
}

type upgrader struct {
	m      *ir.Module
	traced *ir.Table[ir.Flags]
}

func (u upgrader) upgrade(inst *ir.Inst) {
	switch inst.Op {
	case spirv.OpLoad, spirv.OpCooperativeMatrixLoadKHR, spirv.OpCooperativeMatrixLoadNV,
		spirv.OpCooperativeMatrixLoadTensorNV, spirv.OpCooperativeVectorLoadNV:
		addToMask(u.m, inst, 0, u.pointerAccess(inst.Arg(0), inst.Type, spirv.MemoryAccessMakePointerVisible))
	case spirv.OpStore, spirv.OpCooperativeMatrixStoreKHR, spirv.OpCooperativeMatrixStoreNV,
		spirv.OpCooperativeMatrixStoreTensorNV, spirv.OpCooperativeVectorStoreNV:
		addToMask(u.m, inst, 0, u.pointerAccess(inst.Arg(0), inst.Arg(1).Type, spirv.MemoryAccessMakePointerAvailable))
	case spirv.OpCopyMemory, spirv.OpCopyMemorySized:
		u.upgradeCopy(inst)
	case spirv.OpImageRead, spirv.OpImageSparseRead:
		addToMask(u.m, inst, 0, u.texelAccess(inst.Arg(0), spirv.ImageOperandsMakeTexelVisible))
	case spirv.OpImageWrite:
		addToMask(u.m, inst, 0, u.texelAccess(inst.Arg(0), spirv.ImageOperandsMakeTexelAvailable))
	case spirv.OpMemoryBarrier:
		upgradeOrdering(u.m, inst, 0, 0)
	case spirv.OpControlBarrier:
		upgradeOrdering(u.m, inst, 1, 0)
	default:
		if inst.Op.Info().Class == "Atomic" {
			var volatile uint64
			if u.traced.Get(inst.Arg(0))&ir.Volatile != 0 {
				volatile = spirv.MemorySemanticsVolatile
			}
			upgradeOrdering(u.m, inst, 1, volatile)
		}
	}
}

// pointerAccess returns the operands for an access to a value of type t.
// scoped is the bit that makes a write available, or a read visible.
func (u upgrader) pointerAccess(pointer, t *ir.Inst, scoped uint32) (access maskBits) {
	if pointer.Pointee() != nil {
		t = pointer.Pointee()
	}
	flags, storage := u.traced.Get(pointer), pointer.Type.Storage()
	if t != nil {
		flags |= t.Flags // Those of its members, at any depth.
	}
	if flags&ir.Volatile != 0 && storage != spirv.StorageClassUniformConstant { // An image's decorations are about its texels.
		access.bits = spirv.MemoryAccessVolatile
	}
	scope := uint32(spirv.ScopeQueueFamily)
	if storage == spirv.StorageClassWorkgroup { // It is coherent without saying so.
		scope = spirv.ScopeWorkgroup
	} else if flags&ir.Coherent == 0 || !mayBeNonPrivate(pointer) {
		return access
	}
	return maskBits{access.bits | spirv.MemoryAccessNonPrivatePointer, scoped, u.m.Uint(scope)}
}

func mayBeNonPrivate(pointer *ir.Inst) bool {
	switch pointer.Type.Storage() {
	case spirv.StorageClassUniform, spirv.StorageClassWorkgroup, spirv.StorageClassCrossWorkgroup, spirv.StorageClassGeneric,
		spirv.StorageClassImage, spirv.StorageClassStorageBuffer, spirv.StorageClassPhysicalStorageBuffer:
		return true
	}
	return false
}

func (u upgrader) texelAccess(image *ir.Inst, scoped uint32) (access maskBits) {
	flags := u.traced.Get(image)
	if flags&ir.Coherent != 0 {
		access = maskBits{spirv.ImageOperandsNonPrivateTexel, scoped, u.m.Uint(spirv.ScopeQueueFamily)}
	}
	if flags&ir.Volatile != 0 {
		access.bits |= spirv.ImageOperandsVolatileTexel
	}
	return access
}

// upgradeCopy gives each side of a copy its operands. From SPIR-V 1.4 each has a mask of its own.
func (u upgrader) upgradeCopy(inst *ir.Inst) {
	to, from := inst.Arg(0), inst.Arg(1)
	write := u.pointerAccess(to, from.Pointee(), spirv.MemoryAccessMakePointerAvailable)
	read := u.pointerAccess(from, to.Pointee(), spirv.MemoryAccessMakePointerVisible)
	switch {
	case write.bits|read.bits == 0:
	case (write.scope != nil || read.scope != nil) && mayBeNonPrivate(to) != mayBeNonPrivate(from) && inst.Op == spirv.OpCopyMemory:
		// NonPrivatePointer in either mask must be allowed for both pointers.
		load := u.splitCopy(inst)
		addToMask(u.m, load, 0, read)
		addToMask(u.m, inst, 0, write)
	case u.m.Version < spirv.Version14:
		addToMask(u.m, inst, 0, write)
		addToMask(u.m, inst, 0, read)
	default:
		head, writeMask, readMask := copyMasks(inst)
		setOperands(u.m, inst, slices.Concat(head, writeMask, readMask))
		addToMask(u.m, inst, 1, read)
		addToMask(u.m, inst, 0, write)
	}
}

// splitCopy turns an OpCopyMemory into a store, and returns the load that it puts before it.
func (u upgrader) splitCopy(inst *ir.Inst) (load *ir.Inst) {
	head, writeMask, readMask := copyMasks(inst)
	t := inst.Arg(1).Pointee()
	if t == nil {
		t = inst.Arg(0).Pointee()
	}
	if writeMask[0].literal == 0 {
		writeMask = nil
	}
	if readMask[0].literal == 0 {
		readMask = nil
	}
	load = u.m.Emit(inst, spirv.OpLoad, t)
	setOperands(u.m, load, slices.Concat(head[1:], readMask))
	setOperands(u.m, u.m.Become(inst, spirv.OpStore), slices.Concat(head[:1], []operandWord{{id: load}}, writeMask))
	return load
}
