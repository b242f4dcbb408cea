package fold

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// RuleNames returns the names of all rules.
func RuleNames() []string {
	names := make([]string, len(rules))
	for i, r := range rules {
		names[i] = r.name
	}
	return names
}

// SpecConstantOp returns the value of an OpSpecConstantOp, or nil if it is not known.
func (f *Folder) SpecConstantOp(g *ir.Inst) *ir.Inst {
	op, args, lits := spirv.Op(g.Lits()[0]), g.Args(), g.Lits()[1:]
	isOpen := func(arg *ir.Inst) bool { return !arg.IsConstant() && arg.Op != spirv.OpUndef }
	if g.Type.Has(ir.Narrow) || slices.ContainsFunc(args, isOpen) {
		return nil
	}
	var value *ir.Inst
	switch {
	case op == spirv.OpCompositeExtract:
		value = args[0]
		for i := 0; i < len(lits) && value != nil; i++ {
			value = f.m.Element(value, lits[i])
		}
	case op == spirv.OpCompositeInsert:
		value = f.inserted(args[1], args[0], lits)
	case op == spirv.OpVectorShuffle && args[0].Type.IsVector() && args[1].Type.IsVector():
		value = f.constantOf(g.Type, func(i int) (uint64, bool) { return shuffledLane(args[0], args[1], lits[i]) })
	case op == spirv.OpSelect:
		value = f.selected(g.Type, args)
	case op == spirv.OpQuantizeToF16:
		value = f.mapLanes(g.Type, args, quantize)
	case op == spirv.OpBitcast:
		value = constantBitcast(f, g)
	case slices.Contains(laneWise, op):
		value = f.evaluate(op, g.Type, args)
	}
	if value == nil || value.Type != g.Type || isOpen(value) {
		return nil
	}
	return value
}

func (f *Folder) inserted(whole, member *ir.Inst, path []uint32) *ir.Inst {
	if len(path) == 0 {
		return member
	}
	n := whole.Type.Members()
	if path[0] >= uint32(n) || n > spirv.MaxWords-3 {
		return nil
	}
	members := make([]*ir.Inst, n)
	for i := range members {
		if members[i] = f.m.Element(whole, uint32(i)); members[i] == nil {
			return nil
		}
	}
	if members[path[0]] = f.inserted(members[path[0]], member, path[1:]); members[path[0]] == nil {
		return nil
	}
	return f.m.Composite(whole.Type, members)
}

func shuffledLane(a, b *ir.Inst, lane uint32) (bits uint64, ok bool) {
	if n := uint32(a.Type.Lanes()); lane >= n {
		a, lane = b, lane-n
	}
	if lane >= uint32(a.Type.Lanes()) || a.Op == spirv.OpUndef {
		return 0, true // An undefined lane may be anything.
	}
	return laneBits(a, int(lane))
}

func (f *Folder) selected(typ *ir.Inst, args []*ir.Inst) *ir.Inst {
	if condition, ok := splatBits(args[0]); ok {
		return args[2-condition&1]
	}
	return f.mapLanes(typ, args, func(in operands) (uint64, bool) { return in[2-in[0]&1], true })
}

// quantize evaluates OpQuantizeToF16 where that is exact, since the rounding is the device's choice.
func quantize(in operands) (bits uint64, ok bool) {
	x := float64(math.Float32frombits(uint32(in[0])))
	return in[0], isOrdinary(x, 16) && spirv.HalfToFloat(spirv.FloatToHalf(x)) == x
}
