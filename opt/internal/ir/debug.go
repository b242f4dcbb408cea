package ir

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Loc is where in the source an instruction comes from. Instructions share one, so it never changes.
// The instructions that it holds are in no block; Encode writes them where the location changes.
type Loc struct {
	Line  *Inst // An OpLine or DebugLine, or nil.
	Scope *Inst // A DebugScope, or nil.
}

// NewLoc returns a location, or nil for one that says nothing.
func (m *Module) NewLoc(line, scope *Inst) *Loc {
	if line == nil && scope == nil {
		return nil
	}
	return m.locs.New(Loc{line, scope})
}

// IsDebug tells whether inst is the given instruction of either DebugInfo set.
// They agree on the numbers. Operand 0 is the set, as in every extended instruction.
func (inst *Inst) IsDebug(number uint32) bool {
	return inst.Has(Debug) && inst.Op != spirv.OpExtInstImport && inst.Lits()[0] == number
}

// NewDebug returns a debug instruction of the same set as like, not yet anywhere.
func (m *Module) NewDebug(like *Inst, number uint32, operands ...*Inst) *Inst {
	inst := m.New(spirv.OpExtInst, like.Type)
	inst.Flags, inst.Layout = like.Flags&(Debug|NonSemantic), 0b10
	inst.shareArgs(m.args.Make(1 + len(operands)))
	inst.storedArgs()[0] = like.Arg(0)
	copy(inst.storedArgs()[1:], operands)
	m.SetLits(inst, number)
	return inst
}

// DebugGlobal returns the global debug instruction with these operands in the same set
// as like, and makes it if this has not. numbers come first, as literals or as
// constants, whichever the set takes.
func (m *Module) DebugGlobal(like *Inst, number uint32, numbers []uint32, operands ...*Inst) *Inst {
	inst := m.NewDebug(like, number, operands...)
	if like.Has(NonSemantic) {
		for i, n := range numbers {
			inst.shareArgs(slices.Insert(inst.storedArgs(), 1+i, m.Uint(n)))
		}
	} else {
		inst.ShareLits(append(inst.Lits(), numbers...))
		inst.Layout = uint16(LowBits(uint(len(inst.Lits())))) << 1
	}
	m.indexGlobals()
	slot := m.interned.Slot(inst, 0)
	if *slot == nil {
		*slot = m.AddGlobal(inst)
	}
	return *slot
}

// DebugNumber returns a number operand of a debug instruction: literal lit after the
// instruction's own number in OpenCL.DebugInfo.100, constant arg in the non-semantic set.
func (inst *Inst) DebugNumber(lit, arg int) uint32 {
	if !inst.Has(NonSemantic) {
		return inst.Lits()[1+lit]
	}
	bits, _ := inst.Arg(arg).Bits()
	return uint32(bits)
}

// SourceLine returns the line number of a location, or 0.
func (loc *Loc) SourceLine() uint32 {
	switch {
	case loc == nil || loc.Line == nil:
		return 0
	case loc.Line.Op == spirv.OpLine:
		return loc.Line.Lits()[0]
	}
	return loc.Line.DebugNumber(0, 2)
}

// sameForm tells whether two lines or scopes, either of which may be nil, say the same.
func sameForm(a, b *Inst) bool { return a == b || a != nil && b != nil && sameValue(a, b) }
