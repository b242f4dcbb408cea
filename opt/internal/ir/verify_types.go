package ir

import (
	"errors"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// MaxLanes is the length of the longest vector that passes take apart.
const MaxLanes = 16

var errTypes = errors.New("the types of the operands and the result do not agree")

func agree(ok bool) error {
	if ok {
		return nil
	}
	return errTypes
}

func isType(inst *Inst) bool { return inst.Type == nil && inst.Op.IsType() }

func (m *Module) verifyDeclaration(g *Inst) error {
	if g.Type != nil && !isType(g.Type) {
		return errTypes
	}
	switch g.Op {
	case spirv.OpTypeInt, spirv.OpTypeFloat:
		if width := g.Lits()[0]; g.IsScalar() && width != 16 && width != 32 && width != 64 && (width != 8 || g.Op == spirv.OpTypeFloat) || width == 0 || width > 64 {
			return unsupported("a number type of %d bits", width)
		}
	case spirv.OpTypeVector:
		isAllowed := g.IsVector() || g.Lits()[0] > 0 && m.HasCapability(spirv.CapabilityLongVectorEXT) || m.HasCapability(spirv.CapabilityVectorAnyINTEL)
		return agree(isAllowed && isType(g.Arg(0)) && g.Arg(0).Member(0) == nil)
	case spirv.OpTypeVectorIdEXT, spirv.OpTypeCooperativeMatrixKHR, spirv.OpTypeCooperativeMatrixNV:
		return agree(isType(g.Arg(0)))
	case spirv.OpTypeMatrix:
		return agree(g.Arg(0).IsVector() && g.Arg(0).Scalar().Op == spirv.OpTypeFloat && 2 <= g.Members() && g.Members() <= 4)
	case spirv.OpTypeArray:
		return agree(isType(g.Arg(0)) && g.Arg(1).Type != nil && g.Arg(1).Type.Op == spirv.OpTypeInt)
	case spirv.OpTypeStruct, spirv.OpTypePointer, spirv.OpTypeRuntimeArray, spirv.OpTypeFunction:
		return agree(!slices.ContainsFunc(g.Args(), func(t *Inst) bool { return !isType(t) }))
	case spirv.OpConstant, spirv.OpSpecConstant:
		return agree((g.Type.Op == spirv.OpTypeInt || g.Type.Op == spirv.OpTypeFloat) && len(g.Lits()) == int(g.Type.Width()+31)/32)
	case spirv.OpConstantTrue, spirv.OpConstantFalse, spirv.OpSpecConstantTrue, spirv.OpSpecConstantFalse:
		return agree(g.Type.Op == spirv.OpTypeBool)
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		return agree(g.Type.Members() == 0 || hasMembers(g.Type, g.Args()))
	case spirv.OpConstantCompositeReplicateEXT, spirv.OpSpecConstantCompositeReplicateEXT:
		return agree(replicates(g.Type, g.Arg(0)))
	case spirv.OpSpecConstantOp:
		operation := Inst{Op: spirv.Op(g.Lits()[0]), Type: g.Type}
		operation.shareArgs(g.Args())
		operation.ShareLits(g.Lits()[1:])
		if err := verifyValues(&operation); err != nil {
			return err
		}
		return agree(m.typesFit(&operation, nil))
	case spirv.OpSource:
		if g.NumArgs() > 0 && g.Arg(0).Op != spirv.OpString {
			return errors.New("its file is not an OpString")
		}
	case spirv.OpVariable:
		return agree(isVariable(g) && g.Storage() != spirv.StorageClassFunction)
	}
	return nil
}

func isVariable(v *Inst) bool {
	return v.Pointee() != nil && v.Type.Storage() == v.Storage() && (v.NumArgs() == 0 || v.Arg(0).Type == v.Pointee())
}

func replicates(t, member *Inst) bool {
	if t.Op == spirv.OpTypeStruct {
		return !slices.ContainsFunc(t.Args(), func(want *Inst) bool { return want != member.Type })
	}
	return t.Member(0) == nil || t.Member(0) == member.Type
}

func hasMembers(t *Inst, members []*Inst) bool {
	for i, member := range members {
		if member.Type != t.Member(uint32(i)) {
			return false
		}
	}
	return len(members) == t.Members()
}

func (f *Function) verifySignature() error {
	t := f.Def.Arg(0)
	ok := t.Op == spirv.OpTypeFunction && !t.Removed() && t.Arg(0) == f.Def.Type && t.NumArgs() > len(f.Params)
	for i, param := range f.Params {
		ok = ok && param.Type == t.Arg(1+i)
	}
	if !ok {
		return errors.New("it does not match its function type")
	}
	return nil
}

// typesFit checks the instructions that passes make or take apart, in a function that returns
// the type result, or in an OpSpecConstantOp. The operands must be current, and values.
func (m *Module) typesFit(inst, result *Inst) bool {
	op, t, args := inst.Op, inst.Type, inst.storedArgs()
	switch op {
	case spirv.OpVariable:
		return isVariable(inst) && inst.Storage() == spirv.StorageClassFunction
	case spirv.OpLoad:
		return pointsAt(args[0], t)
	case spirv.OpStore:
		return pointsAt(args[0], args[1].Type)
	case spirv.OpCopyMemory:
		return args[0].Type.IsPointer() && args[1].Type.IsPointer()
	case spirv.OpBranchConditional:
		return args[0].Type.Op == spirv.OpTypeBool
	case spirv.OpReturn:
		return result.Op == spirv.OpTypeVoid
	case spirv.OpReturnValue:
		return args[0].Type == result
	case spirv.OpFNegate, spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv, spirv.OpFRem, spirv.OpFMod:
		return shapeOf(t).isFloat() && allHaveType(args, t)
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		return chainFits(inst)
	case spirv.OpCompositeExtract:
		return pathFits(args[0].Type, inst.Lits(), t)
	case spirv.OpCompositeInsert:
		return args[1].Type == t && pathFits(t, inst.Lits(), args[0].Type)
	case spirv.OpCompositeConstruct:
		return constructFits(t, args)
	case spirv.OpVectorShuffle:
		return shuffleFits(inst)
	case spirv.OpCopyObject, spirv.OpPhi:
		return allHaveType(args, t)
	case spirv.OpCopyLogical:
		alike, sure := compareLooks(t, args[0].Type)
		return t.IsAggregate() && (alike || !sure)
	case spirv.OpSelect:
		return m.selectFits(inst)
	case spirv.OpFunctionCall:
		return callFits(inst)
	case spirv.OpExtInst:
		return !inst.Has(GLSL) || glslFits(inst.Lits()[0], t, args[1:])
	}
	return op > spirv.OpReturnValue || t == nil || len(args) == 0 || arithmeticFits(op, t, args)
}

func pointsAt(pointer, t *Inst) bool {
	return pointer.Pointee() == t || pointer.Type.Op == spirv.OpTypeUntypedPointerKHR
}

func allHaveType(values []*Inst, t *Inst) bool {
	for _, v := range values {
		if v.Type != t {
			return false
		}
	}
	return true
}

func chainFits(chain *Inst) bool {
	t := chain.Indexed()
	return t != nil && chain.Pointee() == t && chain.Type.Storage() == chain.storedArgs()[0].Type.Storage()
}

// Indexed returns the type that an access chain selects in what its base points at, or nil if it selects none.
func (inst *Inst) Indexed() *Inst {
	t := inst.Arg(0).Pointee()
	for _, index := range inst.Args()[1:] {
		if t == nil || index.Type.Op != spirv.OpTypeInt {
			return nil
		}
		member, ok := index.IndexBelow(t.NumArgs())
		if t.Op == spirv.OpTypeStruct && !ok {
			return nil
		}
		t = t.Member(member)
	}
	return t
}

func pathFits(t *Inst, path []uint32, member *Inst) bool {
	for _, i := range path {
		if n := t.Members(); n > 0 && i >= uint32(n) {
			return false
		}
		if t = t.Member(i); t == nil {
			return false
		}
	}
	return t == member
}

func constructFits(t *Inst, parts []*Inst) bool {
	if !t.IsVector() {
		return t.Members() == 0 && !t.IsScalar() || hasMembers(t, parts)
	}
	lanes := 0
	for _, part := range parts {
		if part.Type.Scalar() != t.Scalar() {
			return part.Type.IsLongVector() && part.Type.Arg(0) == t.Scalar()
		}
		lanes += part.Type.Lanes()
	}
	return lanes == t.Lanes() && len(parts) > 1
}

func shuffleFits(inst *Inst) bool {
	t, a, b := inst.Type, inst.storedArgs()[0].Type, inst.storedArgs()[1].Type
	if !t.IsVector() || !a.IsVector() || !b.IsVector() {
		fits := func(v *Inst) bool { return (v.IsVector() || v.IsLongVector()) && v.Arg(0) == t.Arg(0) }
		return fits(t) && fits(a) && fits(b) && (t.IsLongVector() || len(inst.Lits()) == t.Lanes())
	}
	for _, lane := range inst.Lits() {
		if lane != spirv.UndefinedLane && lane >= uint32(a.Lanes()+b.Lanes()) {
			return false
		}
	}
	return len(inst.Lits()) == t.Lanes() && a.Scalar() == t.Scalar() && b.Scalar() == t.Scalar()
}

func (m *Module) selectFits(inst *Inst) bool {
	t, condition := inst.Type, inst.storedArgs()[0].Type
	switch {
	case !allHaveType(inst.storedArgs()[1:], t):
		return false
	case condition.IsLongVector() || t.IsLongVector():
		return shapeOf(condition).isBool()
	case m.Version >= spirv.Version14 && condition.Op == spirv.OpTypeBool:
		return true
	}
	return condition.Scalar().Op == spirv.OpTypeBool && condition.Lanes() == t.Lanes() && !t.IsAggregate() && t.Op != spirv.OpTypeMatrix
}

func callFits(call *Inst) bool {
	return isCallOf(call) && slices.EqualFunc(call.storedArgs()[1:], call.Callee().Params, func(arg, param *Inst) bool { return arg.Type == param.Type })
}

// isCallOf tells whether call names a function with its result type and as many parameters.
func isCallOf(call *Inst) bool {
	def := call.storedArgs()[0]
	return def.Op == spirv.OpFunction && def.Type == call.Type && len(call.Callee().Params) == call.NumArgs()-1
}
