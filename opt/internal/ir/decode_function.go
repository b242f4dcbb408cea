package ir

import (
	"errors"
	"fmt"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// pendingPhi is a phi whose pairs of value and block wait for the function's edges.
type pendingPhi struct {
	phi   *Inst
	pairs []uint32
}

// hasTargets tells whether op names blocks among its operands.
func hasTargets(op spirv.Op) bool {
	return spirv.OpPhi <= op && op <= spirv.OpSwitch && op != spirv.OpLabel
}

var errBeforeTerminator = errors.New("a merge instruction must be followed by a branch")

// placeInFunction adds an instruction that stands between OpFunction and OpFunctionEnd.
func (d *decoder) placeInFunction(inst *Inst, words []uint32) error {
	f, b := d.fn, d.block
	switch {
	case inst.Op == spirv.OpLine || inst.IsDebug(spirv.DebugLine):
		return d.locate(inst, inst, d.scope)
	case inst.IsDebug(spirv.DebugNoLine):
		return d.locate(inst, nil, d.scope)
	case inst.IsDebug(spirv.DebugScope):
		return d.locate(inst, d.line, inst)
	case inst.IsDebug(spirv.DebugNoScope):
		return d.locate(inst, d.line, nil)
	case b == nil:
		return d.placeBetweenBlocks(inst)
	case inst.Op == spirv.OpUndef:
		inst.Loc = nil
		d.m.AddGlobal(inst)
	case inst.Op == spirv.OpLabel || inst.Op == spirv.OpFunctionEnd || inst.Op == spirv.OpFunction || inst.Op == spirv.OpFunctionParameter:
		return errors.New("the block before has no terminator")
	case inst.Op == spirv.OpSelectionMerge || inst.Op == spirv.OpLoopMerge:
		return d.merge(inst.Op, words)
	case inst.Op.IsTerminator():
		b.Append(inst)
		d.block = nil
		d.setLoc(nil, nil)
		return d.targets(b, words)
	case b.Merge != nil:
		return errBeforeTerminator
	case inst.Op == spirv.OpPhi:
		// Debug instructions may stand among the phis, and here come after them.
		prev := b.Last
		for prev != nil && prev.Has(Debug) {
			prev = prev.prev
		}
		if prev != nil && prev.Op != spirv.OpPhi {
			return errors.New("not at the start of its block")
		}
		b.linkAfter(prev, inst)
		d.phis = append(d.phis, pendingPhi{inst, words})
	case inst.Op == spirv.OpVariable:
		prev := b.Last
		for prev != nil && prev.Has(Debug|NonSemantic) {
			prev = prev.prev
		}
		if b != f.Entry() || prev != nil && prev.Op != spirv.OpVariable && prev.Op != spirv.OpUntypedVariableKHR {
			return errors.New("not at the start of its function")
		}
		b.linkAfter(prev, inst)
	case inst.IsDebug(spirv.DebugFunctionDefinition) && b == f.Entry():
		// It must stay in the entry block, so it goes before anything at which a pass may split that.
		var prev *Inst
		for v := range f.Locals() {
			prev = v
		}
		b.linkAfter(prev, inst)
	case spirv.OpSourceContinued <= inst.Op && inst.Op <= spirv.OpSpecConstantOp && inst.Op != spirv.OpExtInst:
		return errors.New("not allowed in a function")
	default:
		b.Append(inst)
	}
	return nil
}

// linkAfter puts inst after prev, or first if prev is nil.
func (b *Block) linkAfter(prev, inst *Inst) { b.link(inst, prev, b.After(prev)) }

func (d *decoder) placeBetweenBlocks(inst *Inst) error {
	f := d.fn
	switch {
	case inst.Op == spirv.OpFunctionParameter && len(f.Blocks) == 0:
		inst.Block = &f.head
		f.Params = d.m.args.Append(f.Params, inst)
	case inst.Op == spirv.OpLabel:
		d.block, d.label = d.blockOf(inst), inst
		d.block.Fn, d.block.Notes, d.block.Order = f, inst.Notes, len(f.Blocks)
		inst.Notes, inst.Flags = nil, 0
		f.Blocks = d.m.edges.Append(f.Blocks, d.block)
		for _, early := range d.early {
			d.block.Append(early)
		}
		d.early = nil
	case inst.Op == spirv.OpFunctionEnd:
		d.fn = nil
		d.setLoc(nil, nil)
		return d.connect(f)
	case inst.Has(Debug) && len(f.Blocks) == 0:
		d.early = append(d.early, inst)
	case inst.Has(Debug | NonSemantic):
		return unsupported("a non-semantic instruction between the blocks of a function")
	default:
		return errors.New("not in a block")
	}
	return nil
}

// blockOf returns the block of a label, which may not be defined yet. Until it is, Fn is nil.
func (d *decoder) blockOf(label *Inst) *Block {
	if label.Block == nil {
		label.Block = d.m.blocks.New(Block{})
	}
	return label.Block
}

func (d *decoder) target(id uint32) (*Block, error) {
	label := d.ref(id)
	switch {
	case label == nil:
		return nil, d.outOfRange(id)
	case isDefined(label) && label.Op != spirv.OpLabel && !label.Op.IsTerminator():
		return nil, fmt.Errorf("%%%d is not a block", id)
	}
	return d.blockOf(label), nil
}

func (d *decoder) merge(op spirv.Op, words []uint32) (err error) {
	b := d.block
	if b.Merge != nil {
		return errBeforeTerminator
	}
	if mask := int(op.Info().MinWords) - 1; words[mask] != 0 || len(words) > mask+1 {
		if err := d.classify(); err != nil {
			return err
		}
		b.SetHints(words[mask:]...)
	}
	if b.Merge, err = d.target(words[0]); err == nil && op == spirv.OpLoopMerge {
		b.Continue, err = d.target(words[1])
	}
	return err
}

// targets reads the operands of a branch. A switch keeps its cases' values as its literals.
func (d *decoder) targets(b *Block, words []uint32) (err error) {
	inst := b.Last
	if !hasTargets(inst.Op) {
		return nil
	}
	if inst.Op != spirv.OpBranch {
		if err := d.setArgs(inst, words[:1]); err != nil {
			return err
		}
	}
	if ids := words[inst.NumArgs():]; inst.Op != spirv.OpSwitch && len(ids) == 1+inst.NumArgs() { // It has no weights.
		b.Succs = d.m.edges.Make(len(ids))
		for i := 0; i < len(ids) && err == nil; i++ {
			b.Succs[i], err = d.target(ids[i])
		}
		return err
	}
	if inst.Op == spirv.OpSwitch {
		selector := inst.storedArgs()[0].Type
		if selector == nil || selector.Op != spirv.OpTypeInt {
			return errors.New("the selector is not an integer")
		}
	}
	if err := d.classify(); err != nil {
		return err
	}
	var lits []uint32
	b.Succs = d.m.edges.Make(len(d.fields))[:0]
	for _, field := range d.fields[inst.NumArgs():] {
		if !field.Kind.IsID() {
			lits = append(lits, field.Words...)
			continue
		}
		target, err := d.target(field.Words[0])
		if err != nil {
			return err
		}
		b.Succs = append(b.Succs, target)
	}
	inst.ShareLits(lits)
	return nil
}

// connect finds the predecessors of each block, and puts phi operands in their order.
func (d *decoder) connect(f *Function) error {
	for b := range Skim(f.Blocks) {
		for i := 0; ; i++ {
			s := b.structuralSucc(i)
			if s == nil {
				break
			}
			if s.Fn != f || s == f.Entry() {
				return errors.New("a branch or merge names the entry block, or a block that is not in the function")
			}
		}
		for _, s := range b.Succs {
			if n := len(s.Preds); n == 0 || s.Preds[n-1] != b {
				s.growPreds(b)
			}
		}
	}
	d.predIndex = Zeroed(d.predIndex, len(f.Blocks))
	for _, p := range d.phis {
		if err := d.fillPhi(p.phi, p.pairs); err != nil {
			return err
		}
	}
	d.phis = d.phis[:0]
	return nil
}

func (d *decoder) fillPhi(phi *Inst, pairs []uint32) error {
	b, preds := phi.Block, phi.Block.Preds
	if len(pairs) != 2*len(preds) {
		return errors.New("an OpPhi does not have one value for each predecessor")
	}
	for i, pred := range preds {
		d.predIndex[pred.Order] = i
	}
	phi.shareArgs(d.m.args.Make(len(preds)))
	clear(phi.storedArgs())
	for ; len(pairs) > 0; pairs = pairs[2:] {
		pred, err := d.target(pairs[1])
		if err != nil {
			return err
		}
		i := len(preds)
		if pred.Fn == b.Fn {
			i = d.predIndex[pred.Order]
		}
		if i >= len(preds) || preds[i] != pred || phi.storedArgs()[i] != nil {
			return fmt.Errorf("an OpPhi names %%%d twice, or it is no predecessor", pairs[1])
		}
		if phi.storedArgs()[i] = d.ref(pairs[0]); phi.storedArgs()[i] == nil {
			return d.outOfRange(pairs[0])
		}
	}
	return nil
}
