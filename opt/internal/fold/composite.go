package fold

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// maxLookBack bounds how many instructions a rule walks through, to keep folding linear.
const maxLookBack = 128

// extractKnown takes a member from as early as it can be had: out of a constant, or from
// behind the inserts, constructs, shuffles and extracts that made the composite.
func extractKnown(f *Folder, inst *ir.Inst) *ir.Inst {
	var buffer [8]uint32
	value, path := inst.Arg(0), inst.Lits()
	for range maxLookBack {
		if len(path) == 0 {
			break
		}
		next, rest := f.stepBack(inst, value, path, buffer[:0])
		if next == nil {
			break
		}
		value, path = next, rest
	}
	switch {
	case len(path) == 0:
		return value
	case value == inst.Arg(0):
		return nil
	}
	f.m.SetLits(f.m.Become(inst, spirv.OpCompositeExtract, value), path...)
	return inst
}

// stepBack returns another composite and path for the member of value at path, or nil.
// The new path may use the memory of scratch, where the old one may lie as well.
func (f *Folder) stepBack(extract, value *ir.Inst, path, scratch []uint32) (*ir.Inst, []uint32) {
	if value.Block == nil {
		return f.m.Element(value, path[0]), path[1:]
	}
	if value.Has(ir.Decorated) || value.Type.Members() == 0 {
		return nil, nil
	}
	switch value.Op {
	case spirv.OpCompositeInsert:
		n := min(len(path), len(value.Lits()))
		if !slices.Equal(path[:n], value.Lits()[:n]) {
			return value.Arg(1), path
		}
		if n == len(value.Lits()) {
			return value.Arg(0), path[n:]
		}
	case spirv.OpCompositeExtract:
		return value.Arg(0), slices.Insert(append(scratch, path...), 0, value.Lits()...)
	case spirv.OpCopyLogical:
		if value.Arg(0).Type.MemberAt(path) == extract.Type {
			return value.Arg(0), path
		}
	case spirv.OpCompositeConstruct, spirv.OpVectorShuffle:
		if !value.Type.IsVector() {
			return value.Arg(int(path[0])), path[1:]
		}
		switch source, index := builtFrom(value, int(path[0])); {
		case source == nil:
			return f.m.Undef(extract.Type), nil
		case source.Type == extract.Type:
			return source, nil
		case source != value:
			return source, append(scratch, uint32(index))
		}
	}
	return nil, nil
}

// constantLaneIndex turns a dynamic extract or insert with a constant index into a plain one.
func constantLaneIndex(f *Folder, inst *ir.Inst) *ir.Inst {
	vector := inst.Arg(0)
	index, ok := inst.Arg(inst.NumArgs() - 1).IndexBelow(vector.Type.Members())
	if !ok {
		return nil
	}
	if inst.Op == spirv.OpVectorExtractDynamic {
		f.m.Become(inst, spirv.OpCompositeExtract, vector)
	} else {
		f.m.Become(inst, spirv.OpCompositeInsert, inst.Arg(1), vector)
	}
	f.m.SetLits(inst, index)
	return inst
}

// constructKnown recognizes a struct, array or matrix that is constant, or that is put together
// from all the members of another, in order.
func constructKnown(f *Folder, inst *ir.Inst) *ir.Inst {
	parts := inst.Args()
	if inst.Type.IsVector() || inst.Type.Members() == 0 {
		return nil
	}
	if !slices.ContainsFunc(parts, func(part *ir.Inst) bool {
		return !part.IsConstant() && (part.Op != spirv.OpUndef || part.Type.Has(ir.Opaque))
	}) {
		return f.m.Composite(inst.Type, parts)
	}
	var source *ir.Inst
	var path []uint32
	for i, part := range parts {
		if is(part, spirv.OpCopyLogical) {
			part = part.Arg(0)
		}
		last := len(part.Lits()) - 1
		if !is(part, spirv.OpCompositeExtract) || last < 0 || part.Lits()[last] != uint32(i) {
			return nil
		}
		if i == 0 {
			source, path = part.Arg(0), part.Lits()[:last]
		} else if part.Arg(0) != source || !slices.Equal(part.Lits()[:last], path) {
			return nil
		}
	}
	whole := source.Type.MemberAt(path)
	if whole != inst.Type && (f.Plain || f.m.Version < spirv.Version14 || !matchLogically(whole, inst.Type, 0)) {
		return nil
	}
	if len(path) > 0 {
		source = f.m.Extract(inst, source, path...)
	}
	if whole == inst.Type {
		return source
	}
	return f.m.Become(inst, spirv.OpCopyLogical, source)
}

