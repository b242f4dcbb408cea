package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Promote turns local variables into SSA values. PromoteWhole and PromoteSingle take only some.
var (
	Promote       = promoteWithin(anyVariable)
	PromoteWhole  = promoteWithin(wholeVariables)
	PromoteSingle = promoteWithin(singleStores)
)

// promoter follows Cytron et al. (1991). A variable qualifies
// if it is only loaded and stored, whole or at constant indexes or at one lane of a vector.
// Phis go at the iterated dominance frontier of its stores. A walk down the dominator tree then
// tracks each variable's current value, and undoes a block's changes when it leaves its subtree.
type promoter struct {
	*Context
	policy    *Policy
	reach     reach
	links     ir.Slab[link]
	uses      []*ir.Inst // Of the variables and their chains, each once, in the order of the dominator tree.
	records   ir.Slab[local]
	locals    []*local
	localOf   ir.Tags[*local]
	frontiers frontiers
	placed    ir.Slab[placedPhi]
	phis      []phiList   // By block order.
	filledBy  []*ir.Block // By block order: the predecessor that last filled in its phis.
	changes   ir.Slab[change]
	undo      *change // The last that is in force.
	path      []uint32
}

type local struct {
	variable     *ir.Inst
	blocked      bool
	stores       *link     // One for each block that has any.
	home         *ir.Block // The nearest block that dominates all accesses.
	firstStore   *ir.Block // Set if the first access is a store of the whole.
	declarations *link     // Those that the walk has passed.
	value        *ir.Inst  // Nil for undefined.
}

type placedPhi struct {
	phi   *ir.Inst
	local *local
	next  *placedPhi
}

type phiList struct{ first, last *placedPhi }

func (l *phiList) add(placed *placedPhi) {
	if l.last == nil {
		l.first = placed
	} else {
		l.last.next = placed
	}
	l.last = placed
}

type change struct {
	block *ir.Block
	local *local
	old   *ir.Inst
	prev  *change
}

// reach says which of the variables that qualify are promoted.
type reach uint8

const (
	anyVariable    reach = iota
	wholeVariables       // No chain leads into them, so they need no extracts and inserts.
	singleStores         // Those, if one block stores them and they need no phi.
)

func promoteWithin(r reach) *Pass {
	return &Pass{Name: "promote", Function: func(c *Context, f *ir.Function, policy *Policy) {
		promoteIf(c, f, policy, r, func(*ir.Inst) bool { return true }, func() bool { return c.Change("promote-variable") })
	}}
}

// promoteIf promotes the wanted variables that qualify, each with the leave of allow.
func promoteIf(c *Context, f *ir.Function, policy *Policy, r reach, wanted func(v *ir.Inst) bool, allow func() bool) {
	p := Scratch[promoter](c)
	p.Context, p.policy, p.reach = c, policy, r
	p.localOf.Reset(c.M, f.Entry().Size())
	p.records.Reset()
	p.links.Reset()
	for v := range f.Locals() {
		if wanted(v) && hasMovableDecorations(v) && !v.Pointee().Has(ir.Volatile) {
			p.localOf.Set(v, p.records.New(local{variable: v}))
		}
	}
	if p.locals = p.localOf.Values(); len(p.locals) == 0 {
		return
	}
	exposeCopies(c, f)
	p.findUses(f)
	if p.placePhis(f, allow) {
		p.rename(f)
	}
}

func (p *promoter) findUses(f *ir.Function) {
	p.uses = ir.Emptied(p.uses, f.Size())
	for b := range ir.Walk(f.DomOrder) {
		for inst := range b.All() {
			for arg := range inst.Operands() {
				if arg.IsLocal() || arg.Op.IsAccessChain() {
					p.noteUse(inst, arg)
				}
			}
		}
	}
}

