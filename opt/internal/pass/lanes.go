package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// TrimLanes removes the work on lanes and members that nothing reads, and TrimInserts only the inserts.
var (
	TrimLanes   = OnFunctions("trim-lanes", func(c *Context, f *ir.Function) { trimLanes(c, f, false) })
	TrimInserts = OnFunctions("trim-lanes", func(c *Context, f *ir.Function) { trimLanes(c, f, true) })
)

// laneMask has a bit for each lane of a vector, or for each member of another composite.
// The last bit stands for all members from there on.
type laneMask uint32

const allLanes = ^laneMask(0)

func laneBit(i uint32) laneMask { return 1 << min(i, 31) }

// laneTrimmer finds which lanes of each composite anything needs, by passing demands back
// from uses to definitions. It then bypasses the inserts into other lanes, and
// makes undefined the operands that feed only those, for the sweep to remove.
type laneTrimmer struct {
	*Context
	needed      ir.Table[laneMask]
	onlyInserts bool
	whole       ir.Marks   // What a later instruction needs all of. Most have no entry in needed.
	builders    []*ir.Inst // What may be trimmed, last first.
	work        []*ir.Inst // Those whose demand has grown.
	spoiled     ir.Marks   // What was trimmed, or put in the place of something that was.
}

func trimLanes(c *Context, f *ir.Function, onlyInserts bool) {
	if !f.MayHold(ir.Builders) {
		return
	}
	t := Scratch[laneTrimmer](c)
	t.Context, t.onlyInserts = c, onlyInserts
	watches := t.findDemands(f)
	if len(watches) > 0 {
		for inst := range f.All() {
			if t.whole.Has(inst) {
				t.needed.Set(inst, allLanes)
			}
		}
	}
	t.spoiled = c.M.NewMarks()
	before := c.Rewrites
	for _, inst := range slices.Backward(t.builders) {
		if needed := t.needed.Get(inst); needed != 0 && !inst.Type.Has(ir.Opaque|ir.Narrow) {
			t.trim(inst, needed)
		}
	}
	if c.Rewrites > before && len(watches) > 0 {
		t.hideSpoiled(f, watches)
	}
}

// findDemands fills in what is needed of the passers that are not simply needed whole, and returns the watches on passers.
func (t *laneTrimmer) findDemands(f *ir.Function) (watches []watch) {
	t.needed.Reset()
	t.builders, t.work, t.whole = t.builders[:0], t.work[:0], t.M.NewMarks()
	for b := range ir.WalkBack(f.Blocks) {
		for inst := range b.Backward() {
			switch op := inst.Op; {
			case t.whole.Has(inst) && (op < spirv.OpVectorShuffle || op > spirv.OpCompositeInsert) && op != spirv.OpPhi && !inst.Has(ir.Debug):
				t.whole.AddNamedBy(inst)
			case !inst.IsDebug(spirv.DebugValue):
				t.demandFor(inst)
			case inst.Arg(debugValue).Block != nil && passesLanes(inst.Arg(debugValue)):
				watches = append(watches, watch{inst, inst.Arg(debugValue)})
			}
		}
	}
	for len(t.work) > 0 {
		inst := t.work[len(t.work)-1]
		t.work = t.work[:len(t.work)-1]
		for i, arg := range inst.Args() {
			t.need(arg, neededOf(inst, i, t.needed.Get(inst)))
		}
	}
	return watches
}

// demandFor passes on what inst needs, once the walk backwards has seen its users but for those round a loop.
func (t *laneTrimmer) demandFor(inst *ir.Inst) {
	switch op := inst.Op; {
	case op == spirv.OpCompositeExtract && len(inst.Lits()) > 0 && inst.Arg(0).Type.Members() > 0:
		t.need(inst.Arg(0), laneBit(inst.Lits()[0]))
	case op == spirv.OpCompositeConstruct && t.whole.Has(inst):
		t.whole.AddNamedBy(inst)
	case passesLanes(inst):
		if op == spirv.OpCompositeInsert || op == spirv.OpCompositeConstruct || op == spirv.OpVectorShuffle {
			t.builders = append(t.builders, inst)
		}
		if t.whole.Has(inst) {
			t.needed.Set(inst, allLanes)
			t.work = append(t.work, inst)
		}
	case op == spirv.OpPhi || inst.Has(ir.Debug): // The walk may have passed their operands.
		for arg := range inst.Operands() {
			t.need(arg, allLanes)
		}
	default:
		t.whole.AddNamedBy(inst)
	}
}

// watch is a DebugValue, and what it showed before any trimming.
type watch struct{ inst, value *ir.Inst }

