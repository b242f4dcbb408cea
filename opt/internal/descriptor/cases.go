package descriptor

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// maxCases is the most that SPIR-V lets one switch have.
const maxCases = 16383

// SwitchOnIndexes leaves only constant indexes into sized arrays of resources. An access by another
// index becomes a switch with a copy for each element. Out of range it does nothing, and gives zero.
//
// Handles and pointers cannot pass through a phi. So the access is the first instruction whose
// result is plain data, or which has none, and each case repeats what leads from the array to it.
func SwitchOnIndexes(c *pass.Context) {
	for _, f := range c.M.Functions {
		f.Analyze()
		s := indexSwitcher{Context: c, varying: map[*ir.Inst]*ir.Inst{}}
		for inst := range f.All() {
			s.note(inst)
		}
		for len(s.accesses) > 0 { // From the end, so that splitting a block moves few instructions.
			last := s.accesses[len(s.accesses)-1]
			if s.accesses = s.accesses[:len(s.accesses)-1]; c.Change("switch-on-index") {
				s.expand(last)
			}
		}
		s.removeUnusedSteps(f)
	}
	pass.DropRemoved(c.M)
}

type indexSwitcher struct {
	*pass.Context
	steps    []*ir.Inst            // The handles and pointers that depend on a varying index, operands first.
	varying  map[*ir.Inst]*ir.Inst // For each step, an access chain with such an index.
	accesses []*ir.Inst            // What else uses a step.
}

// varyingIndex returns the operand with which inst picks from a sized array of resources at run time, or 0.
func varyingIndex(inst *ir.Inst) (operand, length int) {
	if !inst.Op.IsAccessChain() || !holdsResources(inst.Arg(0)) {
		return 0, 0
	}
	t := inst.Arg(0).Pointee()
	for i := 1; i < inst.NumArgs() && t != t.Innermost(); i, t = i+1, t.Arg(0) {
		if !inst.Arg(i).IsConstant() && t.Members() > 0 {
			return i, t.Members()
		}
	}
	return 0, 0
}

func holdsResources(pointer *ir.Inst) bool {
	switch t := pointer.Pointee().Innermost(); pointer.Type.Storage() {
	case spirv.StorageClassUniformConstant:
		return t.Has(ir.Opaque)
	case spirv.StorageClassUniform, spirv.StorageClassStorageBuffer:
		return t.IsDecorated(spirv.DecorationBlock) || t.IsDecorated(spirv.DecorationBufferBlock)
	}
	return false
}

// note finds out whether inst is a step, an access or neither.
func (s *indexSwitcher) note(inst *ir.Inst) {
	var chain *ir.Inst
	if operand, _ := varyingIndex(inst); operand > 0 {
		chain = inst
	}
	for _, arg := range inst.Args() {
		if s.varying[arg] != nil {
			chain = s.varying[arg]
		}
	}
	switch {
	case chain == nil || inst.Has(ir.Debug):
	case inst.Op == spirv.OpPhi || inst.Op.IsTerminator() || inst.Op == spirv.OpFunctionCall && inst.Type.Has(ir.Opaque):
		s.refuse(inst, chain, "an element passes through "+inst.Op.String())
	case inst.Type != nil && inst.Type.Has(ir.Opaque):
		s.steps, s.varying[inst] = append(s.steps, inst), chain
	default:
		s.accesses = append(s.accesses, inst)
	}
}

func (s *indexSwitcher) refuse(at, chain *ir.Inst, cause string) {
	s.Failf("%scannot switch on the index into %s: %s", at.Place(), chain.Root().Describe(), cause)
}

