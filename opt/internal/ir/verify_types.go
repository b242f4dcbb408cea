package ir

import (
	"errors"
	"slices"
	"strings"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// MaxLanes is the length of the longest vector.
const MaxLanes = 16

var errTypes = errors.New("the types of the operands and the result do not agree")

func agree(ok bool) error {
	if ok {
		return nil
	}
	return errTypes
}

func isType(inst *Inst) bool {
	return inst.Type == nil && strings.HasPrefix(inst.Op.Info().Name, "OpType")
}

func verifyDeclaration(g *Inst) error {
	if g.Type != nil && !isType(g.Type) {
		return errTypes
	}
	switch g.Op {
	case spirv.OpTypeInt, spirv.OpTypeFloat:
		if width := g.Lits[0]; width != 8 && width != 16 && width != 32 && width != 64 || width == 8 && g.IsScalar() && g.Op == spirv.OpTypeFloat {
			return unsupported("a number type of %d bits", width)
		}
	case spirv.OpTypeVector:
		if g.Lanes() > MaxLanes {
			return unsupported("a vector of more than %d lanes", MaxLanes)
		}
		return agree(g.Lanes() >= 2 && isType(g.Arg(0)) && g.Arg(0).Member(0) == nil)
	case spirv.OpTypeMatrix:
		return agree(g.Arg(0).IsVector() && 2 <= g.Members() && g.Members() <= 4)
	case spirv.OpTypeArray:
		return agree(isType(g.Arg(0)) && g.Arg(1).Type != nil && g.Arg(1).Type.Op == spirv.OpTypeInt)
	case spirv.OpTypeStruct, spirv.OpTypePointer, spirv.OpTypeRuntimeArray, spirv.OpTypeFunction:
		return agree(!slices.ContainsFunc(g.Args(), func(t *Inst) bool { return !isType(t) }))
	case spirv.OpConstant, spirv.OpSpecConstant:
		return agree((g.Type.Op == spirv.OpTypeInt || g.Type.Op == spirv.OpTypeFloat) && len(g.Lits) == int(g.Type.Width()+31)/32)
	case spirv.OpConstantTrue, spirv.OpConstantFalse, spirv.OpSpecConstantTrue, spirv.OpSpecConstantFalse:
		return agree(g.Type.Op == spirv.OpTypeBool)
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		return agree(g.Type.Members() == 0 || hasMembers(g.Type, g.Args()))
	case spirv.OpVariable:
		return agree(isVariable(g) && g.Storage() != spirv.StorageClassFunction)
	}
	return nil
}

func isVariable(v *Inst) bool {
	return v.Pointee() != nil && v.Type.Storage() == v.Storage() && (len(v.args) == 0 || v.Arg(0).Type == v.Pointee())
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
	ok := t.Op == spirv.OpTypeFunction && !t.Removed() && t.Arg(0) == f.Def.Type && len(t.args) > len(f.Params)
	for i, param := range f.Params {
		ok = ok && param.Type == t.Arg(1+i)
	}
	if !ok {
		return errors.New("it does not match its function type")
	}
	return nil
}

// verifyTypes checks the instructions that passes make or take apart.
func (f *Function) verifyTypes(inst *Inst) error {
	op, t, args := inst.Op, inst.Type, inst.args
	if op == spirv.OpExtInst {
		if !inst.Has(GLSL) {
			return nil
		}
		args = args[1:]
	}
	if op <= spirv.OpReturnValue || op == spirv.OpCopyLogical {
		for i, arg := range args {
			// A function has the type of its result, but can only be called.
			if arg.Type == nil || arg.Op == spirv.OpFunction && (op != spirv.OpFunctionCall || i > 0) {
				return errNoValue
			}
		}
	}
	switch op {
	case spirv.OpVariable:
		return agree(isVariable(inst) && inst.Storage() == spirv.StorageClassFunction)
	case spirv.OpLoad:
		return agree(pointsAt(args[0], t))
	case spirv.OpStore:
		return agree(pointsAt(args[0], args[1].Type))
	case spirv.OpCopyMemory:
		return agree(args[0].Type.IsPointer() && args[1].Type.IsPointer())
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		return agree(chainFits(inst))
	case spirv.OpCompositeExtract:
		return agree(pathFits(args[0].Type, inst.Lits, t))
	case spirv.OpCompositeInsert:
		return agree(args[1].Type == t && pathFits(t, inst.Lits, args[0].Type))
	case spirv.OpCompositeConstruct:
		return agree(constructFits(t, args))
	case spirv.OpVectorShuffle:
		return agree(shuffleFits(inst))
	case spirv.OpCopyObject, spirv.OpPhi:
		return agree(allHaveType(args, t))
	case spirv.OpSelect:
		return agree(f.Module.selectFits(inst))
	case spirv.OpFunctionCall:
		return agree(callFits(inst))
	case spirv.OpBranchConditional:
		return agree(args[0].Type.Op == spirv.OpTypeBool)
	case spirv.OpReturn:
		return agree(f.Def.Type.Op == spirv.OpTypeVoid)
	case spirv.OpReturnValue:
		return agree(args[0].Type == f.Def.Type)
	}
	return agree(arithmeticFits(op, t, args))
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
	return t != nil && chain.Pointee() == t && chain.Type.Storage() == chain.args[0].Type.Storage()
}

// Indexed returns the type that an access chain selects in what its base points at, or nil if it selects none.
func (inst *Inst) Indexed() *Inst {
	t := inst.Arg(0).Pointee()
	for _, index := range inst.Args()[1:] {
		if t == nil || index.Type.Op != spirv.OpTypeInt {
			return nil
		}
		member, ok := index.IndexBelow(len(t.args))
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
		return t.Members() == 0 || hasMembers(t, parts)
	}
	lanes := 0
	for _, part := range parts {
		if part.Type.Scalar() != t.Scalar() {
			return part.Type.Op == spirv.OpTypeVectorIdEXT
		}
		lanes += part.Type.Lanes()
	}
	return lanes == t.Lanes() && len(parts) > 1
}

func shuffleFits(inst *Inst) bool {
	t, a, b := inst.Type, inst.args[0].Type, inst.args[1].Type
	if !t.IsVector() || !a.IsVector() || !b.IsVector() {
		return t.Op == spirv.OpTypeVectorIdEXT || a.Op == spirv.OpTypeVectorIdEXT || b.Op == spirv.OpTypeVectorIdEXT
	}
	for _, lane := range inst.Lits {
		if lane != spirv.UndefinedLane && lane >= uint32(a.Lanes()+b.Lanes()) {
			return false
		}
	}
	return len(inst.Lits) == t.Lanes() && a.Scalar() == t.Scalar() && b.Scalar() == t.Scalar()
}

func (m *Module) selectFits(inst *Inst) bool {
	t, condition := inst.Type, inst.args[0].Type
	switch {
	case !allHaveType(inst.args[1:], t):
		return false
	case condition.Op == spirv.OpTypeVectorIdEXT:
		return true
	case m.Version >= spirv.Version14 && condition.Op == spirv.OpTypeBool:
		return true
	}
	return condition.Scalar().Op == spirv.OpTypeBool && condition.Lanes() == t.Lanes() && !t.IsAggregate() && t.Op != spirv.OpTypeMatrix
}

func callFits(call *Inst) bool {
	return isCallOf(call) && slices.EqualFunc(call.args[1:], call.Callee().Params, func(arg, param *Inst) bool { return arg.Type == param.Type })
}

// isCallOf tells whether call names a function with its result type and as many parameters.
func isCallOf(call *Inst) bool {
	def := call.args[0]
	return def.Op == spirv.OpFunction && def.Type == call.Type && len(call.Callee().Params) == len(call.args)-1
}

// arithmeticFits checks the operations on scalars and vectors. Other types, such as cooperative matrices, pass.
func arithmeticFits(op spirv.Op, t *Inst, args []*Inst) bool {
	if t == nil || !t.Scalar().IsScalar() {
		return true
	}
	all := func(kind spirv.Op, width uint) bool {
		for _, arg := range args {
			if a := arg.Type; a.Op != spirv.OpTypeVectorIdEXT && (a.Scalar().Op != kind || a.Lanes() != t.Lanes() || width != 0 && a.Width() != width) {
				return false
			}
		}
		return true
	}
	kind := t.Scalar().Op
	switch op {
	case spirv.OpFNegate, spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv, spirv.OpFRem, spirv.OpFMod:
		return kind == spirv.OpTypeFloat && allHaveType(args, t)
	case spirv.OpUDiv, spirv.OpUMod:
		return kind == spirv.OpTypeInt && allHaveType(args, t)
	case spirv.OpSNegate, spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod,
		spirv.OpBitwiseAnd, spirv.OpBitwiseOr, spirv.OpBitwiseXor, spirv.OpNot:
		return kind == spirv.OpTypeInt && all(kind, t.Width())
	case spirv.OpShiftLeftLogical, spirv.OpShiftRightLogical, spirv.OpShiftRightArithmetic:
		return kind == spirv.OpTypeInt && all(kind, 0) && args[0].Type.Width() == t.Width()
	case spirv.OpUConvert, spirv.OpSConvert, spirv.OpFConvert:
		return all(kind, 0) && args[0].Type != t
	case spirv.OpLogicalAnd, spirv.OpLogicalOr, spirv.OpLogicalNot, spirv.OpLogicalEqual, spirv.OpLogicalNotEqual:
		return kind == spirv.OpTypeBool && allHaveType(args, t)
	case spirv.OpMatrixTimesVector:
		matrix := args[0].Type
		return matrix.Op == spirv.OpTypeMatrix && matrix.Arg(0) == t && matrix.Members() == args[1].Type.Lanes()
	case spirv.OpVectorTimesMatrix:
		matrix := args[1].Type
		return matrix.Op == spirv.OpTypeMatrix && matrix.Arg(0) == args[0].Type && matrix.Members() == t.Lanes()
	case spirv.OpVectorTimesScalar:
		return args[0].Type == t && args[1].Type == t.Scalar()
	}
	switch {
	case spirv.OpIEqual <= op && op <= spirv.OpSLessThanEqual:
		return kind == spirv.OpTypeBool && all(spirv.OpTypeInt, args[0].Type.Width())
	case spirv.OpFOrdEqual <= op && op <= spirv.OpFUnordGreaterThanEqual:
		return kind == spirv.OpTypeBool && all(spirv.OpTypeFloat, args[0].Type.Width())
	}
	return true
}
