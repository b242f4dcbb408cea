package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Sweep removes what cannot change the effects of a function, and counts the uses of what stays.
var Sweep = tidily(OnFunctions("sweep", sweep))

// sweeper starts with everything dead, but for effects.
// A live instruction makes its operands live and the construct around it; a live construct
// makes live the branches that run it and leave it; a live variable, the stores into it.
// A construct that stays dead is jumped over: a shader's loops must end.
type sweeper struct {
	*Context
	live      ir.Marks
	users     userLists // The stores into each variable.
	work      []*ir.Inst
	unproven  int    // How many instructions have not been shown to be live.
	construct []bool // By the order of its header: whether it is live.
}

func sweep(c *Context, f *ir.Function) {
	s := Scratch[sweeper](c)
	s.Context, s.construct = c, ir.Zeroed(s.construct, len(f.Blocks))
	s.live = c.M.NewMarks()
	s.users.reset()
	s.work, s.unproven = ir.Emptied(s.work, f.Size()), 0
	for _, b := range f.Blocks {
		for inst := b.First; inst != b.Last; inst = inst.Next() {
			if inst.UseCount = 0; inst.Op.Effect() == spirv.Acts {
				s.seed(inst)
			}
		}
		s.unproven += b.Size() - 2 // The label and the terminator stay.
		if isEssentialBranch(b) {
			s.mark(b.Last)
		}
	}
	onlyReturns := !slices.ContainsFunc(s.work, func(inst *ir.Inst) bool { return inst.Op != spirv.OpReturn })
	if onlyReturns && len(s.work) > 1 && c.Change("no-effects") {
		f.Entry().SetMerge(nil)
		f.Entry().Terminate(spirv.OpReturn, nil)
		s.work = s.work[:0]
		f.Analyze()
	}
	for len(s.work) > 0 {
		inst := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		s.propagate(inst)
	}
	if s.unproven > 0 || slices.ContainsFunc(f.Blocks, s.isDeadConstruct) {
		s.removeDead(f)
	}
}

func (s *sweeper) seed(inst *ir.Inst) {
	if s.M.Effect(inst) != spirv.Acts && !s.mayBeWaitedOn(inst) {
		return
	}
	if inst.Op == spirv.OpStore {
		if root := inst.Arg(0).Root(); root.IsLocal() && s.M.AccessFlags(inst)&ir.Volatile == 0 {
			s.users.add(root, inst)
			return
		}
	}
	s.mark(inst)
}

// mayBeWaitedOn tells whether inst is a load with which a loop could be waiting for another invocation.
func (s *sweeper) mayBeWaitedOn(inst *ir.Inst) bool {
	return inst.Op == spirv.OpLoad && (inst.Block.Loop != nil || inst.Block.IsLoop()) && s.M.AccessFlags(inst) != 0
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
	if s.live.Add(inst) {
		s.work = append(s.work, inst)
	}
}

func (s *sweeper) propagate(inst *ir.Inst) {
	for _, arg := range inst.Args() {
		if arg.Block != nil && arg.Op != spirv.OpFunction && arg.Op != spirv.OpFunctionParameter {
			arg.UseCount = max(arg.UseCount+1, arg.UseCount)
			s.mark(arg)
		}
	}
	b := inst.Block
	if inst != b.Last {
		s.unproven--
	}
	switch {
	case inst.Op == spirv.OpPhi:
		s.markBranchesTo(b)
	case inst.Op == spirv.OpVariable:
		for store := range s.users.of(inst) {
			s.mark(store)
		}
	case inst == b.Last && b.Merge != nil:
		s.markConstruct(b)
	}
	s.markConstruct(b.Construct())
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
		for inst := range b.All() {
			switch {
			case inst == b.Last || s.live.Has(inst):
			case inst.Has(ir.Debug):
				s.work = append(s.work, inst)
			case !allow():
				return
			default:
				inst.Remove()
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
