package pass

import (
	"cmp"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// splitVariable replaces v, which split has chosen, by variables for its members.
func (s *splitter) splitVariable(v *ir.Inst) {
	if s.parts == nil || len(s.parts) > usualSplitLimits.copied {
		s.parts = map[uint32]*ir.Inst{}
	}
	clear(s.parts)
	s.whole, s.order = v, s.order[:0]
	for user := range s.users.of(v) {
		switch {
		case user.Op.IsAccessChain():
			s.splitChain(user)
		case user.Op == spirv.OpLoad && (!s.policy.alone() || s.users.first.Get(user) != nil):
			s.splitLoad(user)
		case user.Has(ir.Debug) && s.policy.alone(): // A debugger reads every part.
			for i := range v.Pointee().Members() {
				s.part(uint32(i))
			}
		}
	}
	// By now the parts that anything can read exist, and only those are written.
	slices.SortFunc(s.order, cmp.Compare)
	for user := range s.users.of(v) {
		if user.Op != spirv.OpStore && user.Op != spirv.OpLoad && !user.Has(ir.Debug) {
			continue
		}
		for _, i := range s.order {
			switch part := s.parts[i]; user.Op {
			case spirv.OpStore:
				s.access(user, spirv.OpStore, nil, part, s.member(user, user.Arg(1), i))
			case spirv.OpLoad: // Nothing uses it, but to remove it is the sweep's job.
				s.access(user, spirv.OpLoad, part.Pointee(), part)
			default:
				s.users.add(part, emitDebugPlace(s.M, user, part, s.M.Uint(i)))
			}
		}
		user.Remove()
	}
	for _, i := range s.order {
		v.InsertBefore(s.parts[i])
	}
	v.Remove()
}

// member returns member i of value, before at.
func (s *splitter) member(at, value *ir.Inst, i uint32) *ir.Inst {
	if value.Op == spirv.OpCompositeConstruct && !s.policy.alone() {
		return value.Arg(int(i))
	}
	extract := s.M.Extract(at, value, i)
	s.users.add(value, extract)
	return extract
}

// access emits a load or store of a part in place of one of the whole.
func (s *splitter) access(whole *ir.Inst, op spirv.Op, typ *ir.Inst, args ...*ir.Inst) *ir.Inst {
	inst := s.M.Emit(whole, op, typ, args...)
	if len(whole.Lits()) > 0 && whole.NumArgs() == len(args) {
		inst.ShareLits(whole.Lits())
	}
	for _, arg := range args {
		s.users.add(arg, inst)
	}
	return inst
}

func (s *splitter) splitChain(chain *ir.Inst) {
	i, _ := chain.Arg(1).IndexBelow(s.whole.Pointee().Members())
	part := s.part(i)
	if chain.NumArgs() == 2 && chain.Type == part.Type {
		s.replace(chain, part)
		return
	}
	args := chain.Args()[1:]
	args[0] = part
	s.M.SetArgs(chain, args...)
	s.users.add(part, chain)
}

// replace replaces old by with, which takes over its users.
func (s *splitter) replace(old, with *ir.Inst) {
	for user := range s.users.of(old) {
		s.users.add(with, user)
	}
	old.ReplaceWith(with)
}

func (s *splitter) splitLoad(load *ir.Inst) {
	loadPart := func(i uint32) *ir.Inst {
		part := s.part(i)
		inst := s.access(load, spirv.OpLoad, part.Pointee(), part)
		inst.Flags |= load.Flags&ir.NonUniform | part.Flags&ir.Relaxed
		return inst
	}
	if !s.isOnlyExtracted(load) {
		members := make([]*ir.Inst, load.Type.Members())
		for i := range members {
			members[i] = loadPart(uint32(i))
			s.users.add(members[i], load)
		}
		s.M.Become(load, spirv.OpCompositeConstruct, members...)
		return
	}
	for extract := range s.users.of(load) {
		member := loadPart(extract.Lits()[0])
		if member.Flags |= extract.Flags & ir.NonUniform; len(extract.Lits()) == 1 {
			s.replace(extract, member)
		} else {
			extract.SetArg(0, member)
			extract.ShareLits(extract.Lits()[1:])
			s.users.add(member, extract)
		}
	}
	load.Remove()
}

// part returns the variable for member i, and makes it the first time.
func (s *splitter) part(i uint32) *ir.Inst {
	if part := s.parts[i]; part != nil {
		return part
	}
	whole, typ := s.whole, s.whole.Pointee().Member(i)
	part := whole.Block.Fn.NewLocal(typ)
	part.Flags, part.Loc = part.Flags|whole.Flags&ir.Qualifiers, whole.Loc
	if whole.IsDecorated(spirv.DecorationRestrictPointer) && part.Notes != nil {
		s.M.EditNotes(part, func(n *ir.Note) bool {
			n.Lits = []uint32{spirv.DecorationRestrictPointer}
			return true
		})
	}
	for n := range whole.Notes.All() {
		if n.Is(spirv.DecorationInvariant) || n.Is(spirv.DecorationRestrict) {
			s.M.AddNote(part, *n)
		}
	}
	for n := range whole.Pointee().Notes.All() {
		if n.Op == spirv.OpMemberDecorate && n.Lits[0] == i && slices.Contains(inheritedDecorations, n.Lits[1]) {
			s.M.Decorate(part, n.Body()...)
		}
	}
	if whole.NumArgs() > 0 && whole.Arg(0).Op != spirv.OpUndef {
		s.initialize(part, whole.Arg(0), i)
	}
	s.parts[i], s.order = part, append(s.order, i)
	if typ.IsAggregate() {
		s.queue = append(s.queue, part)
	}
	return part
}

// inheritedDecorations are those of a member that the variable for it gets.
var inheritedDecorations = []uint32{spirv.DecorationRelaxedPrecision, spirv.DecorationAlignment, spirv.DecorationMaxByteOffset}

func (s *splitter) initialize(part, whole *ir.Inst, i uint32) {
	value := s.M.Element(whole, i)
	switch {
	case value != nil:
	case whole.Op == spirv.OpConstantNull:
		value = s.M.Null(part.Pointee())
	default:
		value = s.M.AddGlobal(s.M.New(spirv.OpSpecConstantOp, part.Pointee(), whole))
		value.Layout = 1
		s.M.SetLits(value, uint32(spirv.OpCompositeExtract), i)
	}
	if value.Op != spirv.OpUndef {
		s.M.SetArgs(part, value)
	}
}