// hideSpoiled keeps the debugger from showing a value in which trimming has left a wrong lane.
func (t *laneTrimmer) hideSpoiled(f *ir.Function, watches []watch) {
	for inst := range f.All() {
		if passesLanes(inst) && t.needed.Get(inst)&everyLane(inst.Type) != everyLane(inst.Type) &&
			(inst.Op == spirv.OpPhi && inst.Block.IsLoop() || slices.ContainsFunc(inst.Args(), t.spoiled.Has)) {
			t.spoiled.Add(inst)
		}
	}
	for _, w := range watches {
		if t.spoiled.Has(w.value) {
			w.inst.SetArg(debugValue, t.M.Undef(w.value.Type))
		}
	}
}

func everyLane(t *ir.Inst) laneMask { return laneBit(uint32(t.Members()-1))<<1 - 1 }

// passesLanes tells whether what inst needs of its operands depends on what is needed of it.
// Integer division is not among these: a lane that is not needed must still not divide by zero.
func passesLanes(inst *ir.Inst) bool {
	switch inst.Op {
	case spirv.OpCompositeInsert:
		return len(inst.Lits()) > 0 && inst.Type.Members() > 0
	case spirv.OpPhi:
		return inst.Type.Members() > 0
	case spirv.OpCompositeConstruct, spirv.OpVectorShuffle:
		return inst.Type.Members() > 0 && !slices.ContainsFunc(inst.Args(), func(arg *ir.Inst) bool { return arg.Type.IsLongVector() })
	case spirv.OpSelect, spirv.OpFNegate, spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv,
		spirv.OpVectorTimesScalar, spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpConvertSToF, spirv.OpConvertUToF, spirv.OpFConvert:
		return inst.Type.IsVector()
	case spirv.OpExtInst:
		// These functions, Round to Pow and on to SmoothStep, work lane by lane, but for the few in the middle.
		n := inst.Lits()[0]
		return inst.Has(ir.GLSL) && inst.Type.IsVector() && (n <= spirv.GLSLInverseSqrt || spirv.GLSLFMin <= n && n <= spirv.GLSLFma)
	}
	return false
}

// neededOf returns the lanes of operand i that give the needed lanes of inst.
func neededOf(inst *ir.Inst, i int, needed laneMask) (lanes laneMask) {
	whole := func(wanted bool) laneMask {
		if wanted {
			return allLanes
		}
		return 0
	}
	switch inst.Op {
	case spirv.OpCompositeInsert:
		if i == 0 {
			return whole(needed&laneBit(inst.Lits()[0]) != 0)
		}
		if len(inst.Lits()) == 1 && inst.Lits()[0] < 31 {
			needed &^= laneBit(inst.Lits()[0])
		}
		return needed & everyLane(inst.Type)
	case spirv.OpCompositeConstruct:
		if !inst.Type.IsVector() {
			return whole(needed&laneBit(uint32(i)) != 0)
		}
		for _, before := range inst.Args()[:i] {
			needed >>= before.Type.Lanes()
		}
		return needed & (1<<inst.Arg(i).Type.Lanes() - 1)
	case spirv.OpVectorShuffle:
		first, n := uint32(i*inst.Arg(0).Type.Lanes()), uint32(inst.Arg(i).Type.Lanes())
		for to, from := range inst.Lits() {
			if needed&(1<<to) != 0 && from-first < n {
				lanes |= 1 << (from - first)
			}
		}
		return lanes
	}
	return needed
}

func (t *laneTrimmer) need(value *ir.Inst, lanes laneMask) {
	if t.whole.Has(value) || value.Block == nil || !passesLanes(value) {
		return
	}
	if old := t.needed.Get(value); lanes&^old != 0 {
		t.needed.Set(value, old|lanes)
		t.work = append(t.work, value)
	}
}

func (t *laneTrimmer) trim(inst *ir.Inst, needed laneMask) {
	if inst.Op == spirv.OpCompositeInsert && neededOf(inst, 0, needed) == 0 {
		if t.Change("dead-insert") {
			t.spoiled.Add(inst)
			t.spoiled.Add(inst.Arg(1))
			t.M.Substitute(inst, inst.Arg(1))
		}
		return
	}
	if t.onlyInserts {
		return
	}
	args := inst.Args()
	for i, arg := range args {
		// A shuffle of one vector names it twice.
		if arg.Block != nil && neededOf(inst, i, needed) == 0 && (inst.Op != spirv.OpVectorShuffle || arg != args[1-i]) &&
			arg.UseCount <= 1 && t.Change("dead-lanes") {
			args[i] = t.M.Undef(arg.Type)
			t.spoiled.Add(inst)
		}
	}
}
