package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/fold"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Simplify does all jobs of the simplifier in one walk. The others do some.
var (
	Simplify       = simplifyWith("simplify", foldValues|numberValues|forwardMemory|foldBranches, fold.Options{})
	touchUp        = simplifyWith("simplify", foldValues|numberValues|foldBranches|onlyUnsettled, fold.Options{})
	Fold           = simplifyWith("fold", foldValues, fold.Options{Plain: true})
	FoldConstants  = Sequence("propagate-constants", LoopConstants, simplifyWith("fold", foldConstants|foldBranches, fold.Options{}))
	FoldBranches   = simplifyWith("fold-branches", foldBranches, fold.Options{})
	NumberValues   = simplifyWith("number-values", numberValues, fold.Options{})
	NumberInBlocks = simplifyWith("number-values", numberValues|withinBlocks, fold.Options{})
	ForwardStores  = simplifyWith("forward-stores", forwardMemory|withinBlocks, fold.Options{})
	JoinChains     = simplifyWith("join-chains", foldValues, fold.Options{Only: "join-chains"})
)

// jobs are the things that the simplifier's walk can do.
type jobs uint8

const (
	foldValues    jobs = 1 << iota
	foldConstants      // Only instructions whose operands are constants.
	numberValues
	forwardMemory // Loads from stores, and stores that change nothing or are overwritten.
	foldBranches
	onlyUnsettled // The walk passes by all other instructions, and so knows nothing of memory.
	withinBlocks  // Values are reused only in their own block.
)

// jobsByName lets a pass that does one job be skipped also where it is part of another.
var jobsByName = map[string]jobs{"fold": foldValues | foldConstants, "number-values": numberValues, "forward-stores": forwardMemory, "fold-branches": foldBranches}

// simplifier makes one walk down the dominator tree, in an order in which a block comes after all
// predecessors but its back edge. Each instruction is folded, and then replaced by an equal
// one that dominates it. A branch that folds away takes its blocks out of the rest of the walk.
type simplifier struct {
	*Context
	jobs   jobs
	folder fold.Folder
	values ir.LocalValues
	facts  ir.Table[fact]
	memory memory
}

// fact is the value that a condition has in the blocks that one block dominates: the
// block's order for true, its negative for false, and 0 if nothing is known.
type fact int32

// maxFolds bounds the folds for each instruction of a block, in case two rules undo each other.
const maxFolds = 32

func simplifyWith(name string, j jobs, rules fold.Options) *Pass {
	return &Pass{Name: name, Function: func(c *Context, f *ir.Function, policy *Policy) { simplify(c, f, j, rules, policy) }}
}

// newFolder returns a folder that heeds the user's settings too.
func newFolder(c *Context, rules fold.Options) fold.Folder {
	rules.FastMath, rules.Skip = c.FastMath, c.Skip
	return fold.New(c.M, rules)
}

func simplify(c *Context, f *ir.Function, j jobs, rules fold.Options, policy *Policy) {
	s := Scratch[simplifier](c)
	rules.Thrifty = !policy.alone()
	s.folder = newFolder(c, rules)
	for _, name := range c.Skip {
		j &^= jobsByName[name]
	}
	s.Context, s.jobs = c, j
	s.facts.Reset()
	visit := s.touchUpBlock
	if j&onlyUnsettled != 0 {
		s.values.Reset(c.M, 0)
	} else {
		visit = s.simplifyBlock
		s.values.Reset(c.M, f.Size())
		s.memory.begin(c.M, f)
	}
	for b := range ir.Walk(f.DomOrder) {
		if b.Dead = b.Order > 0 && !isEntered(b); b.Dead {
			continue
		}
		s.learnCondition(b)
		visit(b)
		if j&foldBranches != 0 && len(b.Succs) > 1 {
			s.foldBranch(b)
		}
	}
}

func isEntered(b *ir.Block) bool {
	for _, pred := range b.Preds {
		if !pred.Dead && pred.Order < b.Order {
			return true
		}
	}
	return false
}

func (s *simplifier) simplifyBlock(b *ir.Block) {
	s.memory.enter(b)
	folds := maxFolds * b.Size()
	for inst := b.First; inst != b.Last; {
		prev, next := inst.Prev(), inst.Next()
		if inst.Unsettled = false; folds > 0 && s.fold(inst) || s.reuse(inst) {
			// Go back for what the rule has put in front, and for the new form of the instruction.
			folds, next = folds-1, b.After(prev)
		}
		inst = next
	}
	s.memory.leave(b)
}

// touchUpBlock is simplifyBlock for the phis, the unsettled instructions and their users. What it changes becomes unsettled.
func (s *simplifier) touchUpBlock(b *ir.Block) {
	folds := maxFolds * b.Size()
	for inst := b.First; inst != b.Last; {
		prev, next := inst.Prev(), inst.Next()
		if isNearChange(inst) && (folds > 0 && s.fold(inst) || inst.Op != spirv.OpPhi && s.M.Effect(inst) == spirv.Pure && s.number(inst, 0)) {
			inst.Current().Unsettled = true
			for made := b.After(prev); made != next; made = made.Next() {
				made.Unsettled = true
			}
			folds, next = folds-1, b.After(prev)
		}
		inst = next
	}
}

