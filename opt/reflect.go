package opt

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spvd/spvd/opt/internal/decl"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// A struct is written out at each use, so a small module can have a vast interface.
const (
	maxReflectedDepth = 64
	maxReflectedBytes = 16 << 20
	reflectedPartSize = 128 // What each part counts for, beside its name.
)

// Reflect returns the interface of a module. It fails if structs nest more
// than 64 deep, or if the description would be larger than about 16 MiB.
func Reflect(module []byte) (*Interface, error) {
	m, err := decl.Read(module)
	if err != nil {
		return nil, err
	}
	r := reflector{referenceIndex: map[*decl.Type]int{}}
	result := &Interface{EntryPoints: r.entryPoints(m), Resources: r.resources(m), SpecConstants: r.specConstants(m)}
	result.PushConstants = r.blocks(m, spirv.StorageClassPushConstant)
	result.ShaderRecords = r.blocks(m, spirv.StorageClassShaderRecordBufferKHR)
	for len(result.References) < len(r.referenced) { // Describing one may find more.
		result.References = append(result.References, r.block("", r.referenced[len(result.References)], 0))
	}
	if r.err != nil {
		return nil, r.err
	}
	return result, nil
}

type reflector struct {
	referenced     []*decl.Type
	referenceIndex map[*decl.Type]int
	spent          int
	err            error // Once it is set, every walk stops short.
}

// afford accounts for one part of the result, and tells whether to go on.
func (r *reflector) afford(name string, depth int) bool {
	switch r.spent += reflectedPartSize + len(name); {
	case depth > maxReflectedDepth:
		r.err = fmt.Errorf("structs nest deeper than the limit of %d", maxReflectedDepth)
	case r.spent > maxReflectedBytes:
		r.err = fmt.Errorf("the interface is larger than the limit of %d MiB", maxReflectedBytes>>20)
	}
	return r.err == nil
}

func (r *reflector) entryPoints(m *decl.Module) []EntryPoint {
	list := []EntryPoint{}
	for _, e := range slices.SortedStableFunc(slices.Values(m.EntryPoints), func(a, b *decl.EntryPoint) int {
		return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Name, b.Name))
	}) {
		if r.afford(e.Name, 0) {
			list = append(list, r.entryPoint(e))
		}
	}
	return list
}

func (r *reflector) entryPoint(e *decl.EntryPoint) EntryPoint {
	entry := EntryPoint{Name: e.Name, Stage: decl.Spell(spirv.KindExecutionModel, e.Model), Inputs: []Variable{}, Outputs: []Variable{}}
	for _, side := range e.WorkgroupSize {
		entry.WorkgroupSize = append(entry.WorkgroupSize, Extent{Value: side.Bits, SpecIDs: side.SpecIDs})
	}
	for _, v := range e.Interface {
		switch v.Storage {
		case spirv.StorageClassInput:
			entry.Inputs = append(entry.Inputs, r.variable(v.Name, v.Type, &v.Decorations, 0))
		case spirv.StorageClassOutput:
			entry.Outputs = append(entry.Outputs, r.variable(v.Name, v.Type, &v.Decorations, 0))
		case spirv.StorageClassRayPayloadKHR, spirv.StorageClassIncomingRayPayloadKHR, spirv.StorageClassHitAttributeKHR,
			spirv.StorageClassCallableDataKHR, spirv.StorageClassIncomingCallableDataKHR, spirv.StorageClassTaskPayloadWorkgroupEXT:
			payload := r.variable(v.Name, v.Type, &v.Decorations, 0)
			payload.Storage = decl.Spell(spirv.KindStorageClass, v.Storage)
			entry.Payloads = append(entry.Payloads, payload)
		}
	}
	for _, list := range [][]Variable{entry.Inputs, entry.Outputs, entry.Payloads} {
		slices.SortStableFunc(list, func(a, b Variable) int {
			return cmp.Or(cmp.Compare(a.Storage, b.Storage), compareOptional(a.Location, b.Location),
				cmp.Compare(a.Component, b.Component), cmp.Compare(a.Index, b.Index),
				cmp.Compare(a.BuiltIn, b.BuiltIn), cmp.Compare(a.Name, b.Name))
		})
	}
	return entry
}

// compareOptional sorts absent numbers last.
func compareOptional(a, b *uint32) int {
	rank := func(n *uint32) uint64 {
		if n == nil {
			return 1 << 32
		}
		return uint64(*n)
	}
	return cmp.Compare(rank(a), rank(b))
}

