package pass

import (
	"cmp"
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// SplitUpTo returns the pass that replaces each local struct or array with at most limit
// members, or with 0 any number, by a variable for each member that is used, and so on down.
func SplitUpTo(limit int) *Pass {
	if limit == 0 {
		limit = math.MaxInt
	}
	return splitWithin(splitLimits{limit, limit})
}

// splitLimits are the most members that a variable may have and still be split.
type splitLimits struct{ copied, uncopied int }

// usualSplitLimits let a variable of any length be split if it is never copied whole: that adds no instructions.
var usualSplitLimits = splitLimits{copied: 100, uncopied: math.MaxInt}

func splitWithin(limits splitLimits) *Pass {
	return &Pass{Name: "split", Function: func(c *Context, f *ir.Function) { split(c, f, limits) }}
}

type splitter struct {
	*Context
	limits splitLimits
	queue  []*ir.Inst

	whole *ir.Inst // The variable that is being split.
	parts map[uint32]*ir.Inst
	order []uint32 // The keys of parts.
}

func split(c *Context, f *ir.Function, limits splitLimits) {
	s := &c.splitter
	s.Context, s.limits, s.queue = c, limits, s.queue[:0]
	for v := range f.Locals() {
		if v.Pointee().IsAggregate() {
			s.queue = append(s.queue, v)
		}
	}
	if len(s.queue) == 0 {
		return
	}
	c.exposeCopies(f)
	c.findAggregateUsers(f)
	for i := 0; i < len(s.queue); i++ { //nolint:intrange // The queue grows.
		if v := s.queue[i]; s.maySplit(v) && s.pays(v) && c.rewrite("split-variable") {
			s.splitVariable(v)
		}
	}
}

// exposeCopies spells out the copies of and through pointers to locals, so that other code need know only loads and stores.
func (c *Context) exposeCopies(f *ir.Function) {
	for inst := range f.All() {
		switch {
		case inst.Op == spirv.OpCopyObject && inst.Arg(0).Root().IsLocal() && c.rewrite("pointer-copy"):
			inst.ReplaceWith(inst.Arg(0))
		case inst.Op == spirv.OpCopyMemory && len(inst.Lits) == 0:
			to, from := inst.Arg(0), inst.Arg(1)
			if (to.Root().IsLocal() || from.Root().IsLocal()) && to.Pointee() == from.Pointee() && c.rewrite("memory-copy") {
				c.M.Become(inst, spirv.OpStore, to, c.M.Emit(inst, spirv.OpLoad, from.Pointee(), from))
			}
		}
	}
}

func pointsIntoFunction(value *ir.Inst) bool {
	return value.Type != nil && value.Type.Op == spirv.OpTypePointer && value.Type.Storage() == spirv.StorageClassFunction
}

// findAggregateUsers fills c.users for the pointers to locals, and for loaded aggregates.
func (c *Context) findAggregateUsers(f *ir.Function) {
	c.users.Reset()
	for inst := range f.All() {
		for _, arg := range inst.Args() {
			switch {
			case (arg.Op == spirv.OpLoad || arg.Op == spirv.OpCompositeExtract) && arg.Type.IsAggregate(),
				arg.IsLocal() && arg.Pointee().IsAggregate(),
				arg.Op.IsAccessChain() && pointsIntoFunction(arg):
				c.addUser(arg, inst)
			}
		}
	}
}

func (s *splitter) maySplit(v *ir.Inst) bool {
	members := v.Pointee().Members()
	if members == 0 || v.Pointee().Has(ir.Volatile) || !hasMovableDecorations(v) {
		return false
	}
	if v.NumArgs() > 0 && s.M.Element(v.Arg(0), 0) == nil && v.Arg(0).Op != spirv.OpSpecConstantOp && v.Arg(0).Op != spirv.OpUndef {
		return false
	}
	copies := 0
	for user := range s.usersOf(v) {
		switch {
		case user.Op.IsAccessChain():
			if user.NumArgs() < 2 || !s.staysInPlace(user, 0) {
				return false
			}
			if _, ok := user.Arg(1).IndexBelow(members); !ok {
				return false
			}
		case isPlainAccess(user, v):
			if user.Op == spirv.OpStore || !s.isOnlyExtracted(user) {
				copies++
			}
		case !isDeclaration(user):
			return false
		case s.goal == onePass:
			copies++
		}
	}
	if copies > 0 && s.goal != onePass && s.goal != legality && s.staysInMemory(v) {
		return false
	}
	if members > s.limits.uncopied || copies > 0 && members > s.limits.copied {
		return false
	}
	return s.grow(2 * members * copies)
}

// staysInMemory tells whether v is a long array whose elements are indexed at run time.
// Its parts would stay variables, and each copy of it would become one for each of them.
func (s *splitter) staysInMemory(v *ir.Inst) bool {
	const few = 8
	return v.Pointee().Op == spirv.OpTypeArray && v.Pointee().Members() > few && s.isIndexedAtRunTime(v)
}

// isIndexedAtRunTime follows the chains from pointer, whose depth staysInPlace has checked.
func (s *splitter) isIndexedAtRunTime(pointer *ir.Inst) bool {
	for user := range s.usersOf(pointer) {
		if user.Op.IsAccessChain() && (hasRunTimeIndex(user) || s.isIndexedAtRunTime(user)) {
			return true
		}
	}
	return false
}

func hasRunTimeIndex(chain *ir.Inst) bool {
	return slices.ContainsFunc(chain.Args()[1:], func(index *ir.Inst) bool { return !index.IsConstant() })
}

// hasMovableDecorations tells whether all decorations of a local variable hold for its parts and its value too.
func hasMovableDecorations(v *ir.Inst) bool {
	for n := range v.Notes.All() {
		if !n.IsName() && !slices.Contains(movableDecorations, n.Lits[0]) {
			return false
		}
	}
	return true
}

var movableDecorations = []uint32{
	spirv.DecorationAliasedPointer, spirv.DecorationRestrictPointer, spirv.DecorationInvariant, spirv.DecorationRestrict,
	spirv.DecorationAlignment, spirv.DecorationAlignmentId, spirv.DecorationMaxByteOffset, spirv.DecorationNonWritable,
}

// isPlainAccess tells whether inst loads or stores through pointer, and may be removed or taken apart.
func isPlainAccess(inst, pointer *ir.Inst) bool {
	if inst.Op != spirv.OpLoad && (inst.Op != spirv.OpStore || inst.Arg(1) == pointer) {
		return false
	}
	return inst.NumArgs() <= 2 && inst.Arg(0) == pointer && (len(inst.Lits) == 0 || inst.Lits[0]&spirv.MemoryAccessVolatile == 0)
}

// staysInPlace tells whether nothing reaches past the member that chain points into.
func (s *splitter) staysInPlace(chain *ir.Inst, depth int) bool {
	for user := range s.usersOf(chain) {
		switch {
		case isPlainAccess(user, chain), user.Has(ir.Debug | ir.GLSL), user.Op == spirv.OpImageTexelPointer:
		case user.Op.IsAccessChain() && depth < maxPointerDepth && s.staysInPlace(user, depth+1):
		case user.Op == spirv.OpFunctionCall && !s.hasRawPointers():
		default:
			return false
		}
	}
	return true
}

func (s *splitter) isOnlyExtracted(load *ir.Inst) bool {
	for user := range s.usersOf(load) {
		if user.Op != spirv.OpCompositeExtract || len(user.Lits) == 0 {
			return false
		}
	}
	return true
}

// pays tells whether splitting does better than promoting the variable whole. That
// is just as good for one that is written once, whole, and is much quicker.
func (s *splitter) pays(v *ir.Inst) bool {
	if s.goal == onePass {
		return true
	}
	stores := v.NumArgs()
	for user := range s.usersOf(v) {
		if user.Op == spirv.OpStore {
			stores++
		} else if user.Op.IsAccessChain() && !s.isOnlyLoaded(user) {
			return true
		}
	}
	return stores > 1
}

func (s *splitter) isOnlyLoaded(chain *ir.Inst) bool {
	for user := range s.usersOf(chain) {
		if user.Op != spirv.OpLoad {
			return false
		}
	}
	return !hasRunTimeIndex(chain)
}

func (s *splitter) splitVariable(v *ir.Inst) {
	if s.parts == nil || len(s.parts) > usualSplitLimits.copied {
		s.parts = map[uint32]*ir.Inst{}
	}
	clear(s.parts)
	s.whole, s.order = v, s.order[:0]
	for user := range s.usersOf(v) {
		switch {
		case user.Op.IsAccessChain():
			s.splitChain(user)
		case user.Op == spirv.OpLoad && (s.goal != onePass || s.users.Get(user) != nil):
			s.splitLoad(user)
		case user.Has(ir.Debug) && s.goal == onePass: // A debugger reads every part.
			for i := range v.Pointee().Members() {
				s.part(uint32(i))
			}
		}
	}
	// By now the parts that anything can read exist, and only those are written.
	slices.SortFunc(s.order, cmp.Compare)
	for user := range s.usersOf(v) {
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
				s.addUser(part, s.emitDebugPlace(user, part, s.M.Uint(i)))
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
	if value.Op == spirv.OpCompositeConstruct && s.goal != onePass {
		return value.Arg(int(i))
	}
	extract := s.M.Extract(at, value, i)
	s.addUser(value, extract)
	return extract
}

// access emits a load or store of a part in place of one of the whole.
func (s *splitter) access(whole *ir.Inst, op spirv.Op, typ *ir.Inst, args ...*ir.Inst) *ir.Inst {
	inst := s.M.Emit(whole, op, typ, args...)
	if len(whole.Lits) > 0 && whole.NumArgs() == len(args) {
		inst.Lits = whole.Lits
	}
	for _, arg := range args {
		s.addUser(arg, inst)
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
	s.addUser(part, chain)
}

// replace replaces old by with, which takes over its users.
func (s *splitter) replace(old, with *ir.Inst) {
	for user := range s.usersOf(old) {
		s.addUser(with, user)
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
			s.addUser(members[i], load)
		}
		s.M.Become(load, spirv.OpCompositeConstruct, members...)
		return
	}
	for extract := range s.usersOf(load) {
		member := loadPart(extract.Lits[0])
		if member.Flags |= extract.Flags & ir.NonUniform; len(extract.Lits) == 1 {
			s.replace(extract, member)
		} else {
			extract.Args()[0], extract.Lits = member, extract.Lits[1:]
			s.addUser(member, extract)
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