func isNearChange(inst *ir.Inst) bool {
	for arg := range inst.Operands() {
		if arg.Unsettled {
			return true
		}
	}
	return inst.Unsettled || inst.Op == spirv.OpPhi
}

func (s *simplifier) fold(inst *ir.Inst) bool {
	if s.jobs&foldValues == 0 && !s.foldsAnyway(inst) || s.Spent() {
		return false
	}
	if inst.Op == spirv.OpSelect {
		if known := s.knownCondition(inst.Arg(0), inst.Block); known != inst.Arg(0) && s.Change("known-condition") {
			inst.SetArg(0, known)
			return true
		}
	}
	result, rule := s.folder.Fold(inst)
	if result == nil {
		return false
	}
	if s.Change(rule); result != inst {
		s.M.Substitute(inst, result)
	}
	return true
}

// foldsAnyway tells whether folding inst is part of the other jobs.
func (s *simplifier) foldsAnyway(inst *ir.Inst) bool {
	return inst.Op == spirv.OpPhi || inst.Op == spirv.OpCopyObject && s.jobs&numberValues != 0 || s.jobs&foldConstants != 0 && isDecided(inst)
}

// isDecided tells whether the operands that decide the result of inst are constants.
func isDecided(inst *ir.Inst) bool {
	if inst.Op == spirv.OpSelect && inst.Arg(0).Type.IsScalar() {
		return inst.Arg(0).IsConstant()
	}
	return !slices.ContainsFunc(inst.Args(), func(arg *ir.Inst) bool { return !arg.IsConstant() && arg.Op != spirv.OpExtInstImport })
}

// reuse replaces inst by a value that exists, if it can, and tells whether to look at its place again.
func (s *simplifier) reuse(inst *ir.Inst) (again bool) {
	if effect := inst.Op.Effect(); effect == spirv.Pure || effect == spirv.Guarded { // No operand can change that.
		s.number(inst, 0)
		return false
	}
	switch effect := s.M.Effect(inst); {
	case inst.Op == spirv.OpLoad && effect != spirv.Acts:
		return s.load(inst)
	case inst.Op == spirv.OpStore:
		s.store(inst)
	case effect == spirv.Acts:
		s.memory.act(inst)
	case inst.Op == spirv.OpPhi:
		if inst.Prev() != nil || inst.Next().Op == spirv.OpPhi { // Only one of its own block can equal it.
			s.number(inst, uint32(inst.Block.Order))
		}
	case effect == spirv.ReadsImage:
		s.memory.read(buffers)
		s.number(inst, s.memory.lastWrite(buffers, nil).id)
	case effect == spirv.Observes:
		if !inst.Has(ir.Debug) {
			s.memory.observe()
		}
	default:
		s.number(inst, 0)
	}
	return false
}

// number replaces inst by an equal instruction from the same context, or else makes it available to later ones.
func (s *simplifier) number(inst *ir.Inst, context uint32) (replaced bool) {
	if s.jobs&numberValues == 0 && (s.jobs&forwardMemory == 0 || inst.Op != spirv.OpLoad) || inst.Has(ir.Decorated) {
		return false
	}
	slot := s.values.Slot(inst, context)
	if *slot != nil && s.isAvailable(*slot, inst.Block) && s.Change("same-value") {
		inst.ReplaceWith(*slot)
		return true
	}
	*slot = inst // The walk has left the old one's subtree for good.
	return false
}

// isAvailable tells whether value, which the walk has passed, may be used in b.
func (s *simplifier) isAvailable(value *ir.Inst, b *ir.Block) bool {
	switch from := value.Block; {
	case from == b:
		return true
	case from == nil || s.jobs&withinBlocks != 0 || !from.Dominates(b):
		return false
	case value.Op.TakesDerivatives():
		// Lanes that left a construct early have joined again after it, and make a derivative there well defined.
		around := from.Construct()
		return around == nil || around.Merge != nil && around.Encloses(b)
	}
	return true
}

// learnCondition notes the condition's value in b, if only one side of a branch leads there.
func (s *simplifier) learnCondition(b *ir.Block) {
	if len(b.Preds) != 1 || s.jobs&foldBranches == 0 {
		return
	}
	if from := b.Preds[0]; from.Last.Op == spirv.OpBranchConditional && from.Succs[0] != from.Succs[1] {
		if condition := from.Last.Arg(0); s.knownCondition(condition, b) == condition && !condition.IsConstant() {
			if b == from.Succs[0] {
				s.facts.Set(condition, fact(b.Order))
			} else {
				s.facts.Set(condition, -fact(b.Order))
			}
		}
	}
}

// knownCondition returns the constant that condition equals in b, or else condition.
func (s *simplifier) knownCondition(condition *ir.Inst, b *ir.Block) *ir.Inst {
	if f := s.facts.Get(condition); f != 0 && b.Fn.Blocks[max(f, -f)].Dominates(b) {
		return s.M.Bool(f > 0)
	}
	return condition
}
