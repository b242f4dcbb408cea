// Package fold rewrites one instruction at a time into something simpler.
//
// A rule looks at an instruction and at the instructions behind its operands. It returns
// nil if it does not apply, the instruction itself if it changed that in place, or else
// the value to replace it. A rule never changes an operand's instruction, which others may use.
package fold

import (
	"math/bits"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Options say which rules may apply.
type Options struct {
	FastMath bool     // Allow the rules that change the values of floats.
	Thrifty  bool     // Hold back rules where they would add instructions.
	Plain    bool     // Bring in no loads, transposes or logical copies, which a list of single passes may be avoiding.
	Skip     []string // Names of rules to leave out.
	Only     string   // If set, the name of the one rule to apply.
}

// Folder applies rules in one module.
type Folder struct {
	Options
	m          *ir.Module
	roundsEven bool // Floats round to nearest and keep their denormals, as far as the module says.
}

// New returns a folder for m.
func New(m *ir.Module, options Options) Folder {
	f := Folder{Options: options, m: m}
	f.roundsEven = !m.HasMode(spirv.ExecutionModeDenormFlushToZero, spirv.ExecutionModeRoundingModeRTZ)
	f.FastMath = f.FastMath && f.roundsEven && allowsFastMath(m)
	return f
}

// Fold applies the first rule that fits inst, and returns its result and its name.
func (f *Folder) Fold(inst *ir.Inst) (result *ir.Inst, name string) {
	if int(inst.Op) >= len(rulesByOp) || rulesByOp[inst.Op] == 0 {
		return nil, ""
	}
	shown := signsOf(inst)
	if f.FastMath {
		shown |= fastMath
	}
	fitting := rulesByOp[inst.Op] & rulesFor(shown)
	if fitting == 0 || inst.Has(ir.Decorated|ir.Debug) || inst.Type != nil && inst.Type.Has(ir.Narrow) {
		return nil, ""
	}
	for ; fitting != 0; fitting &= fitting - 1 {
		r := &rules[bits.TrailingZeros64(uint64(fitting))]
		if f.Skip != nil && slices.Contains(f.Skip, r.name) || f.Only != "" && f.Only != r.name {
			continue
		}
		if result := r.apply(f, inst); result != nil {
			return result, r.name
		}
	}
	return nil, ""
}

// usesOf returns how often a value behind inst is used, or 0. The next sweep will know better, so inst stays unsettled.
func usesOf(value, inst *ir.Inst) int {
	inst.Unsettled = true
	return int(value.UseCount)
}

// as returns value as the result of inst, whose type may differ from value's in signedness.
func (f *Folder) as(inst, value *ir.Inst) *ir.Inst {
	if value.Type == inst.Type {
		return value
	}
	return f.m.Become(inst, spirv.OpBitcast, value)
}

// is tells whether value is a plain instance of op, which a rule may look through.
func is(value *ir.Inst, op spirv.Op) bool { return value.Op == op && !value.Has(ir.Decorated) }

// laneBits returns lane i of a constant vector, or the value of a constant scalar. An unset one is zero.
func laneBits(value *ir.Inst, i int) (bits uint64, ok bool) {
	if value.Op == spirv.OpConstantComposite && value.Type.IsVector() {
		value = value.Arg(i)
	}
	if value.Op == spirv.OpConstantNull || value.Op == spirv.OpUndef {
		return 0, value.Type.Scalar().IsScalar()
	}
	return value.Bits()
}

// splatBits returns the value of a constant scalar, or of a constant vector whose lanes are all equal.
func splatBits(value *ir.Inst) (bits uint64, ok bool) {
	if !value.IsConstant() {
		return 0, false
	}
	bits, ok = laneBits(value, 0)
	for i := 1; ok && i < value.Type.Lanes(); i++ {
		other, known := laneBits(value, i)
		ok = known && other == bits
	}
	return bits, ok
}

func isZero(value *ir.Inst) bool {
	bits, ok := splatBits(value)
	return ok && bits == 0 || value.Op == spirv.OpConstantNull
}

// withConstant splits a binary instruction into a value and a constant with equal
// lanes, which is on the right unless the operation commutes.
func withConstant(inst *ir.Inst) (value *ir.Inst, bits uint64, ok bool) {
	if bits, ok = splatBits(inst.Arg(1)); ok || !inst.Op.IsCommutative() {
		return inst.Arg(0), bits, ok
	}
	bits, ok = splatBits(inst.Arg(0))
	return inst.Arg(1), bits, ok
}

// constantOf returns the scalar or vector constant whose lanes come from lane, or nil if that fails.
func (f *Folder) constantOf(typ *ir.Inst, lane func(i int) (uint64, bool)) *ir.Inst {
	if !typ.Scalar().IsScalar() {
		return nil
	}
	var bits [ir.MaxLanes]uint64
	for i := range typ.Lanes() {
		var ok bool
		if bits[i], ok = lane(i); !ok {
			return nil
		}
	}
	if !typ.IsVector() {
		return f.m.Constant(typ, bits[0])
	}
	var lanes [ir.MaxLanes]*ir.Inst
	for i := range typ.Lanes() {
		lanes[i] = f.m.Constant(typ.Scalar(), bits[i])
	}
	return f.m.Composite(typ, lanes[:typ.Lanes()])
}
