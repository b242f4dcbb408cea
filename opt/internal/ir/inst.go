package ir

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Inst is an instruction, and the value, type or variable that it defines.
// Its operands are in two lists: ids, and the words of literals. Branch targets
// and merge declarations are not operands; they are fields of the Block.
//
// It takes 88 bytes, of which most walks read the first 64. So the lists are not slices,
// but a pointer and a count each: Args and Lits make the slices.
type Inst struct {
	Op spirv.Op
	// Layout has bit i set where operand word i is a literal that comes before
	// an id. After the last set bit come the remaining ids, then the remaining literals.
	Layout    uint16
	Flags     Flags
	Unsettled bool   // It may be worth simplifying again. Only the size of the result depends on this.
	ID        uint32 // Dense and unique in the module. It is not the id in the file.
	mark      Marks
	numArgs   uint32
	numLits   uint16
	// UseCount is as the last sweep found it, up to 255, or 0. It may be stale, so it decides only whether a rewrite pays.
	UseCount uint8
	roomy    bool // The operands have room up to the next power of two.

	Type       *Inst
	Block      *Block // Nil outside functions.
	next, prev *Inst  // Once the instruction is replaced, prev is what has replaced it.
	args       **Inst
	lits       *uint32
	Notes      *Note
	Loc        *Loc
}

// Flags are facts about an instruction that passes ask for often.
type Flags uint16

// The flags. The first three stand for decorations, and have no Note.
const (
	Relaxed Flags = 1 << iota
	NoContraction
	NonUniform
	Decorated // It has some other decoration that bears on its meaning.
	Volatile  // A variable, or a type with a member, whose accesses must all happen.
	Coherent  // Likewise, but only the value may change at any time.
	Opaque    // A type that is or holds a handle or logical pointer, and so stays out of phis.
	Narrow    // A type that holds 8- or 16-bit numbers which the module may only load, store and convert.
	Debug     // A DebugInfo import, or an instruction of one. Its uses keep no code alive.
	GLSL      // The GLSL.std.450 import, or an instruction of it.
	NonSemantic
	Addresses     // A type that is or holds a physical pointer, which has no null.
	uniformBlock  // A Uniform variable that is not a BufferBlock.
	declaredAhead // A pointer type that has an OpTypeForwardPointer.
	removed
	replaced

	// Qualifiers are the flags that keep two otherwise equal values apart.
	Qualifiers = Relaxed | NoContraction | NonUniform
)

// Has tells whether any of flags is set.
func (inst *Inst) Has(flags Flags) bool { return inst.Flags&flags != 0 }

// Current returns what stands for inst now: inst, unless it was replaced.
func (inst *Inst) Current() *Inst {
	for inst.Flags&replaced != 0 {
		inst = inst.prev
	}
	return inst
}

// follow is Current for a replaced instruction, and shortens the way for the next call.
func (inst *Inst) follow() *Inst {
	last := inst.Current()
	for inst != last {
		inst.prev, inst = last, inst.prev
	}
	return last
}

// Next returns the following instruction of the block, or nil.
func (inst *Inst) Next() *Inst { return inst.next }

// Prev returns the preceding instruction of the block, or nil.
func (inst *Inst) Prev() *Inst { return inst.prev }

// Removed tells whether inst is no longer part of the module.
func (inst *Inst) Removed() bool {
	return inst.Has(removed) || inst.Block != nil && inst.Block.Fn == nil
}

// Remove takes inst out of the module. A global goes at the next Module.DropRemoved.
func (inst *Inst) Remove() {
	if inst.Block != nil {
		inst.Block.unlink(inst)
	}
	inst.Flags |= removed
}

// ReplaceWith removes inst, and makes all its uses see value.
func (inst *Inst) ReplaceWith(value *Inst) {
	inst.Remove()
	inst.Flags |= replaced
	inst.prev = value
}

// Substitute is ReplaceWith for an instruction in a block, except that one marked
// NonUniform becomes a copy of value, since the mark must reach its users.
func (m *Module) Substitute(inst, value *Inst) {
	if inst.Has(NonUniform) && !value.Has(NonUniform) && !value.IsConstant() && value.Op != spirv.OpUndef {
		if inst.Op == spirv.OpPhi {
			inst.Block.FirstAfterPhis().InsertBefore(inst)
		}
		m.Become(inst, spirv.OpCopyObject, value)
		return
	}
	inst.ReplaceWith(value)
}

// New returns an instruction that is not yet anywhere.
func (m *Module) New(op spirv.Op, typ *Inst, args ...*Inst) *Inst {
	inst := m.blank()
	inst.Op, inst.Type = op, typ
	m.SetArgs(inst, args...)
	return inst
}

