package device

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Each is both an extension and a set of instructions.
const (
	amdBallot = "SPV_AMD_shader_ballot"
	amdGCN    = "SPV_AMD_gcn_shader"
	amdMinMax = "SPV_AMD_shader_trinary_minmax"
)

// ReplaceAMD rewrites the instructions of three AMD extensions in ones that every vendor has.
func ReplaceAMD(c *pass.Context) {
	m := c.M
	if !c.Change("replace-amd") {
		return
	}
	if slices.Contains(m.Extensions, amdBallot) {
		replaceGroupOps(c)
	}
	var extended []*ir.Inst
	for inst := range m.All() {
		if inst.Op == spirv.OpExtInst && isAMDSet(inst.Arg(0)) {
			extended = append(extended, inst)
		}
	}
	for _, inst := range extended {
		b := builder{c, inst}
		set := spirv.String(inst.Arg(0).Lits())
		result := b.replacement(set, spirv.FindExtSet(set).Instruction(inst.Lits()[0]).Name, inst.Args()[1:])
		result.Flags |= inst.Flags & ir.Qualifiers
		result.Notes = inst.Notes
		inst.ReplaceWith(result)
	}
	m.Imports = slices.DeleteFunc(m.Imports, isAMDSet)
	for _, name := range []string{amdBallot, amdGCN, amdMinMax} {
		m.DropExtension(name)
	}
}

func isAMDSet(set *ir.Inst) bool {
	name := spirv.String(set.Lits())
	return name == amdBallot || name == amdGCN || name == amdMinMax
}

// builder writes the code that stands in for the instruction at.
type builder struct {
	*pass.Context
	at *ir.Inst
}

func (b builder) op(op spirv.Op, t *ir.Inst, args ...*ir.Inst) *ir.Inst {
	return b.M.Emit(b.at, op, t, args...)
}

func (b builder) glsl(number uint32, args ...*ir.Inst) *ir.Inst {
	return b.M.EmitGLSL(b.at, number, args[0].Type, args...)
}

// choose selects by one boolean, which before SPIR-V 1.4 a vector needs in each lane.
func (b builder) choose(condition, yes, no *ir.Inst) *ir.Inst {
	if lanes := yes.Type.Lanes(); lanes > 1 && b.M.Version < spirv.Version14 {
		condition = b.op(spirv.OpCompositeConstruct, b.M.VectorType(condition.Type, lanes), slices.Repeat([]*ir.Inst{condition}, lanes)...)
	}
	return b.op(spirv.OpSelect, yes.Type, condition, yes, no)
}

func (b builder) replacement(set, name string, args []*ir.Inst) *ir.Inst {
	m := b.M
	switch {
	case set == amdBallot:
		return b.ballotOp(name, args)
	case set == amdMinMax:
		return b.ofThree(name, args[0], args[1], args[2])
	case name == "CubeFaceIndexAMD":
		return b.cubeFace(args[0]).index()
	case name == "CubeFaceCoordAMD":
		return b.cubeFace(args[0]).coordinates()
	}
	m.DeclareCapability(spirv.CapabilityShaderClockKHR)
	m.DeclareExtension("SPV_KHR_shader_clock")
	return b.op(spirv.OpReadClockKHR, b.at.Type, m.Uint(spirv.ScopeSubgroup))
}

// ofThree makes a minimum, maximum or median. Its name is like FMin3AMD.
func (b builder) ofThree(name string, x, y, z *ir.Inst) *ir.Inst {
	least, most, clamp := uint32(spirv.GLSLFMin), uint32(spirv.GLSLFMax), uint32(spirv.GLSLFClamp)
	switch name[0] {
	case 'U':
		least, most, clamp = spirv.GLSLUMin, spirv.GLSLUMax, spirv.GLSLUClamp
	case 'S':
		least, most, clamp = spirv.GLSLSMin, spirv.GLSLSMax, spirv.GLSLSClamp
	}
	t := b.at.Type
	switch name[1:] {
	case "Min3AMD":
		return b.M.EmitGLSL(b.at, least, t, b.glsl(least, x, y), z)
	case "Max3AMD":
		return b.M.EmitGLSL(b.at, most, t, b.glsl(most, x, y), z)
	}
	return b.M.EmitGLSL(b.at, clamp, t, x, b.glsl(least, y, z), b.glsl(most, y, z))
}

// cubeFace is the face of a cube map that a direction points at. A tie goes to z, and then to y.
type cubeFace struct {
	builder
	axis, size, negative [3]*ir.Inst
	yOverX, zOverBoth    *ir.Inst
}

func (b builder) cubeFace(direction *ir.Inst) cubeFace {
	m, face := b.M, cubeFace{builder: b}
	for i := range face.axis {
		axis := m.Extract(b.at, direction, uint32(i))
		face.axis[i], face.size[i] = axis, b.glsl(spirv.GLSLFAbs, axis)
		face.negative[i] = b.op(spirv.OpFOrdLessThan, m.BoolType(), axis, m.Null(axis.Type))
	}
	face.yOverX = b.op(spirv.OpFOrdGreaterThanEqual, m.BoolType(), face.size[1], face.size[0])
	face.zOverBoth = b.op(spirv.OpFOrdGreaterThanEqual, m.BoolType(), face.size[2], b.glsl(spirv.GLSLFMax, face.size[0], face.size[1]))
	return face
}

// byAxis selects what goes with the face's axis.
func (f cubeFace) byAxis(x, y, z *ir.Inst) *ir.Inst {
	return f.choose(f.zOverBoth, z, f.choose(f.yOverX, y, x))
}

func (f cubeFace) float(t *ir.Inst, value float32) *ir.Inst {
	return f.M.Constant(t, uint64(math.Float32bits(value)))
}

// index numbers the faces +x, -x, +y, -y, +z, -z from 0.
func (f cubeFace) index() *ir.Inst {
	var faces [3]*ir.Inst
	for i, negative := range f.negative {
		faces[i] = f.choose(negative, f.float(f.at.Type, float32(2*i+1)), f.float(f.at.Type, float32(2*i)))
	}
	return f.byAxis(faces[0], faces[1], faces[2])
}

// coordinates follows the table of cube map faces in the Vulkan specification.
func (f cubeFace) coordinates() *ir.Inst {
	pair, x, z := f.at.Type, f.axis[0], f.axis[2]
	minus := func(axis *ir.Inst) *ir.Inst { return f.op(spirv.OpFNegate, axis.Type, axis) }
	minusY, minusZ := minus(f.axis[1]), minus(z)
	s := f.byAxis(f.choose(f.negative[0], z, minusZ), x, f.choose(f.negative[2], minus(x), x))
	t := f.byAxis(minusY, f.choose(f.negative[1], minusZ, z), minusY)
	size := f.byAxis(f.size[0], f.size[1], f.size[2])
	span := f.op(spirv.OpFAdd, size.Type, size, size)
	centred := f.op(spirv.OpFDiv, pair, f.op(spirv.OpCompositeConstruct, pair, s, t), f.op(spirv.OpCompositeConstruct, pair, span, span))
	return f.op(spirv.OpFAdd, pair, centred, f.float(pair, 0.5))
}
