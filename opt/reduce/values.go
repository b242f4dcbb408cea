package reduce

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// isReplaceable tells whether any value of its type, even an undefined one, could stand for value.
// That is not so for pointers and handles, nor for numbers that the module may only load and store.
func isReplaceable(value *ir.Inst) bool {
	t := value.Type
	return t != nil && t.Op != spirv.OpTypeVoid && !t.IsPointer() && !t.Has(ir.Opaque|ir.Narrow)
}

// drop removes value, and leaves its users with an undefined one. If they cannot have that, it stays.
func (e *editor) drop(value *ir.Inst) {
	if !e.isUsed(value) {
		value.Remove()
	} else if isReplaceable(value) {
		value.ReplaceWith(e.Undef(value.Type))
	}
}

// dropInstructions removes instructions other than calls and terminators.
func dropInstructions(e *editor) {
	for _, inst := range chosen(e, e.instructions(func(inst *ir.Inst) bool { return !isCall(inst) && !inst.Op.IsTerminator() })) {
		e.drop(inst)
	}
}

func constantsToUndef(e *editor) {
	for _, constant := range chosen(e, e.constants()) {
		e.replace(constant, e.Undef(constant.Type))
	}
}

// The reductions below are for tests that need a module to compute something defined.

func valuesToZero(e *editor) {
	for _, value := range chosen(e, e.values(isNumeric)) {
		e.replace(value, e.Null(value.Type))
	}
}

func valuesToOne(e *editor) {
	ones := map[uint]uint64{16: 0x3C00, 32: uint64(math.Float32bits(1)), 64: math.Float64bits(1)}
	for _, value := range chosen(e, e.values(func(t *ir.Inst) bool { return t.Scalar().IsScalar() })) {
		one := uint64(1)
		if value.Type.Scalar().Op == spirv.OpTypeFloat {
			one = ones[value.Type.Width()]
		}
		e.replace(value, e.Constant(value.Type, one))
	}
}

func isNumeric(t *ir.Inst) bool {
	if t.Op == spirv.OpTypeStruct {
		return !slices.ContainsFunc(t.Args(), func(member *ir.Inst) bool { return !isNumeric(member) })
	}
	return t.IsScalar() || t.Members() > 0 && isNumeric(t.Arg(0))
}

// valuesToEarlierValues replaces an instruction by a value of its type that dominates it.
func valuesToEarlierValues(e *editor) {
	type replacement struct{ old, with *ir.Inst }
	var all []replacement
	for inst := range e.code() {
		if isReplaceable(inst) && e.isUsed(inst) {
			if with := earlierValue(inst); with != nil {
				all = append(all, replacement{inst, with})
			}
		}
	}
	for _, r := range chosen(e, all) {
		r.old.ReplaceWith(r.with)
	}
}

// earlierValue prefers an operand of inst, which shortens a computation but keeps it in one piece.
func earlierValue(inst *ir.Inst) *ir.Inst {
	for _, arg := range inst.Args() {
		if arg.Type == inst.Type && arg.Block != nil && arg.Op != spirv.OpFunction && (inst.Op != spirv.OpPhi || arg.AvailableOnEntry(inst.Block)) {
			return arg
		}
	}
	for b, at := inst.Block, inst.Prev(); ; at = b.Last {
		for ; at != nil; at = at.Prev() {
			if at.Type == inst.Type {
				return at
			}
		}
		if b = b.Idom; b == nil {
			break
		}
	}
	for _, param := range inst.Block.Fn.Params {
		if param.Type == inst.Type {
			return param
		}
	}
	return nil
}

// values returns the constants and the instructions with a wanted type whose uses could take another value.
func (e *editor) values(wanted func(t *ir.Inst) bool) []*ir.Inst {
	computed := e.instructions(func(inst *ir.Inst) bool { return isReplaceable(inst) && e.isUsed(inst) })
	return slices.DeleteFunc(append(e.constants(), computed...), func(value *ir.Inst) bool { return !wanted(value.Type) })
}

func (e *editor) constants() (list []*ir.Inst) {
	for _, g := range e.Globals {
		if (g.IsConstant() || g.Op.IsSpecConstant()) && isReplaceable(g) && e.isUsed(g) &&
			!slices.ContainsFunc(e.users[g], func(user *ir.Inst) bool { return !takesAnyValue(user, g) }) {
			list = append(list, g)
		}
	}
	return list
}

// replace gives the instructions that use value another. A constant stays if other globals need it.
func (e *editor) replace(value, with *ir.Inst) {
	if value.Block != nil {
		value.ReplaceWith(with)
		return
	}
	e.redirect(value, with)
	e.doomed[value] = true
}

func (e *editor) redirect(value, with *ir.Inst) {
	for _, user := range e.users[value] {
		for i, arg := range user.Args() {
			if arg == value {
				user.SetArg(i, with)
			}
		}
	}
}

// takesAnyValue tells whether user is known not to require a constant where it has this one.
func takesAnyValue(user, constant *ir.Inst) bool {
	switch op := user.Op; op {
	case spirv.OpStore, spirv.OpImageWrite:
		return !slices.Contains(user.Args()[int(op.Info().MinWords):], constant) // No scope or offset.
	case spirv.OpPhi, spirv.OpFunctionCall, spirv.OpReturnValue, spirv.OpBranchConditional, spirv.OpSwitch:
		return true
	case spirv.OpExtInst:
		return user.Has(ir.GLSL)
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		for step := range structSteps(user) {
			if user.Arg(step.operand) == constant {
				return false
			}
		}
		return true
	}
	if user.Op.Effect() == spirv.ReadsImage { // The component of a gather, and most image operands, may have to be constant.
		return !slices.Contains(user.Args()[2:], constant)
	}
	switch user.Op.Info().Class {
	case "Arithmetic", "Bit", "Relational_and_Logical", "Conversion", "Composite", "Derivative":
		return user.Op <= spirv.OpPtrDiff // Vendors' additions have rules of their own.
	}
	return false
}
