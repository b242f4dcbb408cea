package opt

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/decl"
	"github.com/spvd/spvd/opt/internal/spirv"
)

func (r *reflector) resources(m *decl.Module) []Resource {
	variables := sortedVariables(m, spirv.StorageClassUniformConstant, spirv.StorageClassUniform,
		spirv.StorageClassStorageBuffer, spirv.StorageClassAtomicCounter, spirv.StorageClassTileImageEXT,
		spirv.StorageClassTileAttachmentQCOM)
	list := make([]Resource, len(variables))
	for i, stages := range stagesUsing(m, variables) {
		list[i] = r.resource(variables[i])
		list[i].Stages = append(list[i].Stages, stages...)
	}
	return list
}

func (r *reflector) resource(v *decl.Variable) Resource {
	resource := Resource{
		Set: v.Value(spirv.DecorationDescriptorSet), Binding: v.Optional(spirv.DecorationBinding),
		Block: r.block(v.Name, v.Type, 0), Stages: []string{},
		AttachmentIndex: v.Optional(spirv.DecorationInputAttachmentIndex), Location: v.Optional(spirv.DecorationLocation),
	}
	if r.err != nil {
		return resource
	}
	t := v.Type
	for t.IsArray() {
		t = t.Element
	}
	resource.Kind = resourceKind(v, t)
	if image, ok := t.Image(); ok && image.Format != spirv.ImageFormatUnknown {
		resource.Format = decl.Spell(spirv.KindImageFormat, image.Format)
	}
	// Compilers put a buffer's qualifier on the variable, or on each member.
	qualified := func(decoration uint32) bool {
		lacks := func(m decl.Member) bool { return !m.Has(decoration) }
		return v.Has(decoration) || len(t.Members) > 0 && !slices.ContainsFunc(t.Members, lacks)
	}
	switch {
	case qualified(spirv.DecorationNonWritable):
		resource.Access = "readonly"
	case qualified(spirv.DecorationNonReadable):
		resource.Access = "writeonly"
	}
	return resource
}

// resourceKind returns the kind of v, each of whose descriptors has type t.
func resourceKind(v *decl.Variable, t *decl.Type) string {
	image, isImage := t.Image()
	switch {
	case v.Has(spirv.DecorationBuiltIn):
		return "descriptor_heap"
	case v.Storage == spirv.StorageClassStorageBuffer, t.Has(spirv.DecorationBufferBlock):
		return "storage_buffer"
	case v.Storage == spirv.StorageClassUniform:
		return "uniform_buffer"
	case v.Storage == spirv.StorageClassAtomicCounter:
		return "atomic_counter"
	case v.Storage == spirv.StorageClassTileImageEXT:
		return "tile_image"
	case t.Op == spirv.OpTypeSampler:
		return "sampler"
	case t.Op == spirv.OpTypeAccelerationStructureKHR:
		return "acceleration_structure"
	case t.Op == spirv.OpTypeTensorARM:
		return "tensor"
	case !isImage:
		return "uniform"
	case image.Dim == spirv.DimSubpassData:
		return "input_attachment"
	case image.Dim == spirv.DimBuffer && image.Storage:
		return "storage_texel_buffer"
	case image.Dim == spirv.DimBuffer:
		return "uniform_texel_buffer"
	case t.Op == spirv.OpTypeSampledImage:
		return "combined_image_sampler"
	case image.Storage:
		return "storage_image"
	}
	return "sampled_image"
}
