package precision

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// ToHalf does RelaxedPrecision arithmetic in 16-bit floats, with conversions wherever such a
// value meets a 32-bit one, and then removes the decoration from floats and global variables.
// Memory, parameters and image operands keep their types.
func ToHalf(c *pass.Context) {
	m := c.M
	if !c.Change("to-half") {
		return
	}
	h := halver{m: m, wide: map[*ir.Inst]*ir.Inst{}, made: map[conversion]*ir.Inst{}}
	for _, f := range reachable(m) {
		f.Analyze()
		h.convert(f)
	}
	for _, g := range m.Globals {
		if g.Type != nil {
			g.Flags &^= ir.Relaxed
		}
	}
}

type halver struct {
	m    *ir.Module
	wide map[*ir.Inst]*ir.Inst // For each value that has become 16-bit, the type that it had.
	made map[conversion]*ir.Inst
}

// conversion is a value at the other width, for the users in one block.
type conversion struct {
	value *ir.Inst
	block *ir.Block
}

func (h *halver) convert(f *ir.Function) {
	code := slices.Collect(f.All())
	for _, inst := range code {
		if h.becomesHalf(inst) {
			h.m.DeclareCapability(spirv.CapabilityFloat16)
			h.wide[inst], inst.Type = inst.Type, h.halfOf(inst.Type)
			inst.Flags &^= ir.Relaxed
		} else if isSingle(inst.Type) {
			inst.Flags &^= ir.Relaxed
		}
	}
	// Phis come last: their conversions stand at the ends of blocks, where nothing else could share them.
	for _, phis := range []bool{false, true} {
		for _, inst := range code {
			if (inst.Op == spirv.OpPhi) == phis && !inst.Has(ir.Debug) {
				h.fitOperands(inst)
			}
		}
	}
}

// becomesHalf tells whether inst is relaxed arithmetic, or merely rearranges what is 16-bit already.
func (h *halver) becomesHalf(inst *ir.Inst) bool {
	if !isSingle(inst.Type) || inst.Op == spirv.OpCompositeExtract && h.wide[inst.Arg(0)] == nil && !isSingle(inst.Arg(0).Type) {
		return false // A member of a struct or array keeps its type.
	}
	if inst.Has(ir.Relaxed) {
		return moves(inst) || computes(inst)
	}
	return moves(inst) && !slices.ContainsFunc(inst.Args(), func(arg *ir.Inst) bool { return isSingle(arg.Type) })
}

func (h *halver) halfOf(t *ir.Inst) *ir.Inst {
	if t.Op == spirv.OpTypeMatrix {
		return h.m.MatrixType(h.halfOf(t.Arg(0)), t.Members())
	}
	return h.m.VectorType(h.m.FloatType(16), t.Lanes())
}

// fitOperands gives inst its operands at the width that it now works in.
func (h *halver) fitOperands(inst *ir.Inst) {
	if inst.Op == spirv.OpFConvert { // It takes any width but its own.
		if inst.Type == inst.Arg(0).Type {
			inst.Op = spirv.OpCopyObject
		}
		return
	}
	for i, arg := range inst.Args() {
		at := inst
		if inst.Op == spirv.OpPhi {
			at = inst.Block.Preds[i].Last
		}
		if h.wide[inst] == nil && h.wide[arg] != nil {
			inst.SetArg(i, h.converted(at, arg, h.wide[arg]))
		} else if h.wide[inst] != nil && isSingle(arg.Type) {
			inst.SetArg(i, h.converted(at, arg, h.halfOf(arg.Type)))
		}
	}
}

// converted returns value as type t, made before at. A matrix goes column by column.
func (h *halver) converted(at, value, t *ir.Inst) *ir.Inst {
	m, key := h.m, conversion{value, at.Block}
	switch {
	case h.made[key] != nil:
	case value.Op == spirv.OpUndef || at.Block.Dead:
		h.made[key] = m.Null(t)
	case t.Op == spirv.OpTypeMatrix:
		columns := make([]*ir.Inst, t.Members())
		for i := range columns {
			columns[i] = m.Emit(at, spirv.OpFConvert, t.Arg(0), m.Extract(at, value, uint32(i)))
		}
		h.made[key] = m.Emit(at, spirv.OpCompositeConstruct, t, columns...)
	default:
		h.made[key] = m.Emit(at, spirv.OpFConvert, t, value)
	}
	return h.made[key]
}
