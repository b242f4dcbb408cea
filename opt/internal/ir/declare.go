package ir

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// DeclareCapability adds a capability, unless the module has it.
func (m *Module) DeclareCapability(capability uint32) {
	if !m.HasCapability(capability) {
		m.Capabilities = append(m.Capabilities, capability)
	}
}

// DeclareExtension adds an extension, unless the module has it.
func (m *Module) DeclareExtension(name string) {
	if !slices.Contains(m.Extensions, name) {
		m.Extensions = append(m.Extensions, name)
	}
}

// DropExtension removes an extension, if the module has it.
func (m *Module) DropExtension(name string) {
	m.Extensions = slices.DeleteFunc(m.Extensions, func(other string) bool { return other == name })
}

// EmitGLSL is Emit for an instruction of GLSL.std.450, which it imports if need be.
func (m *Module) EmitGLSL(at *Inst, number uint32, typ *Inst, args ...*Inst) *Inst {
	i := slices.IndexFunc(m.Imports, func(set *Inst) bool { return set.Has(GLSL) })
	if i < 0 {
		set := m.New(spirv.OpExtInstImport, nil)
		set.Flags = GLSL
		set.ShareLits(spirv.AppendString(nil, glslName))
		i, m.Imports = len(m.Imports), append(m.Imports, set)
	}
	inst := m.Emit(at, spirv.OpExtInst, typ, append([]*Inst{m.Imports[i]}, args...)...)
	inst.Flags, inst.Layout = GLSL, 0b10
	m.SetLits(inst, number)
	return inst
}

// FloatType returns the IEEE float type of a width.
func (m *Module) FloatType(width uint) *Inst {
	return m.intern(spirv.OpTypeFloat, nil, nil, uint32(width))
}

// SamplerType returns the type of a sampler.
func (m *Module) SamplerType() *Inst { return m.soleType(spirv.OpTypeSampler) }

// SampledImageType returns the type of an image of the given type together with a sampler.
func (m *Module) SampledImageType(image *Inst) *Inst {
	return m.soleType(spirv.OpTypeSampledImage, image)
}

// ArrayType returns an undecorated array of element, or with a nil length a runtime array.
func (m *Module) ArrayType(element, length *Inst) *Inst {
	if length == nil {
		return m.soleType(spirv.OpTypeRuntimeArray, element)
	}
	return m.soleType(spirv.OpTypeArray, element, length)
}

// soleType is intern for the types that few passes make, and that so are not worth a place in its table.
func (m *Module) soleType(op spirv.Op, args ...*Inst) *Inst {
	for _, g := range m.Globals {
		if g.Op == op && !g.Removed() && slices.Equal(g.Args(), args) && !g.IsDecorated(spirv.DecorationArrayStride) {
			return g
		}
	}
	t := m.AddGlobal(m.New(op, nil, args...))
	m.deriveTraits(t)
	return t
}

// NewGlobal adds a variable outside functions that holds the given type.
func (m *Module) NewGlobal(storage uint32, typ *Inst) *Inst {
	v := m.New(spirv.OpVariable, m.PointerType(storage, typ))
	v.Layout = 1
	m.SetLits(v, storage)
	return m.AddGlobal(v)
}

// SetParams gives f these parameters, which may be new, and the function type that goes with them.
func (f *Function) SetParams(params []*Inst) {
	signature := []*Inst{f.Def.Type}
	for _, param := range params {
		param.Block, signature = f.Def.Block, append(signature, param.Type)
	}
	f.Params = params
	f.Def.SetArg(0, f.Module.FunctionType(signature...))
}
