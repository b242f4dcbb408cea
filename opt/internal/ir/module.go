// Package ir is the optimizer's form of a module: a graph of instructions that
// point at their operands, in blocks that point at each other.
//
// There are no use lists. A value is replaced by forwarding it, and each use
// finds the replacement when it next looks. Names and decorations hang on
// their target, and source locations on the instruction that they describe,
// so neither needs care when code is copied, moved or deleted.
package ir

import (
	"iter"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Module is a SPIR-V module. Decode reuses its memory, so a worker keeps one for many files.
type Module struct {
	contents
	workspace
}

type contents struct {
	Version, Generator      uint32
	BigEndian               bool
	Capabilities            []uint32
	Extensions              []string
	Imports                 []*Inst
	Addressing, MemoryModel uint32
	Settings                []*Inst // What follows OpMemoryModel.
	Entries                 []*EntryPoint
	Modes                   []*Inst // The first operand of each is an entry point's OpFunction.
	Sources                 []*Inst // OpString, OpSource and their kin.
	Processes               []*Inst // OpModuleProcessed.
	// Globals are the types, constants, variables and non-semantic instructions before the
	// functions. They need not be in order: Encode writes what a global uses before it.
	Globals   []*Inst
	Functions []*Function
	Epilogue  []*Inst // Non-semantic instructions that follow a function.
	Raw       bool    // It may be an HLSL compiler's output before legalization, so Verify is lenient.

	lastID       uint32
	lastMarks    Marks
	memoryFlags  Flags // Volatile and Coherent, if anything is decorated so.
	invariant    bool
	notesNameIDs bool
	indexed      bool // Whether the workspace's table of globals is up to date.
}

// workspace is memory that outlives one module.
type workspace struct {
	insts     Slab[Inst]
	blocks    Slab[Block]
	functions Slab[Function]
	args      Slab[*Inst]
	edges     Slab[*Block]
	words     Slab[uint32]
	notes     Slab[Note]
	locs      Slab[Loc]

	interned  ValueTable
	probe     Inst // What intern looks for.
	probeArgs []*Inst
	probeLits []uint32
	stamp     uint32 // Marks blocks as visited.
	path      []searchStep
	pending   []*Block
	unpruned  []*Block
	keptNotes []Note
	decoder   decoder
	encoder   encoder
}

// EntryPoint is an OpEntryPoint.
type EntryPoint struct {
	Model     uint32
	Def       *Inst // The OpFunction.
	Name      string
	Interface []*Inst
}

// Function returns the function that the entry point starts.
func (e *EntryPoint) Function() *Function { return e.Def.Block.Fn }

func (m *Module) reset() {
	m.contents = contents{
		Capabilities: m.Capabilities[:0], Imports: m.Imports[:0], Entries: m.Entries[:0], Modes: m.Modes[:0],
		Sources: m.Sources[:0], Globals: m.Globals[:0], Functions: m.Functions[:0],
	}
	m.insts.Reset()
	m.blocks.Reset()
	m.functions.Reset()
	m.args.Reset()
	m.edges.Reset()
	m.words.Reset()
	m.notes.Reset()
	m.locs.Reset()
	m.stamp = 0
}

// Allocated returns how many instructions have been made since Decode, removed ones too.
func (m *Module) Allocated() int { return int(m.lastID) }

// Size returns the number of instructions, without names, decorations and source locations.
func (m *Module) Size() int {
	size := len(m.Imports) + len(m.Sources) + len(m.Processes) + len(m.Globals) + len(m.Epilogue)
	for _, f := range m.Functions {
		size += f.Size()
	}
	return size
}

// HasCapability tells whether the module declares the capability itself.
func (m *Module) HasCapability(capability uint32) bool {
	return slices.Contains(m.Capabilities, capability)
}

// HasMode tells whether any entry point has one of the execution modes.
func (m *Module) HasMode(modes ...uint32) bool {
	return slices.ContainsFunc(m.Modes, func(mode *Inst) bool { return slices.Contains(modes, mode.Lits()[0]) })
}

// IsEntry tells whether f is the function of an entry point.
func (m *Module) IsEntry(f *Function) bool {
	return slices.ContainsFunc(m.Entries, func(e *EntryPoint) bool { return e.Def == f.Def })
}

// All yields the globals, and the instructions of each function with its definition and parameters.
func (m *Module) All() iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for _, list := range [][]*Inst{m.Globals, m.Epilogue} {
			for _, g := range list {
				if !yield(g) {
					return
				}
			}
		}
		for _, f := range m.Functions {
			for _, inst := range append([]*Inst{f.Def}, f.Params...) {
				if !yield(inst) {
					return
				}
			}
			f.Analyze()
			for inst := range f.All() {
				if !yield(inst) {
					return
				}
			}
		}
	}
}

