package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// PropagateArrays deals with local aggregates that are written once, whole, and that stay in memory
// because they are indexed at run time. A copy of read-only memory is read from the
// original. A constant becomes an initializer, and variables with the same one become one.
var PropagateArrays = &Pass{Name: "propagate-arrays", Function: propagateArrays}

type arrayPropagator struct {
	*Context
	variables []*ir.Inst
	users     userLists
	tables    ir.Table[*ir.Inst] // The variable for each constant.
}

func propagateArrays(c *Context, f *ir.Function, policy *Policy) {
	a := Scratch[arrayPropagator](c)
	if a.Context, a.variables = c, aggregateLocals(a.variables[:0], f); len(a.variables) == 0 {
		return
	}
	a.users.findFor(f, a.variables)
	a.tables.Reset()
	for _, v := range a.variables {
		store, ok := a.onlyStore(v)
		if !ok || !hasMovableDecorations(v) || store != nil && !a.precedesUses(store, v) {
			continue
		}
		value := optionalArg(v, 0)
		if store != nil {
			value = store.Arg(1)
		}
		if value.IsConstant() && !policy.alone() {
			a.shareTable(v, store, value)
		} else if source := copiedFrom(c.M, value); source != nil && store != nil && a.staysUniform(source, v) &&
			a.readsAlike(v, source.Pointee()) && c.Change("read-original") {
			store.Remove()
			a.redirect(v, source)
		}
	}
}

// onlyStore returns the one store to v, or nil for its initializer, if nothing else may write v.
func (a *arrayPropagator) onlyStore(v *ir.Inst) (store *ir.Inst, ok bool) {
	writes := v.NumArgs()
	for user := range a.users.of(v) {
		if user.Op == spirv.OpStore && isPlainAccess(user, v) {
			store = user
			writes++
		} else if !a.onlyReads(user, v, 0) {
			return nil, false
		}
	}
	return store, writes == 1
}

func (a *arrayPropagator) onlyReads(inst, pointer *ir.Inst, depth int) bool {
	if !inst.Op.IsAccessChain() {
		return inst.Op == spirv.OpLoad && isPlainAccess(inst, pointer) || inst.Has(ir.Debug)
	}
	for user := range a.users.of(inst) {
		if depth > maxPointerDepth || !a.onlyReads(user, inst, depth+1) {
			return false
		}
	}
	return true
}

func (a *arrayPropagator) shareTable(v, store, value *ir.Inst) {
	first := a.tables.Get(value)
	if first != nil && (first.Type != v.Type || first.Flags != v.Flags) {
		first = nil
	}
	if (first != nil || store != nil) && !a.Change("constant-table") {
		return
	}
	if store != nil {
		store.Remove()
	}
	if first != nil {
		v.ReplaceWith(first)
		return
	}
	a.M.SetArgs(v, value)
	a.tables.Set(value, v)
}

// copiedFrom returns the pointer to the read-only memory of which value is a copy, perhaps with another layout, or nil.
func copiedFrom(m *ir.Module, value *ir.Inst) *ir.Inst {
	if value.Op == spirv.OpCopyLogical {
		value = value.Arg(0)
	} else if value.Op == spirv.OpCompositeConstruct && value.Type.Op == spirv.OpTypeArray {
		value = gatheredFrom(value)
	}
	if value == nil || value.Op != spirv.OpLoad || len(value.Lits()) > 0 || m.AccessFlags(value) != 0 {
		return nil
	}
	// An index into push constants or an array of blocks must be the same in all lanes.
	source := value.Arg(0)
	if !ir.IsReadOnly(source) || source.Pointee() == nil || source.Type.Storage() == spirv.StorageClassPushConstant || isBlock(source.Pointee().Innermost()) {
		return nil
	}
	return source
}