// expand replaces an access by a switch on one of its varying indexes. The cases may have others left.
func (s *indexSwitcher) expand(access *ir.Inst) {
	m, f := s.M, access.Block.Fn
	chain := s.varying[access.Arg(slices.IndexFunc(access.Args(), func(arg *ir.Inst) bool { return s.varying[arg] != nil }))]
	operand, length := varyingIndex(chain)
	index := chain.Arg(operand)
	if length == 1 {
		access.ReplaceWith(s.repeat(access, access, index, 0, map[*ir.Inst]*ir.Inst{}))
		return
	}
	if width := index.Type.Width(); width < 32 {
		length = min(length, 1<<(width-1)) // An index is signed.
	}
	if length > maxCases {
		s.refuse(access, chain, "it has more elements than a switch has cases")
	}
	head, rest := access.SplitBefore()
	targets := make([]*ir.Block, 1+length)
	var labels []uint32
	for i := range targets {
		targets[i] = f.NewBlock()
		targets[i].Jump(rest)
		targets[i].Last.Loc = access.Loc
	}
	for i := range length {
		if labels = append(labels, uint32(i)); index.Type.Width() > 32 {
			labels = append(labels, 0)
		}
	}
	head.Terminate(spirv.OpSwitch, index, targets...)
	head.SetMerge(rest)
	m.SetLits(head.Last, labels...)

	results := make([]*ir.Inst, length)
	for i, b := range targets[1:] {
		results[i] = s.repeat(b.Last, access, index, i, map[*ir.Inst]*ir.Inst{})
	}
	if access.Type == nil || access.Type.Op == spirv.OpTypeVoid {
		access.Remove()
	} else {
		s.join(access, chain, results)
	}
}

// repeat copies inst, and the steps that it uses, to before at, for where index is element.
func (s *indexSwitcher) repeat(at, inst, index *ir.Inst, element int, copies map[*ir.Inst]*ir.Inst) *ir.Inst {
	if !s.Grow(1) {
		s.Failf("%scannot switch on an index into an array of resources: the module would grow too much", inst.Place())
	}
	again := s.M.Copy(inst)
	for i, arg := range inst.Args() {
		if s.varying[arg] != nil || arg.Op == spirv.OpSampledImage {
			if copies[arg] == nil {
				copies[arg] = s.repeat(at, arg, index, element, copies)
			}
			again.SetArg(i, copies[arg])
		}
	}
	if operand, length := varyingIndex(again); operand > 0 && again.Arg(operand) == index && element < length {
		again.SetArg(operand, s.M.Uint(uint32(element)))
	}
	at.InsertBefore(again)
	s.note(again)
	return again
}

// join replaces access by a phi of the cases' results. The first way into its block is the default's.
func (s *indexSwitcher) join(access, chain *ir.Inst, results []*ir.Inst) {
	m, t := s.M, access.Type
	var convert spirv.Op
	if t.Has(ir.Narrow) { // Such a number must be widened to pass through a phi.
		var lane *ir.Inst
		switch t.Scalar().Op {
		case spirv.OpTypeFloat:
			convert, lane = spirv.OpFConvert, m.FloatType(32)
		case spirv.OpTypeInt:
			convert, lane = spirv.OpSConvert, m.UintType()
		default:
			s.refuse(access, chain, "it is read as a matrix of 16-bit floats")
		}
		t = m.VectorType(lane, t.Lanes())
	}
	phi := access.Block.NewPhi(t)
	phi.Flags |= access.Flags & (ir.Relaxed | ir.NonUniform)
	phi.SetArg(0, m.Zero(t))
	for i, result := range results {
		if t != access.Type {
			result = m.Emit(result.Block.Last, convert, t, result)
		}
		phi.SetArg(1+i, result)
	}
	if t == access.Type {
		access.ReplaceWith(phi)
	} else {
		m.Become(access, convert, phi)
	}
}

func (s *indexSwitcher) removeUnusedSteps(f *ir.Function) {
	used := map[*ir.Inst]bool{}
	use := func(inst *ir.Inst) {
		for _, arg := range inst.Args() {
			if s.varying[arg] != nil {
				used[arg] = true
			}
		}
	}
	for inst := range f.All() {
		if s.varying[inst] == nil && !inst.Has(ir.Debug) {
			use(inst)
		}
	}
	for _, step := range slices.Backward(s.steps) {
		if used[step] {
			use(step)
		} else {
			step.Remove()
		}
	}
}
