package pass

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Split is SplitUpTo with the usual limits.
var Split = splitWithin(usualSplitLimits)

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
	return &Pass{Name: "split", Function: func(c *Context, f *ir.Function, policy *Policy) { split(c, f, limits, policy) }}
}

type splitter struct {
	*Context
	policy *Policy
	limits splitLimits
	users  userLists
	queue  []*ir.Inst

	whole *ir.Inst // The variable that is being split.
	parts map[uint32]*ir.Inst
	order []uint32 // The keys of parts.
}

func split(c *Context, f *ir.Function, limits splitLimits, policy *Policy) {
	s := Scratch[splitter](c)
	s.Context, s.policy, s.limits, s.queue = c, policy, limits, aggregateLocals(s.queue[:0], f)
	if len(s.queue) == 0 {
		return
	}
	exposeCopies(c, f)
	s.users.findFor(f, s.queue)
	for i := 0; i < len(s.queue); i++ { //nolint:intrange // The queue grows.
		if v := s.queue[i]; s.maySplit(v) && s.pays(v) && c.Change("split-variable") {
			s.splitVariable(v)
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
	for user := range s.users.of(v) {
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
		case s.policy.alone():
			copies++
		}
	}
	if copies > 0 && !s.policy.alone() && !s.policy.Exhaustive && s.staysInMemory(v) {
		return false
	}
	if members > s.limits.uncopied || copies > 0 && members > s.limits.copied {
		return false
	}
	return s.Grow(2 * members * copies)
}

// staysInMemory tells whether v is a long array whose elements are indexed at run time.
// Its parts would stay variables, and each copy of it would become one for each of them.
func (s *splitter) staysInMemory(v *ir.Inst) bool {
	const few = 8
	return v.Pointee().Op == spirv.OpTypeArray && v.Pointee().Members() > few && s.isIndexedAtRunTime(v)
}

// isIndexedAtRunTime follows the chains from pointer, whose depth staysInPlace has checked.
func (s *splitter) isIndexedAtRunTime(pointer *ir.Inst) bool {
	for user := range s.users.of(pointer) {
		if user.Op.IsAccessChain() && (hasRunTimeIndex(user) || s.isIndexedAtRunTime(user)) {
			return true
		}
	}
	return false
}

func hasRunTimeIndex(chain *ir.Inst) bool {
	return slices.ContainsFunc(chain.Args()[1:], func(index *ir.Inst) bool { return !index.IsConstant() })
}

// staysInPlace tells whether nothing reaches past the member that chain points into.
func (s *splitter) staysInPlace(chain *ir.Inst, depth int) bool {
	for user := range s.users.of(chain) {
		switch {
		case isPlainAccess(user, chain), user.Has(ir.Debug | ir.GLSL), user.Op == spirv.OpImageTexelPointer:
		case user.Op.IsAccessChain() && depth < maxPointerDepth && s.staysInPlace(user, depth+1):
		case user.Op == spirv.OpFunctionCall && !s.M.HasRawPointers():
		default:
			return false
		}
	}
	return true
}

func (s *splitter) isOnlyExtracted(load *ir.Inst) bool {
	for user := range s.users.of(load) {
		if user.Op != spirv.OpCompositeExtract || len(user.Lits()) == 0 {
			return false
		}
	}
	return true
}

// pays tells whether splitting does better than promoting the variable whole. That
// is just as good for one that is written once, whole, and is much quicker.
func (s *splitter) pays(v *ir.Inst) bool {
	if s.policy.alone() {
		return true
	}
	stores := v.NumArgs()
	for user := range s.users.of(v) {
		if user.Op == spirv.OpStore {
			stores++
		} else if user.Op.IsAccessChain() && !s.isOnlyLoaded(user) {
			return true
		}
	}
	return stores > 1
}

func (s *splitter) isOnlyLoaded(chain *ir.Inst) bool {
	for user := range s.users.of(chain) {
		if user.Op != spirv.OpLoad {
			return false
		}
	}
	return !hasRunTimeIndex(chain)
}
