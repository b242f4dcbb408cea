package opt

// Interface is what a module asks of the pipeline and the program around it.
// Its lists are sorted, so it does not depend on ids or the order of declarations.
// Names are debug names, and are empty in a stripped module. Types are spelled as in GLSL.
type Interface struct {
	EntryPoints   []EntryPoint   `json:"entry_points"`
	Resources     []Resource     `json:"resources"`
	PushConstants []Block        `json:"push_constants"`
	SpecConstants []SpecConstant `json:"spec_constants"`
	ShaderRecords []Block        `json:"shader_records,omitempty"`
	// References holds the layouts behind buffer device addresses.
	// The type "reference 2" is a pointer to References[2].
	References []Block `json:"references,omitempty"`
}

// EntryPoint is one shader of a module.
type EntryPoint struct {
	Name          string     `json:"name"`
	Stage         string     `json:"stage"`                    // The execution model, such as "Vertex" or "GLCompute".
	WorkgroupSize []Extent   `json:"workgroup_size,omitempty"` // X, Y and Z.
	Inputs        []Variable `json:"inputs"`
	Outputs       []Variable `json:"outputs"`
	Payloads      []Variable `json:"payloads,omitempty"` // What ray tracing and task shaders pass on.
}

// Extent is the length of an array, or one side of a workgroup.
type Extent struct {
	Value   uint64   `json:"value"`              // With default specialization; 0 if only known at run time.
	SpecIDs []uint32 `json:"spec_ids,omitempty"` // The specialization constants that decide it: the lowest 16.
	Stride  uint32   `json:"stride,omitempty"`   // In bytes, for an array in a block.
}

// Variable is an input, output or payload, or a member of one.
type Variable struct {
	Name      string     `json:"name"`
	Type      string     `json:"type"`
	Array     []Extent   `json:"array,omitempty"` // Outermost first.
	Location  *uint32    `json:"location,omitempty"`
	Component uint32     `json:"component,omitempty"`
	Index     uint32     `json:"index,omitempty"` // For dual-source blending.
	Patch     bool       `json:"patch,omitempty"`
	BuiltIn   string     `json:"built_in,omitempty"`
	Storage   string     `json:"storage,omitempty"` // A payload's storage class.
	Members   []Variable `json:"members,omitempty"`
}

// Block is a variable with the layout of its memory, if it has any.
type Block struct {
	Name    string   `json:"name"` // The variable's, or else its type's.
	Type    string   `json:"type"`
	Array   []Extent `json:"array,omitempty"`   // Outermost first. For a resource, the count of descriptors.
	Size    uint64   `json:"size"`              // In bytes, to the end of the last member. A runtime array counts as empty.
	Members []Member `json:"members,omitempty"` // By rising offset.

	stages []string // Those that use it, if it is a block of push constants.
}

// Member is one member of a block, or of a struct inside it.
type Member struct {
	Block
	Offset       uint32 `json:"offset"` // From the start of its struct.
	MatrixStride uint32 `json:"matrix_stride,omitempty"`
	RowMajor     bool   `json:"row_major,omitempty"`
}

// Resource is a descriptor, an array of them, or an OpenGL uniform.
type Resource struct {
	Set     uint32  `json:"set"`
	Binding *uint32 `json:"binding,omitempty"`
	// Kind is the Vulkan descriptor type: uniform_buffer, storage_buffer, sampler, combined_image_sampler,
	// sampled_image, storage_image, uniform_texel_buffer, storage_texel_buffer, input_attachment,
	// acceleration_structure or tensor. Otherwise it is descriptor_heap, tile_image, atomic_counter or uniform.
	Kind string `json:"kind"`
	Block
	Stages          []string `json:"stages"`           // Those that use it.
	Access          string   `json:"access,omitempty"` // "readonly" or "writeonly", where it is declared so.
	Format          string   `json:"format,omitempty"` // Of an image that declares one.
	AttachmentIndex *uint32  `json:"attachment_index,omitempty"`
	Location        *uint32  `json:"location,omitempty"` // Of an OpenGL uniform or a tile image.
}

// SpecConstant is a constant that a pipeline can set.
type SpecConstant struct {
	ID      uint32 `json:"id"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Default string `json:"default"`
}
