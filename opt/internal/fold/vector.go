package fold

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

const maxLaneDepth = 8

// lane says where one lane of a vector can be had.
type lane struct {
	scalar *ir.Inst // A scalar with its value, if there is one.
	vector *ir.Inst // A vector that holds it at index, if there is one. Never a constant.
	index  int
}

// isConstant tells whether the lane is a constant, or is unset and so will be zero.
func (l lane) isConstant() bool {
	return l.scalar != nil && (l.scalar.IsConstant() || l.scalar.Op == spirv.OpUndef)
}

// builtFrom returns the scalar, or the vector and index, that a construct, insert or shuffle takes
// lane i from: nil if the lane is undefined, and value itself if it is none of these.
func builtFrom(value *ir.Inst, i int) (source *ir.Inst, index int) {
	switch {
	case value.Has(ir.Decorated):
	case value.Op == spirv.OpCompositeInsert && len(value.Lits()) == 1:
		if int(value.Lits()[0]) == i {
			return value.Arg(0), 0
		}
		return value.Arg(1), i
	case value.Op == spirv.OpVectorShuffle && value.Lits()[i] == spirv.UndefinedLane:
		return nil, 0
	case value.Op == spirv.OpVectorShuffle, value.Op == spirv.OpCompositeConstruct:
		if index = i; value.Op == spirv.OpVectorShuffle {
			index = int(value.Lits()[i])
		}
		for part := range value.Operands() {
			if part.Type.IsLongVector() {
				break
			}
			if index < part.Type.Lanes() {
				return part, index
			}
			index -= part.Type.Lanes()
		}
	}
	return value, i
}

// resolveLane follows lane i of vector back through at most depth instructions that only move lanes.
func (f *Folder) resolveLane(vector *ir.Inst, i, depth int) lane {
	l := lane{vector: vector, index: i}
	for {
		if l.vector.IsConstant() || l.vector.Op == spirv.OpUndef {
			return lane{scalar: f.m.Element(l.vector, uint32(l.index))}
		}
		source, index := builtFrom(l.vector, l.index)
		switch {
		case depth == 0 || source == l.vector:
			return l
		case source == nil:
			return lane{scalar: f.m.Undef(vector.Type.Scalar())}
		case source.Type.IsVector():
			l.vector, l.index = source, index
		case is(source, spirv.OpCompositeExtract) && source.Arg(0).Type.IsVector():
			l = lane{source, source.Arg(0), int(source.Lits()[0])}
		default:
			return lane{scalar: source}
		}
		depth--
	}
}

// rebuildVector finds where each lane of a construct, insert or shuffle comes from, and
// makes the vector in one instruction from the earliest sources that allow it.
// What stood between may then be dead.
func rebuildVector(f *Folder, inst *ir.Inst) *ir.Inst {
	if !inst.Type.IsVector() || !inst.Type.Scalar().IsScalar() || onlyNarrows(inst) {
		return nil
	}
	var buffer [ir.MaxLanes]lane
	lanes := buffer[:inst.Type.Lanes()]
	for _, depth := range [...]int{maxLaneDepth, 2, 1} {
		for i := range lanes {
			if lanes[i] = f.resolveLane(inst, i, depth); lanes[i].vector == inst {
				return nil
			}
		}
		var p plan
		if !f.planConstant(&p, inst.Type, lanes) && !f.planShuffle(&p, inst.Type, lanes) && !planConstruct(&p, lanes) {
			continue
		}
		args, lits := p.args[:p.numArgs], p.lits[:p.numLits]
		switch {
		case p.op == spirv.OpCopyObject:
			return args[0]
		case p.op == inst.Op && slices.Equal(args, inst.Args()) && slices.Equal(lits, inst.Lits()):
			return nil
		}
		f.m.SetLits(f.m.Become(inst, p.op, args...), lits...)
		return inst
	}
	return nil
}

// onlyNarrows tells whether inst picks a few lanes of a computed vector, as most shuffles do. That cannot be said more simply.
func onlyNarrows(inst *ir.Inst) bool {
	if inst.Op != spirv.OpVectorShuffle {
		return false
	}
	v, lanes := inst.Arg(0), inst.Lits()
	return v == inst.Arg(1) && v.Block != nil && signsByOp[min(v.Op, spirv.OpCopyLogical)] != composite &&
		len(lanes) < v.Type.Lanes() && slices.Max(lanes) < uint32(v.Type.Lanes())
}

// plan is an instruction that would make a vector. OpCopyObject stands for a value that exists.
type plan struct {
	op               spirv.Op
	numArgs, numLits int
	args             [ir.MaxLanes]*ir.Inst
	lits             [ir.MaxLanes]uint32
}

func (p *plan) set(op spirv.Op, args ...*ir.Inst) bool {
	p.op, p.numArgs = op, copy(p.args[:], args)
	return true
}

