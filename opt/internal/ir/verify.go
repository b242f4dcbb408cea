package ir

import (
	"errors"
	"fmt"
	"iter"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Verify checks what passes rely on and could break: that every operand exists and
// dominates its use, that the types of common instructions agree, and that control flow
// is structured. The last is a *spirv.UnsupportedError, since such a module is best left alone.
func (m *Module) Verify() error {
	if err := m.verifyGlobals(); err != nil {
		return err
	}
	m.setReachOfGlobals(everywhere)
	defer m.setReachOfGlobals(0)
	for i, f := range m.Functions {
		if err := f.verify(); err != nil {
			if name := f.Def.Name(); name != "" {
				return fmt.Errorf("function %q: %w", name, err)
			}
			return fmt.Errorf("function %d of %d: %w", i+1, len(m.Functions), err)
		}
	}
	return nil
}

func (m *Module) verifyGlobals() error {
	for _, list := range [][]*Inst{m.Globals, m.Modes, m.Sources, m.Epilogue} {
		for _, g := range list {
			if err := m.verifyGlobal(g); err != nil {
				return fmt.Errorf("%v: %w", g.Op, err)
			}
		}
	}
	for _, e := range m.Entries {
		if e.Def.Op != spirv.OpFunction || e.Def.Removed() || len(e.Function().Blocks) == 0 {
			return fmt.Errorf("entry point %q is not a function with a body", e.Name)
		}
		for _, v := range e.Interface {
			if v = v.Current(); v.Removed() || v.Block != nil || v.Op != spirv.OpVariable && v.Op != spirv.OpUntypedVariableKHR {
				return fmt.Errorf("entry point %q lists something that is no global variable", e.Name)
			}
		}
	}
	return nil
}

var (
	errGone     = errors.New("an operand does not exist")
	errNoValue  = errors.New("an operand is not a value")
	errTooEarly = errors.New("an operand is not defined on every path to its use")
)

func (m *Module) verifyGlobal(g *Inst) error {
	if g.Removed() || g.Type != nil && g.Type.Removed() {
		return errGone
	}
	for arg := range g.Operands() {
		if arg.Removed() {
			return errGone
		}
		if arg.Block != nil && arg.Op != spirv.OpFunction {
			return errTooEarly
		}
	}
	if m.notesNameIDs && namesRemoved(g.Notes) {
		return errGone
	}
	return m.verifyDeclaration(g)
}

func namesRemoved(notes *Note) bool {
	for n := range notes.All() {
		for _, arg := range n.Args {
			if arg.Current().Removed() {
				return true
			}
		}
	}
	return false
}

func (f *Function) verify() error {
	if err := f.verifySignature(); err != nil {
		return err
	}
	if err := f.analyzeChecked(); err != nil {
		return err
	}
	for b := range Walk(f.Blocks) {
		if err := b.verifyStructure(); err != nil {
			return err
		}
	}
	return f.verifyBody()
}

// analyzeChecked is Analyze that checks the types in what it drops: unreachable blocks, and their values in phis.
func (f *Function) analyzeChecked() error {
	if f.analyzed {
		return nil
	}
	check := func(insts iter.Seq[*Inst]) error {
		for inst := range insts {
			err := verifyValues(inst)
			if err == nil && !f.Module.typesFit(inst, f.Def.Type) {
				err = f.excuse(inst)
			}
			if err != nil {
				return fmt.Errorf("%v: %w", inst.Op, err)
			}
		}
		return nil
	}
	for b := range Walk(f.Blocks) {
		if err := check(b.Phis()); err != nil {
			return err
		}
	}
	f.Module.unpruned = append(f.Module.unpruned[:0], f.Blocks...)
	f.Analyze()
	for b := range Skim(f.Module.unpruned) {
		if b.Fn == nil {
			if err := check(b.All()); err != nil {
				return err
			}
		}
	}
	return nil
}

// verifyStructure checks the rules of structured control flow on the edges out of b.
func (b *Block) verifyStructure() error {
	problem := b.structureProblem()
	if problem == "" {
		return nil
	}
	return &spirv.UnsupportedError{What: "control flow is not structured: " + problem}
}

func (b *Block) structureProblem() string {
	for _, s := range b.Succs {
		if s.Order <= b.Order && !s.Dominates(b) {
			return "a cycle has two entries"
		}
	}
	if b.Merge == nil && b.Header == nil && !b.Fn.Module.IsStructured() {
		return ""
	}
	if problem := b.headerProblem(); problem != "" {
		return problem
	}
	if len(b.Preds) > 1 && !b.IsLoop() && b.MergeOf == nil && b.ContinueOf == nil && !b.Header.hasCase(b) &&
		b.Fn.Module.HasMode(spirv.ExecutionModeMaximallyReconvergesKHR) {
		return "paths meet in an ordinary block, which maximal reconvergence forbids"
	}
	if len(b.Succs) == 0 && b.InContinue {
		return "a path leaves a continue construct before its back edge"
	}
	inner := b.Header
	if b.Merge != nil {
		inner = b
	}
	var onward *Block // A target that is no exit.
	for _, s := range b.Succs {
		switch {
		case s.Order <= b.Order:
			if !s.IsLoop() || len(s.Preds) != 2 || b != s && b.Header != s || s.Continue.Order > b.Order {
				return "a back edge does not come from its loop's continue construct"
			}
		case b.mayExitTo(inner, s):
		case s.Header != inner || s.MergeOf != nil || s.ContinueOf != nil && s.ContinueOf != s:
			return "a branch enters or leaves a construct the wrong way"
		case onward != nil && onward != s && b.Merge == nil && !b.Header.hasCase(s) && !b.Header.hasCase(onward):
			return "a selection has no merge block"
		default:
			onward = s
		}
	}
	return ""
}

// IsStructured tells whether the module must declare the structure of its control flow.
func (m *Module) IsStructured() bool { return !m.HasCapability(spirv.CapabilityKernel) }

func (b *Block) headerProblem() string {
	switch op := b.Last.Op; {
	case b.Merge == nil:
		if op == spirv.OpSwitch {
			return "a switch has no merge block"
		}
	case b.Merge.MergeOf != b || b.Merge.Order <= b.Order || !b.Dominates(b.Merge):
		return "a merge block does not belong to one header"
	case b.IsLoop():
		if op != spirv.OpBranch && op != spirv.OpBranchConditional || b.Continue.ContinueOf != b || !b.Encloses(b.Continue) ||
			b.Continue == b && !b.BranchesTo(b) {
			return "a loop header has the wrong branch or continue target"
		}
	case op != spirv.OpBranchConditional && op != spirv.OpSwitch:
		return "a selection does not branch"
	}
	return ""
}

// mayExitTo tells whether a branch from b, in the construct that inner heads, may leave it for s.
func (b *Block) mayExitTo(inner, s *Block) bool {
	if inner == nil {
		return false
	}
	loop, breakable := inner.Loop, inner.Breakable
	if inner.IsLoop() {
		loop, breakable = inner, inner
	} else if inner.IsSwitch() {
		breakable = inner
	}
	if loop != nil && loop.Continue != loop && loop.Continue.Order <= b.Order && (s == loop.Merge || s == loop.Continue) {
		return s == loop.Merge && b.Header == loop && b.BranchesTo(loop) // Only the back edge's block leaves a continue construct.
	}
	return s == inner.Merge || breakable != nil && s == breakable.Merge || loop != nil && (s == loop.Merge || s == loop.Continue)
}

// hasCase tells whether b, which may be nil, is a switch with the target s.
func (b *Block) hasCase(s *Block) bool { return b != nil && b.IsSwitch() && b.BranchesTo(s) }
