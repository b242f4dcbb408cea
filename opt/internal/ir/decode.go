package ir

import (
	"errors"
	"fmt"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// DefaultIDLimit is the largest id bound that every consumer of SPIR-V must accept.
const DefaultIDLimit = 0x3FFFFF

// decoder is the state of one Decode. An id gets its instruction at its first
// mention, and the definition fills that in, so forward references need no second pass.
type decoder struct {
	m         *Module
	bound     uint32
	dense     []*Inst          // By id. No longer than the module, whatever bound it claims.
	sparse    map[uint32]*Inst // The other ids.
	undefined int              // Ids mentioned but not yet defined.
	walker    spirv.Walker
	op        spirv.Op // The instruction at hand,
	all       []uint32 // and all its words after the first.
	fields    []spirv.Field
	passing   Inst // Stands for an instruction that becomes a property of its block or function.
	hasModel  bool
	hasGroups bool

	line, scope *Inst
	loc         *Loc
	fn          *Function
	block       *Block
	label       *Inst   // The block's. It has no use in the IR, and so becomes the terminator.
	early       []*Inst // Debug instructions before the first block, which move into it.
	phis        []pendingPhi
	predIndex   []int
}

// Decode replaces the contents of m with the module in data, which must not change
// while m is in use. An error is a *spirv.UnsupportedError where the module may be valid.
func (m *Module) Decode(data []byte) error {
	d := &m.decoder
	binary, err := spirv.View(data)
	if err != nil {
		return err
	}
	m.reset()
	m.Version, m.Generator, m.BigEndian = binary.Version(), binary.Generator(), binary.BigEndian
	*d = decoder{
		m: m, bound: binary.Bound(), walker: d.walker, phis: d.phis[:0], predIndex: d.predIndex,
		dense: Zeroed(d.dense, int(min(binary.Bound(), uint32(len(binary.Words))))),
	}
	if m.Version < spirv.Version10 || m.Version > spirv.Version16 || m.Version&0xFF != 0 {
		return unsupported("unknown SPIR-V version %d.%d", m.Version>>16, m.Version>>8&0xFF)
	}
	d.walker.Reset()
	for at := d.usual(binary.Words, spirv.HeaderWords); at < len(binary.Words); at = d.usual(binary.Words, at+1+len(d.all)) {
		end := at + int(binary.Words[at]>>16)
		d.op, d.all = spirv.Op(binary.Words[at]), binary.Words[at+1:end:end]
		d.walker.Skip(d.op, d.all)
		if err := d.instruction(d.op, d.all); err != nil {
			return fmt.Errorf("%v at word %d: %w", d.op, at, err)
		}
	}
	return d.finish(binary)
}

func unsupported(format string, args ...any) error {
	return &spirv.UnsupportedError{What: fmt.Sprintf(format, args...)}
}

func (d *decoder) finish(binary spirv.Binary) error {
	if d.fn != nil || !d.hasModel || d.undefined > 0 || len(d.m.Entries) == 0 {
		if err := binary.Complete(); err != nil {
			return err
		}
	}
	if d.undefined == 0 {
		return nil
	}
	first := d.bound
	for id, inst := range d.dense {
		if inst != nil && !isDefined(inst) {
			first = min(first, uint32(id))
		}
	}
	for id, inst := range d.sparse {
		if !isDefined(inst) {
			first = min(first, id)
		}
	}
	return fmt.Errorf("id %%%d is used but never defined", first)
}

// OpNop has no result, so it marks an id that has been mentioned only.
func isDefined(inst *Inst) bool { return inst.Op != spirv.OpNop }

// ref returns the instruction for an id, or nil if the id is out of range.
func (d *decoder) ref(id uint32) *Inst {
	if int(id) < len(d.dense) && d.dense[id] != nil {
		return d.dense[id]
	}
	return d.firstRef(id)
}

func (d *decoder) firstRef(id uint32) *Inst {
	if id == 0 || id >= d.bound {
		return nil
	}
	if int(id) < len(d.dense) {
		d.undefined++
		d.dense[id] = d.m.blank()
		return d.dense[id]
	}
	if d.sparse == nil {
		d.sparse = map[uint32]*Inst{}
	}
	if d.sparse[id] == nil {
		d.undefined++
		d.sparse[id] = d.m.blank()
	}
	return d.sparse[id]
}

func (d *decoder) outOfRange(id uint32) error {
	return fmt.Errorf("id %%%d is out of range: the header's bound is %d", id, d.bound)
}

func (d *decoder) refs(ids []uint32) ([]*Inst, error) {
	args := d.m.args.Make(len(ids))
	for i, id := range ids {
		if args[i] = d.ref(id); args[i] == nil {
			return nil, d.outOfRange(id)
		}
	}
	return args, nil
}

func (d *decoder) setArgs(inst *Inst, ids []uint32) error {
	args, err := d.refs(ids)
	inst.shareArgs(args)
	return err
}

// classify sets d.fields to the operands of the instruction at hand that follow its type and result.
func (d *decoder) classify() (err error) {
	if d.fields, err = d.walker.Fields(d.op, d.all); err == nil {
		d.fields = d.fields[d.op.Info().HeadWords():]
	}
	return err
}

func (d *decoder) instruction(op spirv.Op, words []uint32) error {
	info := op.Info()
	if info == nil {
		return unsupported("unknown opcode")
	}
	var typ, inst *Inst
	if len(words) < info.HeadWords()+int(info.MinWords) {
		return errors.New("too few operands")
	}
	if handled, err := d.special(op, words); handled {
		return err
	}
	if info.HasType {
		if typ = d.ref(words[0]); typ == nil {
			return d.outOfRange(words[0])
		}
		if !isDefined(typ) || typ.Type != nil || typ.Block != nil {
			return fmt.Errorf("%%%d is not a type", words[0])
		}
		words = words[1:]
	}
	if info.HasResult {
		if inst = d.ref(words[0]); inst == nil {
			return d.outOfRange(words[0])
		}
		if isDefined(inst) {
			return fmt.Errorf("id %%%d is defined twice", words[0])
		}
		d.undefined--
		words = words[1:]
	} else if op == spirv.OpSelectionMerge || op == spirv.OpLoopMerge || op == spirv.OpFunctionEnd {
		inst = &d.passing
	} else if d.block != nil && op.IsTerminator() {
		inst = d.label
	} else {
		inst = d.m.blank()
	}
	inst.Op, inst.Type, inst.Loc = op, typ, d.loc
	if op == spirv.OpVariable {
		inst.Layout = 1 // Also with no initializer, as a pass may add one.
	}
	if err := d.operands(inst, info, words); err != nil {
		return err
	}
	if d.fn != nil {
		return d.placeInFunction(inst, words)
	}
	return d.placeInModule(inst)
}

func count(present bool) int {
	if present {
		return 1
	}
	return 0
}

func (d *decoder) operands(inst *Inst, info *spirv.Instruction, words []uint32) error {
	switch ids := int(info.LeadingIDs); {
	case hasTargets(inst.Op):
		return nil // placeInFunction reads them.
	case len(words) <= ids:
		return d.setArgs(inst, words)
	case info.LiteralTail:
		inst.ShareLits(words[ids:])
		return d.setArgs(inst, words[:ids])
	case inst.Op == spirv.OpConstant:
		inst.ShareLits(words)
		return nil
	case (inst.Op == spirv.OpTypePointer || inst.Op == spirv.OpVariable || inst.Op == spirv.OpFunction) && len(words) <= 2 && words[0] <= spirv.StorageClassStorageBuffer:
		// Every storage class and function control up to that number is known, and has no parameters.
		inst.Layout = 1
		inst.ShareLits(words[:1])
		return d.setArgs(inst, words[1:])
	case inst.Op.IsExtInst():
		return d.extInstOperands(inst, words)
	}
	if err := d.classify(); err != nil {
		return err
	}
	return d.distribute(inst, len(words))
}

// distribute sorts the classified words into ids and literals.
func (d *decoder) distribute(inst *Inst, words int) error {
	ids := 0
	for _, field := range d.fields {
		ids += count(field.Kind.IsID())
	}
	args, lits := d.m.args.Make(ids)[:0], d.m.words.Make(words - ids)[:0]
	for _, field := range d.fields {
		if !field.Kind.IsID() {
			if at := len(args) + len(lits); len(args) < ids {
				if at+len(field.Words) > 16 {
					return unsupported("too many operands before the last id")
				}
				inst.Layout |= uint16(LowBits(uint(len(field.Words))) << at)
			}
			lits = append(lits, field.Words...)
		} else if arg := d.ref(field.Words[0]); arg != nil {
			args = append(args, arg)
		} else {
			return d.outOfRange(field.Words[0])
		}
	}
	inst.shareArgs(args)
	inst.ShareLits(lits)
	return nil
}

func (d *decoder) extInstOperands(inst *Inst, words []uint32) error {
	set := d.ref(words[0])
	if set == nil || set.Op != spirv.OpExtInstImport {
		return fmt.Errorf("%%%d is not an instruction set", words[0])
	}
	inst.Flags |= set.Flags & (Debug | GLSL | NonSemantic)
	grammar, _ := d.walker.Import(words[0])
	info := grammar.Instruction(words[1])
	if !set.Has(NonSemantic) && (!set.Has(GLSL) || info == nil) {
		if err := d.classify(); err != nil {
			return err
		}
		return d.distribute(inst, len(words))
	}
	if info != nil && !fitsIDs(info.Operands, len(words)-2, set.Has(GLSL)) {
		return fmt.Errorf("wrong number of operands for %s", info.Name)
	}
	inst.Layout = 0b10
	inst.ShareLits(words[1:2])
	inst.shareArgs(d.m.args.Make(len(words) - 1))
	inst.storedArgs()[0] = set
	for i, id := range words[2:] {
		if inst.storedArgs()[1+i] = d.ref(id); inst.storedArgs()[1+i] == nil {
			return d.outOfRange(id)
		}
	}
	return nil
}

// fitsIDs tells whether n ids are enough for the grammar, and if exact, no more than it takes.
// Later versions of a non-semantic set may add operands.
func fitsIDs(grammar []spirv.Operand, n int, exact bool) bool {
	if n < len(grammar) {
		return grammar[n].Count != spirv.One
	}
	return !exact || n == len(grammar)
}