func (f *Folder) planConstant(p *plan, typ *ir.Inst, lanes []lane) bool {
	for i, l := range lanes {
		if p.args[i] = l.scalar; !l.isConstant() {
			return false
		}
	}
	return p.set(spirv.OpCopyObject, f.m.Composite(typ, p.args[:len(lanes)]))
}

// inPlace returns the vector of the given type that has every lane, but for the
// one to skip, where it is wanted; or nil.
func inPlace(typ *ir.Inst, lanes []lane, skip int) (base *ir.Inst) {
	for i, l := range lanes {
		if i == skip {
			continue
		}
		if l.vector == nil || l.index != i || l.vector.Type != typ || base != nil && l.vector != base {
			return nil
		}
		base = l.vector
	}
	return base
}

// planShuffle covers a copy, an insert of one scalar, and a shuffle of two vectors, of which one may be made of the constant lanes.
func (f *Folder) planShuffle(p *plan, typ *ir.Inst, lanes []lane) bool {
	if base := inPlace(typ, lanes, -1); base != nil {
		return p.set(spirv.OpCopyObject, base)
	}
	var sources [2]*ir.Inst
	var buffer [ir.MaxLanes]*ir.Inst
	constants := buffer[:0]
	for i, l := range lanes {
		switch {
		case l.vector == nil:
			if base := inPlace(typ, lanes, i); base != nil {
				p.lits[0], p.numLits = uint32(i), 1
				return p.set(spirv.OpCompositeInsert, l.scalar, base)
			}
			if !l.isConstant() {
				return false
			}
			if !slices.Contains(constants, l.scalar) {
				constants = append(constants, l.scalar)
			}
		case sources[0] == nil || sources[0] == l.vector:
			sources[0] = l.vector
		case sources[1] == nil || sources[1] == l.vector:
			sources[1] = l.vector
		default:
			return false
		}
	}
	if wholeVectors(lanes) {
		return false // A construct says that in fewer words.
	}
	if len(constants) > 0 {
		if sources[1] != nil || len(constants) > 4 {
			return false
		}
		if len(constants) == 1 {
			constants = append(constants, constants[0])
		}
		sources[1] = f.m.Composite(f.m.VectorType(typ.Scalar(), len(constants)), constants)
	}
	for i, l := range lanes {
		switch second := sources[0].Type.Lanes(); l.vector {
		case nil:
			p.lits[i] = uint32(second + slices.Index(constants, l.scalar))
		case sources[0]:
			p.lits[i] = uint32(l.index)
		default:
			p.lits[i] = uint32(second + l.index)
		}
	}
	if p.numLits = len(lanes); sources[1] == nil {
		sources[1] = sources[0]
	}
	return p.set(spirv.OpVectorShuffle, sources[:]...)
}

// startsWhole returns the length of the vector that lanes starts with in full and in order, or 0.
func startsWhole(lanes []lane) int {
	v := lanes[0].vector
	if v == nil || v.Type.Lanes() > len(lanes) {
		return 0
	}
	for i, l := range lanes[:v.Type.Lanes()] {
		if l.vector != v || l.index != i {
			return 0
		}
	}
	return v.Type.Lanes()
}

// wholeVectors tells whether every lane that comes from a vector comes with all of that vector.
func wholeVectors(lanes []lane) bool {
	for len(lanes) > 0 {
		n := startsWhole(lanes)
		if n == 0 && !lanes[0].isConstant() {
			return false
		}
		lanes = lanes[max(n, 1):]
	}
	return true
}

func planConstruct(p *plan, lanes []lane) bool {
	for len(lanes) > 0 {
		part, n := lanes[0].scalar, startsWhole(lanes)
		switch {
		case n > 0:
			part = lanes[0].vector
		case part == nil:
			return false
		}
		p.args[p.numArgs] = part
		p.numArgs++
		lanes = lanes[max(n, 1):]
	}
	p.op = spirv.OpCompositeConstruct
	return true
}

// groupExtracts replaces neighbouring operands of a vector construct, that are extracted
// from one or two vectors for it alone, by one shuffle.
func groupExtracts(f *Folder, inst *ir.Inst) *ir.Inst {
	if !inst.Type.IsVector() {
		return nil
	}
	parts := inst.Args()
	for start := range parts {
		var sources [2]*ir.Inst
		end := start
		for ; end < len(parts) && end-start < 3; end++ {
			part := parts[end]
			if !is(part, spirv.OpCompositeExtract) || !part.Arg(0).Type.IsVector() || usesOf(part, inst) != 1 {
				break
			}
			if from := part.Arg(0); sources[0] == nil || sources[0] == from {
				sources[0] = from
			} else if sources[1] == nil || sources[1] == from {
				sources[1] = from
			} else {
				break
			}
		}
		if n := end - start; n >= 2 && n < len(parts) {
			group := f.m.Emit(inst, spirv.OpCompositeConstruct, f.m.VectorType(inst.Type.Scalar(), n), parts[start:end]...)
			group.Flags = inst.Flags & ir.Relaxed
			f.m.SetArgs(inst, slices.Replace(parts, start, end, group)...)
			return inst
		}
	}
	return nil
}