func (p *promoter) noteUse(inst, pointer *ir.Inst) {
	l := p.localOf.Get(pointer.Root())
	if l == nil || l.blocked {
		return
	}
	switch {
	case inst.Op.IsAccessChain():
		l.blocked = p.reach != anyVariable || inst.Root() != l.variable || !inst.HasPromotableIndexes()
	case isPlainAccess(inst, pointer):
		if inst.Op == spirv.OpStore {
			if l.home == nil && pointer == l.variable {
				l.firstStore = inst.Block
			}
			if l.stores == nil || l.stores.inst.Block != inst.Block {
				l.stores = p.links.New(link{inst, l.stores})
			}
			// Drivers do better with a long array in memory than with a chain of copies of it.
			l.blocked = pointer != l.variable && l.variable.Pointee().Members() > usualSplitLimits.copied && !p.policy.Exhaustive
		}
		l.home = ir.CommonDominator(l.home, inst.Block)
	case !inst.IsDebug(spirv.DebugDeclare) && !inst.IsDebug(spirv.DebugValue):
		l.blocked = true
		return
	case inst.Arg(debugValue) != pointer:
		return
	}
	if last := len(p.uses) - 1; last < 0 || p.uses[last] != inst {
		p.uses = append(p.uses, inst)
	}
}

// placePhis decides which variables to promote, and tells whether there are any.
func (p *promoter) placePhis(f *ir.Function, allow func() bool) (found bool) {
	p.frontiers.forget()
	p.placed.Reset()
	p.phis = ir.Zeroed(p.phis, len(f.Blocks))
	for _, l := range p.locals {
		var joins []*ir.Block
		if !l.blocked {
			joins = p.joinsOf(f, l)
			l.blocked = p.reach == singleStores && (len(joins) > 0 || l.stores != nil && l.stores.next != nil)
		}
		typ := l.variable.Pointee()
		if l.blocked || len(joins) > 0 && !p.policy.MergeHandles && !p.M.MayMerge(typ) || !p.affords(joins, typ) || !allow() {
			l.blocked = true
			continue
		}
		found, l.value = true, optionalArg(l.variable, 0)
		for _, b := range joins {
			phi := b.NewPhi(typ)
			phi.Flags |= l.variable.Flags & ir.Relaxed
			p.phis[b.Order].add(p.placed.New(placedPhi{phi: phi, local: l}))
		}
	}
	return found
}

// affords takes phis out of the module's budget: many variables in many nested loops would need their product.
// A handle must leave its variable at any cost.
func (p *promoter) affords(joins []*ir.Block, typ *ir.Inst) bool {
	const operandsPerInst = 8
	cost := 0
	for _, b := range joins {
		cost += 1 + len(b.Preds)/operandsPerInst
	}
	if cost > p.phisLeft {
		return typ.Has(ir.Opaque)
	}
	p.phisLeft -= cost
	return true
}

// joinsOf returns the blocks where l needs a phi. No value comes back into its home
// if a store comes first there, or no loop goes round it: then blocks outside need none.
func (p *promoter) joinsOf(f *ir.Function, l *local) []*ir.Block {
	if l.stores == nil {
		return nil
	}
	within := l.home
	if l.firstStore == l.home {
		if l.stores.next == nil {
			return nil
		}
	} else if l.home.Loop != nil || l.home.IsLoop() || !p.M.IsStructured() {
		within = nil
	}
	return p.frontiers.iterated(f, l.stores, within)
}

func (p *promoter) rename(f *ir.Function) {
	p.changes.Reset()
	uses := p.uses
	p.undo, p.filledBy = nil, ir.Zeroed(p.filledBy, len(f.Blocks))
	for b := range ir.Walk(f.DomOrder) {
		for ; p.undo != nil && !p.undo.block.Dominates(b); p.undo = p.undo.prev {
			p.undo.local.value = p.undo.old
		}
		if placed := p.phis[b.Order].first; placed != nil {
			for at := b.FirstAfterPhis(); placed != nil; placed = placed.next {
				p.assign(placed.local, placed.phi, at)
			}
		}
		for ; len(uses) > 0 && uses[0].Block == b; uses = uses[1:] {
			p.renameIn(uses[0])
		}
		for _, s := range b.Succs {
			if placed := p.phis[s.Order].first; placed != nil && p.filledBy[s.Order] != b {
				p.filledBy[s.Order] = b
				for edge := s.PredIndex(b); placed != nil; placed = placed.next {
					placed.phi.SetArg(edge, p.current(placed.local))
				}
			}
		}
	}
	for _, l := range p.locals {
		if !l.blocked {
			l.variable.Remove()
		}
	}
}

