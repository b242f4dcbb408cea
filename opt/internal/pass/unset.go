package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Shipped shaders read variables that they never set, and get zero from their drivers. So while
// passes run, OpUndef means "never set": it may become zero, and no other value. It stays as long
// as it can, since a store of it, for an output that a function leaves unwritten, must not happen.

// ZeroUnset ends a run of passes: it drops the stores of unset values, and makes the others zero.
func ZeroUnset(c *Context) {
	m := c.M
	if !slices.ContainsFunc(m.Globals, isUndef) {
		return
	}
	for _, f := range m.Functions {
		dropUnsetStores(f)
	}
	users := usersOfUndef(m)
	kept := m.NewMarks() // The undefined values that stay.
	for _, inst := range users {
		args := inst.Args()
		for i, arg := range args {
			if isUndef(arg) && !inst.Has(ir.Debug) { // A debugger shows it as optimized out.
				args[i] = m.Zero(arg.Type)
			}
			if isUndef(args[i]) {
				kept.Add(args[i])
			}
		}
	}
	for _, g := range m.Globals {
		if g.Op == spirv.OpConstantComposite { // Zero may have made it.
			for member := range g.Operands() {
				kept.Add(member)
			}
		}
	}
	for _, g := range m.Globals {
		if isUndef(g) && !kept.Has(g) {
			g.Remove()
		}
	}
	m.DropRemoved()
}

func usersOfUndef(m *ir.Module) (users []*ir.Inst) {
	undefined := m.NewMarks()
	for _, g := range slices.Concat(m.Globals, m.Epilogue) {
		if isUndef(g) {
			undefined.Add(g)
		} else if slices.ContainsFunc(g.Args(), isUndef) {
			users = append(users, g)
		}
	}
	for _, f := range m.Functions {
		users = slices.AppendSeq(users, undefined.Users(f))
	}
	return users
}

func isUndef(value *ir.Inst) bool { return value.Op == spirv.OpUndef }

// dropUnsetStores keeps those that make a variable unset again, so that it reads as zero. But
// an array that is indexed at run time is the driver's to clear or not: that is real work.
func dropUnsetStores(f *ir.Function) {
	f.Analyze()
	var stores []*ir.Inst
	indexed := f.Module.NewMarks() // The variables that are indexed at run time.
	for inst := range f.All() {
		switch {
		case inst.Op == spirv.OpStore && storesUnset(f.Module, inst):
			stores = append(stores, inst)
		case inst.Op.IsAccessChain() && inst.PointsIntoFunction() && !inst.HasPromotableIndexes():
			indexed.Add(inst.Root())
		}
	}
	for _, store := range stores {
		if pointer := store.Arg(0); !isOwnMemory(pointer) || indexed.Has(pointer) {
			store.Remove()
		}
	}
}

func isOwnMemory(pointer *ir.Inst) bool {
	storage := pointer.Root().Type.Storage()
	return storage == spirv.StorageClassFunction || storage == spirv.StorageClassPrivate
}

// storesUnset tells whether an ordinary store has a value that is unset on every path.
func storesUnset(m *ir.Module, store *ir.Inst) bool {
	steps := maxUnsetSteps
	return isUnset(store.Arg(1), &steps) && m.AccessFlags(store)&ir.Volatile == 0
}

const maxUnsetSteps = 64

// parts returns the operands of value if all it does is pass them on, whole or in part.
func parts(value *ir.Inst) []*ir.Inst {
	switch value.Op {
	case spirv.OpCompositeExtract, spirv.OpCompositeConstruct, spirv.OpCompositeInsert, spirv.OpVectorShuffle,
		spirv.OpCopyObject, spirv.OpCopyLogical, spirv.OpPhi:
		return value.Args()
	case spirv.OpSelect:
		return value.Args()[1:]
	}
	return nil
}

// isUnset tells whether value is made of undefined values only, as far as so many steps can show.
func isUnset(value *ir.Inst, steps *int) bool {
	*steps--
	for _, part := range parts(value) {
		if *steps < 0 || part != value && !isUnset(part, steps) {
			return false
		}
	}
	return isUndef(value) || len(parts(value)) > 0
}

// mayBeDropped tells whether the value of a store may yet turn out to be unset. Nothing may rely on such a store.
func mayBeDropped(store *ir.Inst) bool {
	steps := maxUnsetSteps
	var mayBeUnset func(value *ir.Inst) bool
	mayBeUnset = func(value *ir.Inst) bool {
		steps--
		return steps < 0 || isUndef(value) || value.Op == spirv.OpFunctionCall || value.Op == spirv.OpFunctionParameter ||
			value.Op == spirv.OpLoad && isOwnMemory(value.Arg(0)) || slices.ContainsFunc(parts(value), mayBeUnset)
	}
	return !isOwnMemory(store.Arg(0)) && mayBeUnset(store.Arg(1))
}

// firstStores has the first store to each variable, or the variable itself once that is too late.
type firstStores struct{ ir.Table[*ir.Inst] }

// unsetAtEntry returns the variables of f that it may set, and read before it does.
func unsetAtEntry(f *ir.Function, stores *firstStores) (variables []*ir.Inst) {
	stores.Reset()
	for inst := range f.All() {
		for i, v := range inst.Args() {
			if !v.IsLocal() || inst.Has(ir.Debug) {
				continue
			}
			switch first := stores.Get(v); {
			case first == nil && inst.Op == spirv.OpStore && i == 0:
				stores.Set(v, inst)
			case first == nil || first != v && !first.Block.Dominates(inst.Block):
				if stores.Set(v, v); v.NumArgs() == 0 && !v.Pointee().Has(ir.Opaque|ir.Narrow) {
					variables = append(variables, v)
				}
			}
		}
	}
	if len(variables) == 0 {
		return nil
	}
	set := f.Module.NewMarks()
	for inst := range f.All() {
		if inst.Op != spirv.OpLoad && !inst.Op.IsAccessChain() && !inst.Has(ir.Debug) {
			for arg := range inst.Operands() {
				set.Add(arg.Root())
			}
		}
	}
	return slices.DeleteFunc(variables, func(v *ir.Inst) bool { return !set.Has(v) })
}
