package reduce

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// edits are places of several kinds, each given by what to do there.
type edits []func()

func (list *edits) add(edit func()) { *list = append(*list, edit) }

func (list edits) apply(e *editor) {
	for _, edit := range chosen(e, list) {
		edit()
	}
}

// everything returns all instructions that may have notes or a source location.
func (e *editor) everything() []*ir.Inst {
	all := e.declarations()
	for _, f := range e.Functions {
		all = slices.AppendSeq(append(all, f.Params...), f.All())
	}
	return all
}

// addNotes lists the removal of each note of inst that mayGo accepts.
func (list *edits) addNotes(e *editor, inst *ir.Inst, mayGo func(*ir.Note) bool) {
	for n := range inst.Notes.All() {
		if mayGo(n) {
			list.add(func() {
				e.EditNotes(inst, func(other *ir.Note) bool { return other.Op != n.Op || !slices.Equal(other.Lits, n.Lits) })
			})
		}
	}
}

// dropDebugInfo removes names, sources, locations and the debug instructions in
// functions. That leaves the rest of the debug information to dropUnused.
func dropDebugInfo(e *editor) {
	var list edits
	for _, inst := range slices.Backward(slices.Concat(e.Sources, e.Processes)) { // OpSource goes before its continuations.
		if inst.Op != spirv.OpString {
			list.add(inst.Remove)
		}
	}
	for _, inst := range e.everything() {
		list.addNotes(e, inst, (*ir.Note).IsName)
		if inst.Loc != nil {
			list.add(func() { inst.Loc = nil })
		}
		if inst.Has(ir.Debug) && inst.Block != nil {
			list.add(func() { e.drop(inst) })
		}
	}
	for _, b := range e.blocks(func(b *ir.Block) bool { return b.Notes != nil }) {
		list.add(func() { b.Notes = nil })
	}
	list.apply(e)
}

// The decorations and execution modes that no rule of validity asks for.
var (
	optionalDecorations = []uint32{
		spirv.DecorationRelaxedPrecision, spirv.DecorationSpecId, spirv.DecorationInvariant, spirv.DecorationCoherent,
		spirv.DecorationNoPerspective, spirv.DecorationCentroid, spirv.DecorationSample,
		spirv.DecorationNonWritable, spirv.DecorationNonReadable, spirv.DecorationUniform, spirv.DecorationUniformId,
		spirv.DecorationNoSignedWrap, spirv.DecorationNoUnsignedWrap, spirv.DecorationFPFastMathMode,
		spirv.DecorationAlignment, spirv.DecorationMaxByteOffset,
		spirv.DecorationCounterBuffer, spirv.DecorationUserSemantic, spirv.DecorationUserTypeGOOGLE,
	}
	optionalModes = []uint32{
		spirv.ExecutionModeDepthGreater, spirv.ExecutionModeDepthLess, spirv.ExecutionModeDepthUnchanged,
		spirv.ExecutionModeEarlyFragmentTests, spirv.ExecutionModePointMode, spirv.ExecutionModeContractionOff,
		spirv.ExecutionModeDenormPreserve, spirv.ExecutionModeDenormFlushToZero, spirv.ExecutionModeSignedZeroInfNanPreserve,
		spirv.ExecutionModeRoundingModeRTE, spirv.ExecutionModeRoundingModeRTZ,
		spirv.ExecutionModeSubgroupUniformControlFlowKHR, spirv.ExecutionModeMaximallyReconvergesKHR,
	}
)

// dropDecorations removes the decorations, execution modes and initializers that a valid module can do without.
func dropDecorations(e *editor) {
	var list edits
	for _, mode := range e.Modes {
		if slices.Contains(optionalModes, mode.Lits()[0]) {
			list.add(mode.Remove)
		}
	}
	shared := e.sharedTypes()
	for _, inst := range e.everything() {
		list.addNotes(e, inst, func(n *ir.Note) bool {
			return !n.IsName() && slices.Contains(optionalDecorations, n.Body()[0])
		})
		if isComposite := inst.Type == nil && inst.Member(0) != nil; isComposite && inst.Has(ir.Decorated) && !inst.Has(ir.Opaque) && !shared[inst] {
			list.add(func() { e.EditNotes(inst, (*ir.Note).IsName) }) // A layout is valid only as a whole.
		}
		if inst.Has(ir.Qualifiers) {
			list.add(func() { inst.Flags &^= ir.Qualifiers })
		}
		if inst.Op == spirv.OpVariable && inst.NumArgs() > 0 && inst.Storage() != spirv.StorageClassUniformConstant {
			list.add(func() { e.SetArgs(inst) })
		}
	}
	list.apply(e)
}

// sharedTypes returns the types whose layout or role something outside the shader may see.
func (e *editor) sharedTypes() typeSet {
	shared := typeSet{}
	for _, g := range e.Globals {
		private := g.IsPointer() && (g.Storage() == spirv.StorageClassFunction || g.Storage() == spirv.StorageClassPrivate)
		if g.Op == spirv.OpTypeUntypedPointerKHR { // It may point at any type.
			shared.add(e.Globals...)
			break
		} else if g.IsPointer() && !private {
			shared.add(g)
		}
	}
	return shared
}

// typeSet holds types with all that they are made of.
type typeSet map[*ir.Inst]bool

func (s typeSet) add(types ...*ir.Inst) {
	for _, t := range types {
		if t != nil && !s[t] {
			s[t] = true
			s.add(t.Args()...)
		}
	}
}