// AddGlobal adds inst, which is not yet anywhere, to the globals and returns it.
func (m *Module) AddGlobal(inst *Inst) *Inst {
	m.Globals = appendDoubling(m.Globals, inst)
	return inst
}

// Remove takes f out of the module at the next DropRemoved.
func (f *Function) Remove() {
	f.Def.Flags |= removed
	for _, b := range f.Blocks {
		b.Fn = nil
	}
	f.Blocks, f.analyzed = nil, false
}

// DropRemoved takes removed functions and globals out of the module's lists. A pass that
// removes any, or changes a type or constant in place, calls it before it makes another.
func (m *Module) DropRemoved() {
	m.DropRemovedCode()
	m.indexed = false
}

// DropRemovedCode is DropRemoved for a pass that has left all types and constants as they were.
func (m *Module) DropRemovedCode() {
	for _, list := range []*[]*Inst{&m.Imports, &m.Sources, &m.Processes, &m.Modes, &m.Globals, &m.Epilogue} {
		*list = withoutRemoved(*list)
	}
	for _, e := range m.Entries {
		e.Interface = withoutRemoved(e.Interface)
	}
	m.Functions = slices.DeleteFunc(m.Functions, func(f *Function) bool { return f.Def.Removed() })
}

func withoutRemoved(list []*Inst) []*Inst {
	kept := list[:0]
	for _, inst := range list {
		if !inst.Removed() {
			kept = append(kept, inst)
		}
	}
	return kept
}

// intern returns the undecorated global with this form, and makes it if there is none.
func (m *Module) intern(op spirv.Op, typ *Inst, args []*Inst, lits ...uint32) *Inst {
	m.indexGlobals()
	probe := &m.probe
	probe.Op, probe.Type = op, typ
	m.probeArgs, m.probeLits = append(m.probeArgs[:0], args...), append(m.probeLits[:0], lits...)
	probe.shareArgs(m.probeArgs)
	probe.ShareLits(m.probeLits)
	slot := m.interned.Slot(probe, 0)
	if *slot == nil {
		*slot = m.AddGlobal(m.New(op, typ, args...))
		m.SetLits(*slot, lits...)
		if typ == nil {
			m.deriveTraits(*slot)
		}
	}
	return *slot
}

func (m *Module) indexGlobals() {
	if m.indexed {
		return
	}
	m.indexed = true
	m.interned.Reset(len(m.Globals))
	for _, g := range m.Globals {
		if !g.Removed() && isInterned(g) {
			if slot := m.interned.Slot(g, 0); *slot == nil {
				*slot = g
			}
		}
	}
}

func isInterned(g *Inst) bool {
	switch g.Op {
	case spirv.OpTypeVoid, spirv.OpTypeBool, spirv.OpTypeInt, spirv.OpTypeFloat, spirv.OpTypeVector, spirv.OpTypeMatrix, spirv.OpTypeFunction:
		return true // A second one would be invalid.
	case spirv.OpTypePointer, spirv.OpUndef:
		return !g.Has(Decorated)
	}
	return g.IsConstant() && !g.Has(Decorated)
}

// UnifyConstants replaces each constant by the first with the same type and bits.
func (m *Module) UnifyConstants() {
	m.interned.Reset(len(m.Globals))
	m.indexed = true
	changed := false
	for _, g := range m.Globals {
		if !isInterned(g) {
			continue
		}
		if slot := m.interned.Slot(g, 0); *slot == nil {
			*slot = g
		} else if g.Type != nil && g.Notes == nil {
			g.ReplaceWith(*slot)
			changed = true
		}
	}
	if changed {
		m.DropRemovedCode() // The table has none of them.
		m.MergeEqualTypes()
	}
}

// MergeEqualTypes is for when constants have been replaced. That can make two types
// equal which have constants as operands, and only aggregates and pointers may be declared twice.
func (m *Module) MergeEqualTypes() {
	mayRepeat := func(g *Inst) bool {
		return g.Type != nil || g.IsAggregate() || g.IsPointer() || g.Op == spirv.OpTypeRuntimeArray || g.Op == spirv.OpTypeNodePayloadArrayAMDX
	}
	if !slices.ContainsFunc(m.Globals, func(g *Inst) bool {
		return !mayRepeat(g) && slices.ContainsFunc(g.storedArgs(), func(arg *Inst) bool { return arg.Type != nil })
	}) {
		return
	}
	m.interned.Reset(len(m.Globals))
	for _, g := range m.Globals {
		if mayRepeat(g) || g.Op == spirv.OpTypeForwardPointer {
			continue
		}
		if slot := m.interned.Slot(g, 0); *slot == nil {
			*slot = g
		} else {
			g.ReplaceWith(*slot)
		}
	}
	m.DropRemoved()
	for inst := range m.All() {
		if inst.Type != nil {
			inst.Type = inst.Type.Current()
		}
	}
}