func (m *Module) blank() *Inst {
	inst := m.insts.one()
	*inst = Inst{}
	m.lastID++
	inst.ID = m.lastID
	return inst
}

// Emit inserts a new instruction before at, and gives it the same source location.
func (m *Module) Emit(at *Inst, op spirv.Op, typ *Inst, args ...*Inst) *Inst {
	inst := m.New(op, typ, args...)
	inst.Loc = at.Loc
	at.InsertBefore(inst)
	return inst
}

// Extract inserts an OpCompositeExtract before at.
func (m *Module) Extract(at, composite *Inst, path ...uint32) *Inst {
	inst := m.Emit(at, spirv.OpCompositeExtract, composite.Type.MemberAt(path), composite)
	m.SetLits(inst, path...)
	return inst
}

// Copy returns a copy of inst that is not yet anywhere.
func (m *Module) Copy(inst *Inst) *Inst {
	c := m.shell(inst)
	copy(c.storedArgs(), inst.Args())
	return c
}

// shell is Copy that leaves the id operands to be filled in.
func (m *Module) shell(inst *Inst) *Inst {
	c, args := m.blank(), m.args.Make(inst.NumArgs())
	c.Op, c.Flags, c.Layout, c.numLits = inst.Op, inst.Flags&^replaced, inst.Layout, inst.numLits
	c.Type, c.lits, c.Notes, c.Loc = inst.Type, inst.lits, inst.Notes, inst.Loc
	c.shareArgs(args)
	return c
}

// Become turns inst into another instruction with the same result and no literals, and returns it.
func (m *Module) Become(inst *Inst, op spirv.Op, args ...*Inst) *Inst {
	inst.Op, inst.numLits, inst.Layout = op, 0, 0
	inst.Flags &^= GLSL
	if inst.Block != nil {
		inst.Block.holds |= kindsOf(inst)
	}
	m.SetArgs(inst, args...)
	return inst
}

// SetArgs replaces the id operands of inst.
func (m *Module) SetArgs(inst *Inst, args ...*Inst) { inst.shareArgs(m.args.Copy(args)) }

// SetLits replaces the literal operands of inst.
func (m *Module) SetLits(inst *Inst, words ...uint32) { inst.ShareLits(m.words.Copy(words)) }

// InsertBefore puts other directly before inst, and takes it from where it was.
func (inst *Inst) InsertBefore(other *Inst) {
	if other == inst {
		return
	}
	if other.Block != nil {
		other.Block.unlink(other)
	}
	inst.Block.link(other, inst.prev, inst)
}

// IsGLSL tells whether inst is the given instruction of GLSL.std.450.
func (inst *Inst) IsGLSL(number uint32) bool {
	return inst.Has(GLSL) && inst.Op == spirv.OpExtInst && inst.Lits()[0] == number
}

// Callee returns the function that an OpFunctionCall calls.
func (inst *Inst) Callee() *Function { return inst.Arg(0).Block.Fn }

// Effect says what the optimizer may do with inst.
func (m *Module) Effect(inst *Inst) spirv.Effect {
	switch inst.Op {
	case spirv.OpLoad:
		if m.AccessFlags(inst)&Volatile != 0 {
			return spirv.Acts
		}
		return spirv.Observes
	case spirv.OpImageRead, spirv.OpImageSparseRead, spirv.OpImageFetch, spirv.OpImageSparseFetch:
		const texelModel = spirv.ImageOperandsVolatileTexel | spirv.ImageOperandsMakeTexelVisible
		// Which image is read may be unknown, so any that is Volatile or Coherent counts.
		isStorage := inst.Op == spirv.OpImageRead || inst.Op == spirv.OpImageSparseRead
		if len(inst.Lits()) > 0 && inst.Lits()[0]&texelModel != 0 || isStorage && m.memoryFlags != 0 {
			return spirv.Acts
		}
	case spirv.OpExtInst:
		return extInstEffect(inst)
	}
	return inst.Op.Effect()
}

func extInstEffect(inst *Inst) spirv.Effect {
	switch number := inst.Lits()[0]; {
	case inst.Has(Debug):
		return spirv.Observes
	case !inst.Has(GLSL), number == spirv.GLSLModf, number == spirv.GLSLFrexp:
		return spirv.Acts
	case spirv.GLSLInterpolateAtCentroid <= number && number <= spirv.GLSLInterpolateAtOffset:
		return spirv.Observes
	}
	return spirv.Pure
}

// Uses tells whether value is an operand of inst.
func (inst *Inst) Uses(value *Inst) bool { return slices.Contains(inst.Args(), value) }
