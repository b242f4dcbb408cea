package layout

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Rule is a way to lay out a buffer.
type Rule struct {
	Name      string
	registers bool // Arrays, matrices and structs align to 16 bytes.
	openEnded bool // The next member may use the rest of an array's or matrix's last register.
	scalar    bool // A vector aligns only as its lanes do.
}

// Rules lists the rules by the names that spirv-opt has for them. Each has two, which pack alike.
var Rules = []Rule{
	{Name: "std140", registers: true},
	{Name: "std140EnhancedLayout", registers: true},
	{Name: "std430"},
	{Name: "std430EnhancedLayout"},
	{Name: "hlslCbuffer", registers: true, openEnded: true},
	{Name: "hlslCbufferPackOffset", registers: true, openEnded: true},
	{Name: "scalar", scalar: true},
	{Name: "scalarEnhancedLayout", scalar: true},
}

const (
	registerSize = 16
	addressSize  = 8
)

// member is a member of a struct, as the module lays it out.
type member struct {
	t                    *ir.Inst
	offset, matrixStride uint64
	rowMajor             bool
}

func membersOf(t *ir.Inst) []member {
	members := make([]member, t.Members())
	for i, memberType := range t.Args() {
		members[i].t = memberType
	}
	for n := range t.Notes.All() {
		if n.Op != spirv.OpMemberDecorate || int(n.Lits[0]) >= len(members) {
			continue
		}
		switch m := &members[n.Lits[0]]; n.Lits[1] {
		case spirv.DecorationOffset:
			m.offset = uint64(n.Lits[2])
		case spirv.DecorationMatrixStride:
			m.matrixStride = uint64(n.Lits[2])
		case spirv.DecorationRowMajor:
			m.rowMajor = true
		}
	}
	return members
}

// element returns the array m as one of its elements.
func (m member) element() member {
	m.t = m.t.Arg(0)
	return m
}

// vectors returns how many vectors a scalar, vector or matrix is stored as, the lanes of each, and the bytes of a lane.
func (m member) vectors() (count, lanes, laneSize uint64) {
	switch t := m.t; {
	case t.IsPointer():
		return 1, 1, addressSize
	case t.Op != spirv.OpTypeMatrix:
		return 1, uint64(t.Lanes()), uint64(max(t.Width()/8, 1))
	case m.rowMajor:
		return uint64(t.Arg(0).Lanes()), uint64(t.Members()), uint64(t.Arg(0).Width() / 8)
	default:
		return uint64(t.Members()), uint64(t.Arg(0).Lanes()), uint64(t.Arg(0).Width() / 8)
	}
}

// lengthOf returns the length of an array: for a specialization constant its default, and 1 where none is given.
func lengthOf(array *ir.Inst) uint64 {
	if array.Op == spirv.OpTypeArray && array.Arg(1).Op == spirv.OpSpecConstant {
		return uint64(max(array.Arg(1).Lits()[0], 1))
	}
	return uint64(max(array.Members(), 1))
}

type extent struct{ size, alignment uint64 }

func roundUp(n, multiple uint64) uint64 { return (n + multiple - 1) / multiple * multiple }

// sizer measures types. It remembers structs, which may share their members many times over.
type sizer struct {
	rule    Rule
	structs map[*ir.Inst]extent
	spans   map[*ir.Inst]uint64
}

// place returns the offsets that the rule gives to members, and the extent of their struct.
func (s sizer) place(members []member) (offsets []uint64, whole extent) {
	whole.alignment = s.alignAggregate(1)
	for _, m := range members {
		e := s.extentOf(m)
		offset := roundUp(whole.size, e.alignment)
		offsets, whole = append(offsets, offset), extent{offset + e.size - s.openEnd(m, e), max(whole.alignment, e.alignment)}
	}
	whole.size = roundUp(whole.size, whole.alignment)
	return offsets, whole
}

func (s sizer) alignAggregate(alignment uint64) uint64 {
	if s.rule.registers {
		return max(alignment, registerSize)
	}
	return alignment
}

// extentOf returns the room that the rule gives to a member, with any padding at its end.
func (s sizer) extentOf(m member) extent {
	switch m.t.Op {
	case spirv.OpTypeStruct:
		if _, known := s.structs[m.t]; !known {
			_, s.structs[m.t] = s.place(membersOf(m.t))
		}
		return s.structs[m.t]
	case spirv.OpTypeArray, spirv.OpTypeRuntimeArray:
		return s.repeated(s.extentOf(m.element()), lengthOf(m.t))
	}
	count, lanes, laneSize := m.vectors()
	vector := extent{lanes * laneSize, laneSize}
	if lanes > 1 && !s.rule.scalar {
		vector.alignment *= roundUp(lanes, 2)
	}
	if m.t.Op == spirv.OpTypeMatrix {
		return s.repeated(vector, count)
	}
	return vector
}

func (s sizer) repeated(e extent, count uint64) extent {
	alignment := s.alignAggregate(e.alignment)
	return extent{count * roundUp(e.size, alignment), alignment}
}

// openEnd returns the bytes at the end of a member that the next may use: the lanes that its last vector lacks of four.
func (s sizer) openEnd(m member, e extent) uint64 {
	inner := m
	if m.t.Op == spirv.OpTypeArray {
		inner = m.element()
	}
	if !s.rule.openEnded || inner.t.IsAggregate() || inner == m && m.t.Op != spirv.OpTypeMatrix {
		return 0
	}
	_, lanes, laneSize := inner.vectors()
	return min((4-min(lanes, 4))*laneSize, roundUp(lanes*laneSize, e.alignment)-lanes*laneSize)
}

// span returns how far a member reaches by the strides and offsets that the module gives it.
func (s sizer) span(m member) uint64 {
	switch m.t.Op {
	case spirv.OpTypeStruct:
		if _, known := s.spans[m.t]; !known {
			for _, inner := range membersOf(m.t) {
				s.spans[m.t] = max(s.spans[m.t], inner.offset+s.span(inner))
			}
		}
		return s.spans[m.t]
	case spirv.OpTypeArray, spirv.OpTypeRuntimeArray:
		var last uint64
		if stride, ok := m.t.Decoration(spirv.DecorationArrayStride); ok {
			last = (lengthOf(m.t) - 1) * uint64(stride[0])
		}
		return last + s.span(m.element())
	}
	count, lanes, laneSize := m.vectors()
	return (count-1)*m.matrixStride + lanes*laneSize
}
