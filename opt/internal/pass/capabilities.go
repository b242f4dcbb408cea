package pass

import (
	"math"
	"slices"
	"strconv"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// TrimCapabilities removes the capabilities that nothing in the module needs, with their extensions.
// It touches only those whose every use it knows: from the grammar, and from the rules in this file.
var TrimCapabilities = OnModule("trim-capabilities", trimCapabilities)

var trimmable = []string{
	"Float16", "Float64", "Int8", "Int16", "Int64", "Int64Atomics", "Linkage", "Geometry", "Tessellation",
	"StorageBuffer16BitAccess", "UniformAndStorageBuffer16BitAccess", "StoragePushConstant16", "StorageInputOutput16",
	"StorageBuffer8BitAccess", "UniformAndStorageBuffer8BitAccess", "StoragePushConstant8",
	"ClipDistance", "CullDistance", "DerivativeControl", "DrawParameters", "MultiView", "DeviceGroup", "SampleRateShading",
	"InterpolationFunction", "TransformFeedback", "DemoteToHelperInvocation", "ShaderClockKHR", "StencilExportEXT",
	"ImageQuery", "ImageGatherExtended", "ImageMSArray", "MinLod", "SparseResidency", "StorageImageExtendedFormats",
	"StorageImageReadWithoutFormat", "StorageImageWriteWithoutFormat",
	"Groups", "GroupNonUniform", "GroupNonUniformVote", "GroupNonUniformArithmetic", "GroupNonUniformBallot", "GroupNonUniformShuffle",
	"GroupNonUniformShuffleRelative", "GroupNonUniformClustered", "GroupNonUniformQuad",
	"FragmentShaderSampleInterlockEXT", "FragmentShaderPixelInterlockEXT", "FragmentShaderShadingRateInterlockEXT",
	"FragmentBarycentricKHR", "ComputeDerivativeGroupQuadsKHR", "ComputeDerivativeGroupLinearKHR", "RayQueryKHR", "RayTracingKHR",
}

// capabilityNamed finds a capability by any of its names.
func capabilityNamed(name string) *spirv.Enumerant {
	all := spirv.KindCapability.Info().Enumerants
	return &all[slices.IndexFunc(all, func(e spirv.Enumerant) bool { return e.Name == name || slices.Contains(e.Aliases, name) })]
}

// needs is a set of names of capabilities and extensions. Where any of several would do, it has them all.
type needs map[string]bool

func (n needs) add(names ...string) {
	for _, name := range names {
		n[name] = true
	}
}

func (n needs) addAll(of spirv.Needs) {
	n.add(of.Capabilities...)
	n.add(of.Extensions...)
}

func (n needs) has(capability *spirv.Enumerant) bool {
	return n[capability.Name] || slices.ContainsFunc(capability.Aliases, func(name string) bool { return n[name] })
}

func trimCapabilities(c *Context) {
	m, needed := c.M, needs{}
	if err := needed.addFromGrammar(m); err != nil {
		c.Failf("%w", err)
	}
	needed.addFromRules(m)

	var kept []uint32
	keptGives := needs{} // What the kept capabilities imply.
	declared := len(m.Capabilities)
	for i, queue := 0, slices.Clone(m.Capabilities); i < len(queue); i++ {
		capability := spirv.KindCapability.Enumerant(queue[i])
		switch {
		case i >= declared && keptGives.has(capability):
		case needed.has(capability) || !slices.Contains(trimmable, capability.Name):
			kept = append(kept, capability.Value)
			keptGives.addImplied(capability)
			needed.add(capability.Needs.Extensions...)
		default: // What it implied may be needed.
			for _, name := range capability.Needs.Capabilities {
				queue = append(queue, capabilityNamed(name).Value)
			}
		}
	}
	for name := range keptGives {
		needed.add(capabilityNamed(name).Needs.Extensions...)
	}
	spare := needs{}
	for _, name := range trimmable {
		spare.add(capabilityNamed(name).Needs.Extensions...)
	}
	extensions := slices.DeleteFunc(slices.Clone(m.Extensions), func(name string) bool { return spare[name] && !needed[name] })
	if (!slices.Equal(kept, m.Capabilities) || len(extensions) < len(m.Extensions)) && c.Change("unused-capabilities") {
		m.Capabilities, m.Extensions = kept, extensions
	}
}

func (n needs) addImplied(capability *spirv.Enumerant) {
	n.add(capability.Name)
	for _, name := range capability.Needs.Capabilities {
		n.addImplied(capabilityNamed(name))
	}
}

// addFromGrammar adds what each opcode and enumerant of the module's binary form asks for.
func (n needs) addFromGrammar(m *ir.Module) error {
	binary, err := m.Encode(math.MaxUint32)
	if err != nil {
		return err
	}
	var walker spirv.Walker
	for op, words := range binary.All() {
		if n.addAll(op.Info().Needs); op == spirv.OpCapability {
			continue
		}
		fields, err := walker.Fields(op, words)
		if err != nil {
			return err
		}
		for _, field := range fields {
			switch value := field.Words[0]; field.Kind.Info().Category {
			case spirv.CategoryValueEnum:
				n.addAll(field.Kind.Enumerant(value).Needs)
			case spirv.CategoryBitEnum:
				for ; value != 0; value &= value - 1 {
					n.addAll(field.Kind.Enumerant(value & -value).Needs)
				}
			}
		}
	}
	return nil
}

// addFromRules adds what the specification asks for in prose.
func (n needs) addFromRules(m *ir.Module) {
	if len(m.Entries) == 0 {
		n.add("Linkage")
	}
	for _, set := range m.Imports {
		n.add(spirv.String(set.Lits())) // A vendor's set has the name of its extension.
	}
	var widths ir.Table[uint] // For each type, the widths of the numbers in it, ored together.
	widths.Reset()
	for inst := range m.All() {
		switch inst.Op {
		case spirv.OpTypeInt, spirv.OpTypeFloat:
			widths.Set(inst, inst.Width())
			n.addForNumber(inst)
		case spirv.OpTypePointer:
			n.addForStorage(inst.Storage(), widths.Get(inst.Arg(0)))
		case spirv.OpTypeUntypedPointerKHR:
			n.addForStorage(inst.Storage(), 8|16)
		case spirv.OpTypeImage:
			if arrayed, multisampled := inst.Lits()[2], inst.Lits()[3]; arrayed != 0 && multisampled != 0 {
				n.add("ImageMSArray")
			}
		case spirv.OpImageRead, spirv.OpImageSparseRead:
			n["StorageImageReadWithoutFormat"] = n["StorageImageReadWithoutFormat"] || lacksFormat(inst.Arg(0).Type)
		case spirv.OpImageWrite:
			n["StorageImageWriteWithoutFormat"] = n["StorageImageWriteWithoutFormat"] || lacksFormat(inst.Arg(0).Type)
		case spirv.OpControlBarrier, spirv.OpMemoryBarrier:
			n.add("GroupNonUniform") // For the Subgroup scope.
		case spirv.OpExtInst:
			if set := spirv.FindExtSet(spirv.String(inst.Arg(0).Lits())); !inst.Has(ir.NonSemantic) {
				n.addAll(set.Instruction(inst.Lits()[0]).Needs)
			}
		default:
			n.addForOther(inst, &widths)
		}
	}
}

func (n needs) addForOther(inst *ir.Inst, widths *ir.Table[uint]) {
	switch {
	case inst.Op.Info().Class == "Atomic":
		if t := inst.Arg(0).Pointee(); t == nil || t.Width() == 64 {
			n.add("Int64Atomics")
		}
	case inst.Type == nil && inst.Block == nil:
		for member := range inst.Operands() {
			widths.Set(inst, widths.Get(inst)|widths.Get(member))
		}
	}
}

func (n needs) addForNumber(t *ir.Inst) {
	kind := "Int"
	if t.Op == spirv.OpTypeFloat {
		kind = "Float"
	}
	if n.add(kind + strconv.Itoa(int(t.Width()))); t.Has(ir.Narrow) { // A storage capability is all that allows the type.
		for storage := range narrowStorage {
			n.addForStorage(storage, t.Width())
		}
	}
}

// narrowStorage has the capabilities for 8-bit and for 16-bit numbers in each storage class.
var narrowStorage = map[uint32][2]string{
	spirv.StorageClassStorageBuffer:         {"StorageBuffer8BitAccess", "StorageBuffer16BitAccess"},
	spirv.StorageClassPhysicalStorageBuffer: {"StorageBuffer8BitAccess", "StorageBuffer16BitAccess"},
	spirv.StorageClassShaderRecordBufferKHR: {"StorageBuffer8BitAccess", "StorageBuffer16BitAccess"},
	spirv.StorageClassUniform:               {"UniformAndStorageBuffer8BitAccess", "UniformAndStorageBuffer16BitAccess"},
	spirv.StorageClassPushConstant:          {"StoragePushConstant8", "StoragePushConstant16"},
	spirv.StorageClassInput:                 {"", "StorageInputOutput16"},
	spirv.StorageClassOutput:                {"", "StorageInputOutput16"},
}

func (n needs) addForStorage(storage uint32, widths uint) {
	for i, name := range narrowStorage[storage] {
		if widths&(8<<i) != 0 {
			n.add(name)
		}
	}
	if storage == spirv.StorageClassUniform { // It may be a BufferBlock.
		n.addForStorage(spirv.StorageClassStorageBuffer, widths)
	}
}

func lacksFormat(image *ir.Inst) bool {
	return image.Op != spirv.OpTypeImage || image.Lits()[5] == spirv.ImageFormatUnknown && image.Lits()[0] != spirv.DimSubpassData
}
