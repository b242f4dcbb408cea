package ir

import (
	"errors"
	"fmt"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// While Verify runs, the mark of a value is its reach: the place in the preorder of the dominator tree
// where its block's subtree ends. So one comparison shows that an operand exists, is a value and dominates
// its use. Only the instructions for which that fails are looked at more closely.

const everywhere = ^Marks(0)

func (m *Module) setReachOfGlobals(reach Marks) {
	for _, g := range m.Globals {
		if g.Type != nil {
			g.mark = reach
		}
	}
}

func (f *Function) verifyBody() error {
	entry := f.Module.NewMarks()
	f.Module.lastMarks += Marks(len(f.Blocks))
	for _, param := range f.Params {
		param.mark = f.Module.lastMarks
	}
	for b := range Walk(f.DomOrder) {
		if inst, err := f.verifyBlock(b, entry+Marks(b.enter), entry+Marks(b.leave)); err != nil {
			return fmt.Errorf("%v: %w", inst.Op, err)
		}
	}
	return nil
}

// verifyBlock returns the first instruction that is wrong, and why.
func (f *Function) verifyBlock(b *Block, here, end Marks) (*Inst, error) {
	for inst := b.First; inst != nil; inst = inst.next {
		b.fetchNear(inst, +1)
		reach, args := everywhere, inst.storedArgs()
		if inst.Has(GLSL) && !args[0].Has(removed) { // The set is no value.
			args = args[1:]
		}
		for _, arg := range args {
			reach = min(reach, arg.mark)
		}
		if reach <= here || !hasPlainPlace(inst) {
			if err := f.verifyClosely(inst, here); err != nil {
				return inst, err
			}
		}
		switch {
		case inst.Type == nil:
		case inst.Type.Has(removed):
			return inst, errGone
		case inst.Op == spirv.OpVariable && (b.Order > 0 || inst.prev != nil && !isVariableOp(inst.prev.Op)):
			return inst, errors.New("not at the start of its function")
		case inst.Op == spirv.OpSampledImage:
			inst.mark = here + 1
		default:
			inst.mark = end
		}
		if !f.Module.typesFit(inst, f.Def.Type) {
			if err := f.excuse(inst); err != nil {
				return inst, err
			}
		}
	}
	return nil, nil
}

// hasPlainPlace tells whether inst is an everyday terminator that ends its block, or an everyday instruction that does not.
func hasPlainPlace(inst *Inst) bool {
	if inst.next == nil {
		return spirv.OpBranch <= inst.Op && inst.Op <= spirv.OpUnreachable
	}
	return inst.Op < spirv.OpPhi
}

func isVariableOp(op spirv.Op) bool {
	return op == spirv.OpVariable || op == spirv.OpUntypedVariableKHR
}

// verifyClosely checks the place of inst, and operands that may be right although they are out of reach.
func (f *Function) verifyClosely(inst *Inst, here Marks) error {
	b := inst.Block
	switch {
	case inst.Op.IsTerminator() != (inst == b.Last):
		return errors.New("a block must end in its only terminator")
	case inst.Op == spirv.OpPhi && (inst.NumArgs() != len(b.Preds) || len(b.Preds) == 0 || inst.prev != nil && inst.prev.Op != spirv.OpPhi):
		return errors.New("misplaced, or not one value for each predecessor")
	}
	for i, arg := range inst.Args() {
		def := arg.Block
		switch {
		case arg.Has(removed):
			return errGone
		case def == nil || arg.Op == spirv.OpFunction:
		case arg.Type == nil: // The id was a label's.
			return errNoValue
		case inst.Has(Debug) && def.Fn == f && !inst.Has(NonSemantic):
			// OpenCL.DebugInfo.100 may speak of a value ahead of its definition.
		case def.Fn != f:
			return errGone
		case inst.Op == spirv.OpPhi:
			if pred := b.Preds[i]; !def.Dominates(pred) && !pred.Dead {
				return errTooEarly
			}
		case def == b && arg.mark <= here || !def.Dominates(b):
			return errTooEarly
		case arg.Op == spirv.OpSampledImage && def != b && !inst.Has(Debug) && !f.Module.Raw:
			return errors.New("a sampled image is used outside its block")
		}
	}
	return verifyValues(inst)
}

// verifyValues checks that the operands are values, where typesFit needs that.
func verifyValues(inst *Inst) error {
	op, args := inst.Op, inst.Args()
	if op == spirv.OpExtInst && inst.Has(GLSL) {
		args = args[1:]
	} else if op == spirv.OpExtInst || op > spirv.OpReturnValue && op != spirv.OpCopyLogical {
		return nil
	}
	for i, arg := range args {
		// A function has the type of its result, but can only be called.
		if arg.Type == nil || arg.Op == spirv.OpFunction && (op != spirv.OpFunctionCall || i > 0) {
			return errNoValue
		}
	}
	return nil
}