// gatheredFrom returns the array whose elements, all and in order, make up construct, or nil.
func gatheredFrom(construct *ir.Inst) (array *ir.Inst) {
	for i, part := range construct.Args() {
		if part.Op != spirv.OpCompositeExtract || len(part.Lits()) != 1 || part.Lits()[0] != uint32(i) || i > 0 && part.Arg(0) != array {
			return nil
		}
		array = part.Arg(0)
	}
	if array == nil || array.Type.Op != spirv.OpTypeArray || array.Type.Members() != construct.NumArgs() {
		return nil
	}
	return array
}

// precedesUses tells whether store dominates the other users of v, debug instructions aside.
func (a *arrayPropagator) precedesUses(store, v *ir.Inst) bool {
	passed := false // The users come last first.
	for user := range a.users.of(v) {
		if user == store {
			passed = true
		} else if !user.Has(ir.Debug) && (passed || !store.Block.Dominates(user.Block)) {
			return false
		}
	}
	return true
}

// staysUniform tells whether source may be read wherever pointer is.
func (a *arrayPropagator) staysUniform(source, pointer *ir.Inst) bool {
	for user := range a.users.of(pointer) {
		if user.Op == spirv.OpLoad && divergesAt(source, user.Block) || user.Op.IsAccessChain() && !a.staysUniform(source, user) {
			return false
		}
	}
	return true
}

// divergesAt tells whether an access through pointer in b might have an index that must be the same in all
// lanes, and is not: lanes that leave a loop in different turns each keep the index of their own last turn.
func divergesAt(pointer *ir.Inst, b *ir.Block) bool {
	root := pointer.Root()
	if root.Op == spirv.OpVariable && root.Storage() != spirv.StorageClassPushConstant &&
		(root.Pointee() == root.Pointee().Innermost() || !ir.IsResourceStorage(root.Storage())) {
		return false
	}
	for ; pointer != root; pointer = pointer.Arg(0) {
		for _, index := range pointer.Args()[1:] {
			if index.Block != nil && index.Block.InnermostLoop() != nil && !index.Block.InnermostLoop().Encloses(b) {
				return true
			}
		}
	}
	return root.Op != spirv.OpVariable && root.Block != nil && root.Block.InnermostLoop() != nil && !root.Block.InnermostLoop().Encloses(b)
}

// readsAlike tells whether all loads through pointer would have the same type if it pointed at a t.
func (a *arrayPropagator) readsAlike(pointer, t *ir.Inst) bool {
	for user := range a.users.of(pointer) {
		if user.Op == spirv.OpLoad && user.Type != t || user.Op.IsAccessChain() && !a.readsAlike(user, indexedType(t, user)) {
			return false
		}
	}
	return true
}

// indexedType returns the type that the indexes of chain select in t.
func indexedType(t, chain *ir.Inst) *ir.Inst {
	for _, index := range chain.Args()[1:] {
		i, _ := index.Bits()
		t = t.Member(uint32(i))
	}
	return t
}

// redirect makes the users of old use pointer, and gives chains the types that follow from that.
func (a *arrayPropagator) redirect(old, pointer *ir.Inst) {
	for user := range a.users.of(old) {
		if user.Has(ir.Debug) {
			if old != pointer {
				redeclare(a.M, user, pointer)
			}
			continue
		}
		user.SetArg(0, pointer)
		if user.Op.IsAccessChain() {
			user.Type = a.M.PointerType(pointer.Type.Storage(), indexedType(pointer.Pointee(), user))
			user.Flags |= pointer.Flags & ir.NonUniform
			a.redirect(user, user)
		}
	}
	if old != pointer {
		old.Remove()
	}
}

// redeclare points a declaration at another place, if that exists wherever the declaration may stand.
func redeclare(m *ir.Module, declaration, pointer *ir.Inst) {
	if isDeclaration(declaration) && pointer.AvailableOnEntry(declaration.Block) {
		emitDebugPlace(m, declaration, pointer)
	}
	declaration.Remove()
}