// matchLogically tells whether OpCopyLogical may turn a value of one type into the other.
func matchLogically(a, b *ir.Inst, depth int) bool {
	const maxDepth = 3 // Types can share members, so comparing deep ones could take exponential time.
	switch {
	case a == b:
		return true
	case a.Op != b.Op || !a.IsAggregate() || a.NumArgs() != b.NumArgs() || depth > maxDepth:
		return false
	}
	for i, operand := range a.Args() {
		if !matchLogically(operand, b.Arg(i), depth+1) { // An array's length must be the same id.
			return false
		}
	}
	return true
}

// constructTranspose recognizes a matrix whose rows are whole vectors, gathered lane by lane.
func constructTranspose(f *Folder, inst *ir.Inst) *ir.Inst {
	const maxRows = 4
	if f.Plain || inst.Type.Op != spirv.OpTypeMatrix || inst.Type.Arg(0).Lanes() > maxRows {
		return nil
	}
	var buffer [maxRows]member
	rows := buffer[:inst.Type.Arg(0).Lanes()]
	for c, column := range inst.Args() {
		for r := range rows {
			row, lane := vectorOf(f.resolveLane(column, r, maxLaneDepth))
			if c == 0 {
				rows[r] = row
			}
			if lane != c || row.of == nil || row.of != rows[r].of || !slices.Equal(row.path, rows[r].path) {
				return nil
			}
		}
	}
	rowType := f.m.VectorType(inst.Type.Arg(0).Scalar(), inst.NumArgs())
	if slices.ContainsFunc(rows, func(row member) bool { return row.of.Type.MemberAt(row.path) != rowType }) {
		return nil
	}
	var vectors [maxRows]*ir.Inst
	for r, row := range rows {
		if vectors[r] = row.of; len(row.path) > 0 {
			vectors[r] = f.m.Extract(inst, row.of, row.path...)
		}
	}
	source := f.m.Emit(inst, spirv.OpCompositeConstruct, f.m.MatrixType(rowType, len(rows)), vectors[:len(rows)]...)
	return f.m.Become(inst, spirv.OpTranspose, source)
}

// member is a part of a value.
type member struct {
	of   *ir.Inst
	path []uint32
}

// vectorOf returns the vector that a lane is taken from, which may lie inside a larger value, and its index there.
func vectorOf(l lane) (vector member, index int) {
	if l.vector == nil && is(l.scalar, spirv.OpCompositeExtract) && len(l.scalar.Lits()) > 0 {
		last := len(l.scalar.Lits()) - 1
		return member{l.scalar.Arg(0), l.scalar.Lits()[:last]}, int(l.scalar.Lits()[last])
	}
	return member{of: l.vector}, l.index
}

// insertKnown simplifies an insert that changes nothing, that hides an earlier one,
// or that goes into a small composite whose members are all at hand.
func insertKnown(f *Folder, inst *ir.Inst) *ir.Inst {
	const maxMembers = 4
	part, base, path := inst.Arg(0), inst.Arg(1), inst.Lits()
	switch n := inst.Type.Members(); {
	case len(path) == 0:
		return part
	case n == 0:
	case part.Op == spirv.OpUndef && base.Op == spirv.OpUndef, is(part, spirv.OpCompositeExtract) && part.Arg(0) == base && slices.Equal(part.Lits(), path):
		return base
	case is(base, spirv.OpCompositeInsert) && len(base.Lits()) >= len(path) && slices.Equal(base.Lits()[:len(path)], path):
		inst.Args()[1] = base.Arg(1)
		return inst
	case n <= maxMembers && !inst.Type.IsVector() && !inst.Type.Has(ir.Opaque):
		var members [maxMembers]*ir.Inst
		for i := range n {
			if is(base, spirv.OpCompositeConstruct) {
				members[i] = base.Arg(i)
			} else if members[i] = f.m.Element(base, uint32(i)); members[i] == nil {
				return nil
			}
		}
		if len(path) > 1 {
			part = f.m.Emit(inst, spirv.OpCompositeInsert, members[path[0]].Type, part, members[path[0]])
			part.Flags = inst.Flags & ir.Relaxed
			part.ShareLits(path[1:])
		}
		members[path[0]] = part
		return f.m.Become(inst, spirv.OpCompositeConstruct, members[:n]...)
	}
	return nil
}