func (p *promoter) renameIn(inst *ir.Inst) {
	pointer := inst.Arg(0)
	if inst.Op == spirv.OpExtInst {
		pointer = inst.Arg(debugValue)
	}
	l := p.localOf.Get(pointer.Root())
	if l == nil || l.blocked {
		return
	}
	switch inst.Op {
	case spirv.OpLoad:
		p.M.Substitute(inst, p.read(inst, l))
	case spirv.OpStore:
		p.assign(l, p.write(inst, l), inst)
		inst.Remove()
	case spirv.OpExtInst:
		if pointer == l.variable && isDeclaration(inst) {
			l.declarations = p.links.New(link{inst, l.declarations})
			if l.value != nil {
				emitDebugValue(p.M, inst, inst, l.value)
			}
		}
		inst.Remove()
	default:
		inst.Remove() // A chain. Its users can still look through it.
	}
}

func (p *promoter) current(l *local) *ir.Inst {
	if l.value == nil {
		return p.M.Placeholder(l.variable.Pointee())
	}
	return l.value
}

// assign gives l a new value, from just before at.
func (p *promoter) assign(l *local, value, at *ir.Inst) {
	if at.Block.Order > 0 {
		p.undo = p.changes.New(change{at.Block, l, l.value, p.undo})
	}
	l.value = value
	for d := l.declarations; d != nil; d = d.next {
		emitDebugValue(p.M, at, d.inst, value)
	}
}

// pathTo puts the constant indexes that lead to pointer in p.path, and returns the dynamic lane after them, if any.
func (p *promoter) pathTo(pointer *ir.Inst) (lane *ir.Inst) {
	if !pointer.Op.IsAccessChain() {
		p.path = p.path[:0]
		return nil
	}
	lane = p.pathTo(pointer.Arg(0))
	for _, index := range pointer.Args()[1:] {
		if i, ok := index.Bits(); ok && lane == nil {
			p.path = append(p.path, uint32(i))
		} else {
			lane = index
		}
	}
	return lane
}

func (p *promoter) read(load *ir.Inst, l *local) *ir.Inst {
	value := p.current(l)
	if isUndef(value) && !load.Type.Has(ir.Opaque|ir.Narrow) {
		return p.M.Undef(load.Type)
	} else if load.Arg(0) == l.variable {
		return value
	}
	lane := p.pathTo(load.Arg(0))
	if len(p.path) > 0 {
		value = relaxedLike(load, p.M.Extract(load, value, p.path...))
	}
	if lane != nil {
		value = relaxedLike(load, p.M.Emit(load, spirv.OpVectorExtractDynamic, load.Type, value, lane))
	}
	return value
}

func (p *promoter) write(store *ir.Inst, l *local) *ir.Inst {
	if store.Arg(0) == l.variable {
		return store.Arg(1)
	}
	value, lane := store.Arg(1), p.pathTo(store.Arg(0))
	if lane != nil {
		vector := p.current(l)
		if len(p.path) > 0 {
			vector = relaxedLike(l.variable, p.M.Extract(store, vector, p.path...))
		}
		value = relaxedLike(l.variable, p.M.Emit(store, spirv.OpVectorInsertDynamic, vector.Type, vector, value, lane))
	}
	if len(p.path) > 0 {
		value = relaxedLike(l.variable, p.M.Emit(store, spirv.OpCompositeInsert, l.variable.Pointee(), value, p.current(l)))
		p.M.SetLits(value, p.path...)
	}
	return value
}

func relaxedLike(model, inst *ir.Inst) *ir.Inst {
	inst.Flags |= model.Flags & ir.Relaxed
	return inst
}
