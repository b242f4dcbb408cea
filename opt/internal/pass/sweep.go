package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
	"math"
)

// Sweep removes what cannot change the effects of a function, and counts the uses of what stays.
var Sweep = leaving(noWork, OnFunctions("sweep", sweep))

// sweeper starts with everything dead, but for effects.
// A live instruction makes its operands live and the construct around it; a live construct
// makes live the branches that run it and leave it; a live variable, the stores into it.
// A construct that stays dead is jumped over: a shader's loops must end.
//
// Users mostly follow their operands, so one walk backwards finds most of that.
type sweeper struct {
	*Context
	live, passed ir.Marks   // The walk has passed those that it found no reason to keep.
	users        userLists  // The stores into each variable.
	work         []*ir.Inst // Passed, and then found to be live.
	unproven     []int32    // By block order: how many instructions have not been shown to be live.
	construct    []bool     // By the order of its header: whether it is live.
}

func sweep(c *Context, f *ir.Function) {
	if onlyReturns(f) && c.Change("no-effects") {
		f.Entry().SetMerge(nil)
		f.Entry().Terminate(spirv.OpReturn, nil)
		f.Analyze()
	}
	s := Scratch[sweeper](c)
	s.Context, s.construct = c, ir.Zeroed(s.construct, len(f.Blocks))
	s.live, s.passed = c.M.NewMarks(), c.M.NewMarks()
	s.users.reset()
	s.work, s.unproven = ir.Emptied(s.work, f.Size()), ir.Zeroed(s.unproven, len(f.Blocks))
	for b := range ir.WalkBack(f.Blocks) {
		s.walk(b)
		s.revisit()
	}
	s.removeDead(f)
}

// onlyReturns tells whether all that f does is to choose among several returns.
func onlyReturns(f *ir.Function) bool {
	returns := 0
	for b := range ir.Skim(f.Blocks) {
		if len(b.Succs) == 0 && b.Last.Op == spirv.OpReturn {
			returns++
		} else if isEssentialBranch(b) {
			return false
		}
	}
	if returns < 2 {
		return false
	}
	for inst := range f.All() {
		if isEssential(inst) {
			return false
		}
	}
	return true
}

func (s *sweeper) walk(b *ir.Block) {
	if isEssentialBranch(b) {
		s.mark(b.Last)
	}
	needed := false
	for inst := range b.Backward() {
		if !s.live.Has(inst) {
			if inst.UseCount = 0; !isEssential(inst) {
				s.pass(inst)
				continue
			}
			s.live.Add(inst)
		}
		needed = true
		s.propagate(inst)
	}
	if needed {
		s.markConstruct(b.Construct())
	}
}

// revisit follows up what the walk has passed too soon, while that is still in the processor's cache.
func (s *sweeper) revisit() {
	for len(s.work) > 0 {
		inst := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		s.propagate(inst)
		if s.markConstruct(inst.Block.Construct()); inst != inst.Block.Last {
			s.unproven[inst.Block.Order]--
		}
	}
}

func (s *sweeper) pass(inst *ir.Inst) {
	if s.passed.Add(inst); inst.Op == spirv.OpStore {
		s.users.add(inst.Arg(0).Root(), inst)
	}
	if inst != inst.Block.Last {
		s.unproven[inst.Block.Order]++
	}
}

// isEssential tells whether inst, unless it is a terminator, is needed whatever uses it.
func isEssential(inst *ir.Inst) bool {
	b := inst.Block
	if inst == b.Last || inst.Op.Effect() != spirv.Acts {
		return false
	}
	switch m := b.Fn.Module; {
	case inst.Op == spirv.OpStore:
		return !inst.Arg(0).Root().IsLocal() || m.AccessFlags(inst)&ir.Volatile != 0
	case inst.Op == spirv.OpLoad && b.InnermostLoop() != nil:
		return m.AccessFlags(inst) != 0 // The loop could be waiting for another invocation.
	default:
		return m.Effect(inst) == spirv.Acts
	}
}

// isEssentialBranch tells whether b's terminator is needed whatever becomes of the constructs.
func isEssentialBranch(b *ir.Block) bool {
	switch {
	case b.Merge != nil:
		return b.Merge.Dead
	case len(b.Succs) < 2:
		return len(b.Succs) == 0 && b.Last.Op != spirv.OpUnreachable
	}
	for _, target := range b.Succs {
		if target.MergeOf != nil || target.ContinueOf != nil {
			return false // It is one of that construct's exits.
		}
	}
	return true
}

func (s *sweeper) mark(inst *ir.Inst) {
	if s.passed.Has(inst) {
		s.work = append(s.work, inst)
	}
	if s.live.Add(inst) {
		inst.UseCount = 0
	}
}

// propagate follows up a live instruction, but for the construct around it.
func (s *sweeper) propagate(inst *ir.Inst) {
	live := s.live
	for arg := range inst.Operands() {
		if s.passed.Has(arg) {
			s.work = append(s.work, arg)
		}
		uses := min(int(arg.UseCount)+1, math.MaxUint8)
		if live.Add(arg) {
			uses = 1
		}
		arg.UseCount = uint8(uses)
	}
	switch b := inst.Block; {
	case inst.Op == spirv.OpPhi:
		s.markBranchesTo(b)
	case inst.Op == spirv.OpVariable:
		for store := range s.users.of(inst) {
			s.mark(store)
		}
	case inst == b.Last && b.Merge != nil:
		s.markConstruct(b)
	}
}

func (s *sweeper) markConstruct(header *ir.Block) {
	for ; header != nil && !s.construct[header.Order]; header = header.Header {
		s.construct[header.Order] = true
		s.mark(header.Last)
		s.markBranchesTo(header.Merge)
		if header.IsLoop() {
			s.markBranchesTo(header.Continue)
			s.mark(header.Preds[header.Latch()].Last)
		}
	}
}

func (s *sweeper) markBranchesTo(b *ir.Block) {
	for _, pred := range b.Preds {
		s.mark(pred.Last)
	}
}

func (s *sweeper) isDeadConstruct(b *ir.Block) bool { return b.Merge != nil && !s.construct[b.Order] }

// removeDead counts as one rewrite, because dead instructions use each other.
func (s *sweeper) removeDead(f *ir.Function) {
	allowed := false
	allow := func() bool {
		allowed = allowed || s.Change("dead-code")
		return allowed
	}
	s.work = s.work[:0] // Debug instructions.
	for i := 0; i < len(f.Blocks); i++ {
		b := f.Blocks[i]
		for inst, left := b.First, s.unproven[i]; left > 0 && inst != b.Last; {
			dead := inst
			if inst = inst.Next(); s.live.Has(dead) {
				continue
			}
			switch left--; {
			case dead.Has(ir.Debug):
				s.work = append(s.work, dead)
			case !allow():
				return
			default:
				dead.Remove()
			}
		}
		if merge := b.Merge; s.isDeadConstruct(b) && allow() {
			for phi := range merge.Phis() {
				phi.Remove()
			}
			b.SetMerge(nil)
			b.Jump(merge)
			i = merge.Order - 1
		}
	}
	if allowed {
		f.Analyze()
		for _, inst := range s.work {
			forgetRemoved(s.M, inst)
		}
	}
}
