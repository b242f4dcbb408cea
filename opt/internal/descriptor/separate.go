package descriptor

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Separate replaces each variable and parameter that holds combined image samplers by one for the
// images and one for the samplers, with the same decorations. Code pairs them again where it uses them.
//
// The old instruction becomes the image's half, so interfaces and debug information follow by themselves.
func Separate(c *pass.Context) {
	m := c.M
	if !slices.ContainsFunc(m.Globals, isCombined) || !c.Change("separate") {
		return
	}
	s := separator{Context: c, samplers: map[*ir.Inst]*ir.Inst{}, pairTypes: map[*ir.Inst]*ir.Inst{}, halves: map[*ir.Inst][2]*ir.Inst{}}
	for _, g := range m.Globals {
		if g.Op == spirv.OpVariable && isCombined(g.Type) {
			m.AddGlobal(s.halve(g))
		}
	}
	for _, e := range m.Entries {
		for _, v := range e.Interface {
			if sampler := s.samplers[v.Current()]; sampler != nil {
				e.Interface = append(e.Interface, sampler)
			}
		}
	}
	for _, f := range m.Functions {
		s.separateParams(f)
	}
	for _, f := range m.Functions {
		f.Analyze()
		for inst := range f.All() {
			s.separate(inst)
		}
	}
	for _, image := range s.images {
		m.Substitute(image, image.Arg(0))
	}
	c.Run(pass.Alone, pass.SweepGlobalsIf(func(g *ir.Inst) bool { // Tools that want this pass refuse even the types.
		return isCombined(g) || g.Op == spirv.OpTypeFunction && slices.ContainsFunc(g.Args(), isCombined)
	}))
}

// isCombined tells whether t is a sampled image, an array of them, or a pointer to either.
func isCombined(t *ir.Inst) bool {
	if t.Op == spirv.OpTypePointer {
		t = t.Arg(0)
	}
	return t.Innermost().Op == spirv.OpTypeSampledImage
}

type separator struct {
	*pass.Context
	samplers  map[*ir.Inst]*ir.Inst    // For a value that has become the image's half, the other half.
	pairTypes map[*ir.Inst]*ir.Inst    // And the type that it had.
	halves    map[*ir.Inst][2]*ir.Inst // For a combined type, the image's and the sampler's.
	images    []*ir.Inst               // Each OpImage of a half. Until the end it stays, or its users would be given a pair.
}

func (s *separator) halfTypes(t *ir.Inst) [2]*ir.Inst {
	halves, known := s.halves[t]
	switch {
	case known:
	case t.Op == spirv.OpTypeSampledImage:
		halves = [2]*ir.Inst{t.Arg(0), s.M.SamplerType()}
	default:
		for i, inner := range s.halfTypes(t.Arg(0)) {
			switch t.Op {
			case spirv.OpTypePointer:
				halves[i] = s.M.PointerType(t.Storage(), inner)
			case spirv.OpTypeArray:
				halves[i] = s.M.ArrayType(inner, t.Arg(1))
			default:
				halves[i] = s.M.ArrayType(inner, nil)
			}
		}
	}
	s.halves[t] = halves
	return halves
}

// halve turns inst into its image's half, and returns the sampler's, which is not yet anywhere.
func (s *separator) halve(inst *ir.Inst) (sampler *ir.Inst) {
	sampler = s.M.Copy(inst)
	for i, arg := range sampler.Args() {
		if other := s.samplers[arg]; other != nil {
			sampler.SetArg(i, other)
		}
	}
	if inst.Type != nil {
		s.samplers[inst], s.pairTypes[inst] = sampler, inst.Type
		halves := s.halfTypes(inst.Type)
		inst.Type, sampler.Type = halves[0], halves[1]
		s.addSuffix(inst, "_image")
		s.addSuffix(sampler, "_sampler")
	}
	return sampler
}

func (s *separator) addSuffix(inst *ir.Inst, suffix string) {
	s.M.EditNotes(inst, func(n *ir.Note) bool {
		if n.IsName() {
			n.Lits = spirv.AppendString(nil, spirv.String(n.Lits)+suffix)
		}
		return true
	})
}

func (s *separator) separateParams(f *ir.Function) {
	var params []*ir.Inst
	for _, param := range f.Params {
		if params = append(params, param); isCombined(param.Type) {
			params = append(params, s.halve(param))
		}
	}
	if len(params) > len(f.Params) {
		f.SetParams(params)
	}
}

func (s *separator) isHalved(value *ir.Inst) bool { return s.samplers[value] != nil }

func (s *separator) separate(inst *ir.Inst) {
	switch op := inst.Op; {
	case inst.Has(ir.Debug):
	case op == spirv.OpVariable && isCombined(inst.Type):
		inst.Next().InsertBefore(s.halve(inst))
	case op == spirv.OpFunctionCall:
		var args []*ir.Inst
		for i, arg := range inst.Args() {
			if args = append(args, arg); i > 0 && (s.isHalved(arg) || isCombined(arg.Type)) {
				args[len(args)-1] = s.halved(inst, arg)
				args = append(args, s.samplers[args[len(args)-1]])
			}
		}
		s.M.SetArgs(inst, args...)
	case op == spirv.OpStore && s.isHalved(inst.Arg(0)):
		inst.SetArg(1, s.halved(inst, inst.Arg(1)))
		inst.Next().InsertBefore(s.halve(inst))
	case (op.IsAccessChain() || op == spirv.OpLoad || op == spirv.OpCopyObject || op == spirv.OpCompositeExtract) && s.isHalved(inst.Arg(0)):
		inst.Next().InsertBefore(s.halve(inst))
	default:
		s.pairOperands(inst)
	}
}

// halved returns value, which user passes on, as an image's half.
func (s *separator) halved(user, value *ir.Inst) *ir.Inst {
	if s.isHalved(value) {
		return value
	}
	if value.Op != spirv.OpSampledImage {
		s.Failf("%scannot split a combined image sampler that comes from %v", user.Place(), value.Op)
	}
	image := s.M.Emit(user, spirv.OpCopyObject, value.Arg(0).Type, value.Arg(0))
	s.samplers[image] = value.Arg(1)
	return image
}

// pairOperands gives an image instruction a sampled image for each pair of halves.
func (s *separator) pairOperands(inst *ir.Inst) {
	for i, image := range inst.Args() {
		if !s.isHalved(image) {
			continue
		}
		t := s.pairTypes[image]
		switch {
		case t.Op != spirv.OpTypeSampledImage || inst.Op == spirv.OpPhi || inst.Op == spirv.OpSelect || inst.Op.IsTerminator():
			s.Failf("%scannot split a combined image sampler that %v uses: put --legalize-hlsl first", inst.Place(), inst.Op)
		case inst.Op == spirv.OpImage:
			s.images = append(s.images, inst)
		default:
			pair := s.M.Emit(inst, spirv.OpSampledImage, t, image, s.samplers[image])
			pair.Flags |= image.Flags & ir.NonUniform
			inst.SetArg(i, pair)
		}
	}
}
