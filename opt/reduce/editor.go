package reduce

import (
	"context"
	"iter"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/pipeline"
)

// A reduction lists the places where it applies, calls chosen once with that list, and
// edits what it gets. It must keep every rule of validity that the verifier does not check.
type reduction func(*editor)

// reductions are in the order of a round: first those that may remove most for one test.
// Calls go before other instructions, so that what stays can be inlined into the entry point.
var reductions = []reduction{
	dropDebugInfo,
	passes(pipeline.Shrink[0]),
	passes(pipeline.Optimize),
	dropEntryPoints,
	dropUnused,
	dropCallsAndCallees,
	passes(pass.Inline, pass.SweepFunctions, pass.MergeBlocks),
	dropInstructions,

	dropEmptyConstructs,
	takeLargestArms,
	dropConstructs,
	takeSmallestArms,
	dropCases,
	loopsToSelections,
	passes(pass.Restructure, pass.MergeBlocks),
	passes(pass.MergeBlocks),

	constantsToUndef,
	dropUnused,
	dropDecorations,
	dropMembers,
	dropParameters,
	dropResults,
	dropCalls,

	passes(pass.Localize, pass.Split, pass.Promote, pass.Sweep),
	passes(pass.Promote),
	passes(pass.Simplify),
	passes(pass.Fold),
	passes(pass.Sweep),
	passes(pass.ConvertIfs, pass.MergeBlocks),
	passes(pass.Freeze),
	passes(pass.Deduplicate),
	passes(pass.UnifyConstants),
	passes(pass.TrimCapabilities),

	valuesToEarlierValues,
	valuesToZero,
	valuesToOne,
}

// editor makes one candidate.
type editor struct {
	*ir.Module
	ctx    context.Context
	places span
	users  map[*ir.Inst][]*ir.Inst // The instructions in functions that used each value before any edit.
	doomed map[*ir.Inst]bool       // Globals and functions that go unless something that stays needs them.
	broken bool                    // A pass has left its work half done.
}

// chosen returns those of all places that the search wants edited, the last one first.
func chosen[T any](e *editor, all []T) []T {
	e.places.to = min(e.places.to, len(all))
	e.places.from = min(e.places.from, e.places.to)
	part := slices.Clone(all[e.places.from:e.places.to])
	slices.Reverse(part)
	return part
}

// apply returns what the reduction makes of module, or nil if the verifier rejects that.
func (e *editor) apply(reduce reduction, module []byte) []byte {
	if e.Decode(module) != nil || e.Verify() != nil {
		e.places = span{}
		return nil
	}
	e.users, e.doomed = map[*ir.Inst][]*ir.Inst{}, map[*ir.Inst]bool{}
	for inst := range e.code() {
		for _, arg := range inst.Args() {
			e.users[arg] = append(e.users[arg], inst)
		}
	}
	if reduce(e); e.places.from == e.places.to {
		return module
	}
	if e.broken {
		return nil
	}
	e.removeDoomed()
	if e.Verify() != nil {
		return nil
	}
	binary, err := e.Encode(ir.DefaultIDLimit)
	if err != nil {
		return nil
	}
	return binary.Bytes()
}

// code yields the instructions of all functions.
func (e *editor) code() iter.Seq[*ir.Inst] {
	return func(yield func(*ir.Inst) bool) {
		for _, f := range e.Functions {
			for inst := range f.All() {
				if !yield(inst) {
					return
				}
			}
		}
	}
}

func (e *editor) instructions(wanted func(*ir.Inst) bool) (list []*ir.Inst) {
	for inst := range e.code() {
		if wanted(inst) {
			list = append(list, inst)
		}
	}
	return list
}

func (e *editor) isUsed(value *ir.Inst) bool {
	return slices.ContainsFunc(e.users[value], func(user *ir.Inst) bool { return !user.Removed() })
}

// passes returns the reduction that runs some of the optimizer's passes.
func passes(list ...*pass.Pass) reduction {
	return func(e *editor) {
		for _, list := range chosen(e, [][]*pass.Pass{list}) {
			e.run(list...)
		}
	}
}

// run runs passes. A module that is being reduced may well be one that makes
// a pass give up or crash. That costs only this candidate.
func (e *editor) run(list ...*pass.Pass) {
	defer func() { e.broken = recover() != nil }()
	c := &pass.Context{M: e.Module}
	c.Begin(e.ctx, pass.Options{})
	c.Run(pass.Alone, list...)
	pass.Finish(c)
}