func (r *reflector) variable(name string, t *decl.Type, d *decl.Decorations, depth int) Variable {
	array, element := r.array(t)
	v := Variable{
		Name: cmp.Or(name, element.Name), Type: element.GLSL(), Array: array,
		Location: d.Optional(spirv.DecorationLocation), Component: d.Value(spirv.DecorationComponent),
		Index: d.Value(spirv.DecorationIndex), Patch: d.Has(spirv.DecorationPatch),
	}
	if d.Has(spirv.DecorationBuiltIn) {
		v.BuiltIn = decl.Spell(spirv.KindBuiltIn, d.Value(spirv.DecorationBuiltIn))
	}
	r.afford(v.Name, depth)
	for i := 0; i < len(element.Members) && r.err == nil; i++ {
		m := &element.Members[i]
		v.Members = append(v.Members, r.variable(m.Name, m.Type, &m.Decorations, depth+1))
	}
	if v.Location == nil && len(v.Members) > 0 {
		v.Location = v.Members[0].Location
	}
	return v
}

// array returns the lengths of the arrays that t is made of, and what the innermost one holds.
func (r *reflector) array(t *decl.Type) (extents []Extent, element *decl.Type) {
	for ; t.IsArray() && r.afford("", 0); t = t.Element {
		extent := Extent{Stride: t.Value(spirv.DecorationArrayStride)}
		if t.Length != nil {
			extent.Value, extent.SpecIDs = t.Length.Bits, t.Length.SpecIDs
		}
		extents = append(extents, extent)
	}
	return extents, t
}

func (r *reflector) block(name string, t *decl.Type, depth int) Block {
	array, element := r.array(t)
	b := Block{Name: cmp.Or(name, element.Name), Type: element.GLSL(), Array: array, Size: element.Size()}
	if element.Op == spirv.OpTypePointer && element.Element != nil {
		b.Type = fmt.Sprint("reference ", r.reference(element.Element))
	}
	if !r.afford(b.Name, depth) {
		return b
	}
	for _, m := range slices.SortedStableFunc(slices.Values(element.Members), func(a, b decl.Member) int {
		return cmp.Compare(a.Value(spirv.DecorationOffset), b.Value(spirv.DecorationOffset))
	}) {
		if r.err != nil {
			break
		}
		member := Member{
			Block: r.block(m.Name, m.Type, depth+1), Offset: m.Value(spirv.DecorationOffset),
			MatrixStride: m.Value(spirv.DecorationMatrixStride), RowMajor: m.Has(spirv.DecorationRowMajor),
		}
		member.Size = m.Size()
		b.Members = append(b.Members, member)
	}
	return b
}

// reference numbers the types behind pointers in the order in which they are met, which ids do not affect.
func (r *reflector) reference(t *decl.Type) int {
	index, known := r.referenceIndex[t]
	if !known {
		index = len(r.referenced)
		r.referenceIndex[t], r.referenced = index, append(r.referenced, t)
	}
	return index
}

func (r *reflector) blocks(m *decl.Module, storage uint32) []Block {
	list, variables := []Block{}, sortedVariables(m, storage)
	for i, stages := range stagesUsing(m, variables) {
		list = append(list, r.block(variables[i].Name, variables[i].Type, 0))
		list[i].stages = stages
	}
	return list
}

// stagesUsing lists, for each variable, the stages that use it.
func stagesUsing(m *decl.Module, variables []*decl.Variable) [][]string {
	stages := make([][]string, len(variables))
	for _, model := range spirv.KindExecutionModel.Info().Enumerants {
		if len(variables) == 0 {
			break
		}
		used := m.UsedBy(model.Value)
		for i, v := range variables {
			if used[v] {
				stages[i] = append(stages[i], model.Name)
			}
		}
	}
	return stages
}

func sortedVariables(m *decl.Module, storages ...uint32) []*decl.Variable {
	list := slices.DeleteFunc(slices.Clone(m.Variables), func(v *decl.Variable) bool { return !slices.Contains(storages, v.Storage) })
	slices.SortStableFunc(list, func(a, b *decl.Variable) int {
		for _, d := range []uint32{spirv.DecorationDescriptorSet, spirv.DecorationBinding, spirv.DecorationLocation} {
			if order := cmp.Compare(a.Value(d), b.Value(d)); order != 0 {
				return order
			}
		}
		return cmp.Or(cmp.Compare(a.Type.Size(), b.Type.Size()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type.Name, b.Type.Name))
	})
	return list
}

func (r *reflector) specConstants(m *decl.Module) []SpecConstant {
	list := []SpecConstant{}
	for _, c := range m.SpecConstants {
		if r.afford(c.Name, 0) {
			list = append(list, SpecConstant{ID: c.SpecIDs[0], Name: c.Name, Type: c.Type.GLSL(), Default: c.Literal()})
		}
	}
	slices.SortStableFunc(list, func(a, b SpecConstant) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name)) })
	return list
}
