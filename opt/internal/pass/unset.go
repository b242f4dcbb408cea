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
func (c *Context) ZeroUnset() {
	m := c.M
	if !slices.ContainsFunc(m.Globals, isUndef) {
		return
	}
	for _, f := range m.Functions {
		c.dropUnsetStores(f)
	}
	c.marks.Reset() // The undefined values that stay.
	for inst := range everyInst(m) {
		args := inst.Args()
		for i, arg := range args {
			if isUndef(arg) && !inst.Has(ir.Debug) { // A debugger shows it as optimized out.
				args[i] = m.Zero(arg.Type)
			}
			if isUndef(args[i]) {
				c.marks.Set(args[i], true)
			}
		}
	}
	for _, g := range m.Globals {
		if g.Op == spirv.OpConstantComposite { // Zero may have made it.
			for _, member := range g.Args() {
				c.marks.Set(member, true)
			}
		}
	}
	for _, g := range m.Globals {
		if isUndef(g) && !c.marks.Get(g) {
			g.Remove()
		}
	}
	m.DropRemoved()
}

func isUndef(value *ir.Inst) bool { return value.Op == spirv.OpUndef }

// dropUnsetStores keeps those that make a variable unset again, so that it reads as zero. But
// an array that is indexed at run time is the driver's to clear or not: that is real work.
func (c *Context) dropUnsetStores(f *ir.Function) {
	f.Analyze()
	c.marks.Reset() // The variables that are indexed at run time.
	c.work = c.work[:0]
	for inst := range f.All() {
		switch {
		case inst.Op == spirv.OpStore && c.storesUnset(inst):
			c.work = append(c.work, inst)
		case inst.Op.IsAccessChain() && pointsIntoFunction(inst) && !hasPromotableIndexes(inst):
			c.marks.Set(inst.Root(), true)
		}
	}
	for _, store := range c.work {
		if pointer := store.Arg(0); !isOwnMemory(pointer) || c.marks.Get(pointer) {
			store.Remove()
		}
	}
}

func isOwnMemory(pointer *ir.Inst) bool {
	storage := pointer.Root().Type.Storage()
	return storage == spirv.StorageClassFunction || storage == spirv.StorageClassPrivate
}

// storesUnset tells whether an ordinary store has a value that is unset on every path.
func (c *Context) storesUnset(store *ir.Inst) bool {
	steps := maxUnsetSteps
	return isUnset(store.Arg(1), &steps) && c.M.AccessFlags(store)&ir.Volatile == 0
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

// unsetAtEntry returns the variables of f that it may read before it sets them.
func (c *Context) unsetAtEntry(f *ir.Function) (variables []*ir.Inst) {
	c.related.Reset() // The first store to each variable, or the variable itself once that is too late.
	for inst := range f.All() {
		for i, v := range inst.Args() {
			if !v.IsLocal() || inst.Has(ir.Debug) {
				continue
			}
			switch first := c.related.Get(v); {
			case first == nil && inst.Op == spirv.OpStore && i == 0:
				c.related.Set(v, inst)
			case first == nil || first != v && !first.Block.Dominates(inst.Block):
				if c.related.Set(v, v); v.NumArgs() == 0 && !v.Pointee().Has(ir.Opaque|ir.Narrow) {
					variables = append(variables, v)
				}
			}
		}
	}
	return variables
}
