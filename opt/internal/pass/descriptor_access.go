package pass

import (
	"fmt"
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// FlattenDescriptorArrays turns an array of arrays of resources, which Vulkan does not have, into one array, row by row.
var FlattenDescriptorArrays = &Pass{Name: "flatten-descriptor-arrays", Module: flattenDescriptorArrays}

func flattenDescriptorArrays(c *Context) {
	before := c.Rewrites
	for _, v := range c.M.Globals {
		if v.Op != spirv.OpVariable || !isResourceStorage(v.Storage()) {
			continue
		}
		if levels := arrayLevels(v.Pointee()); len(levels) > 1 && c.rewrite("flatten-array") {
			if c.Rewrites == before+1 {
				c.findResourceUsers()
			}
			c.flattenArray(v, levels)
		}
	}
	if c.Rewrites > before {
		c.dropRemoved()
	}
}

func isResourceStorage(storage uint32) bool {
	return storage == spirv.StorageClassUniformConstant || storage == spirv.StorageClassUniform || storage == spirv.StorageClassStorageBuffer
}

// arrayLevels returns t and the arrays in it, outermost first, or nil if a length that flattening needs is not fixed.
func arrayLevels(t *ir.Inst) (levels []*ir.Inst) {
	for ; t.Op == spirv.OpTypeArray || t.Op == spirv.OpTypeRuntimeArray; t = t.Arg(0) {
		if t.Members() == 0 && (levels != nil || t.Op == spirv.OpTypeArray) {
			return nil
		}
		levels = append(levels, t)
	}
	return levels
}

func (c *Context) flattenArray(v *ir.Inst, levels []*ir.Inst) {
	m := c.M
	length := 1
	for _, level := range levels {
		if n := max(1, level.Members()); length <= math.MaxInt32/n {
			length *= n
		} else {
			c.fail(fmt.Errorf("cannot flatten %s: it has more than %d elements", describeResource(v), math.MaxInt32))
		}
	}
	for _, chain := range c.directChains(v, len(levels)) {
		index := c.asUint(chain, chain.Arg(1))
		for i, level := range levels[1:] {
			index = c.multiplyAdd(chain, index, uint32(level.Members()), c.asUint(chain, chain.Arg(2+i)))
		}
		m.SetArgs(chain, slices.Concat([]*ir.Inst{v, index}, chain.Args()[1+len(levels):])...)
	}
	flat := c.arrayLike(levels[0], levels[0].Innermost())
	if flat.Op == spirv.OpTypeArray {
		flat.SetArg(1, m.Uint(uint32(length)))
	}
	v.Type = m.PointerType(v.Storage(), flat)
}

// arrayLike adds a type of array as long as model, with other elements and no decorations.
func (c *Context) arrayLike(model, element *ir.Inst) *ir.Inst {
	t := c.M.AddGlobal(c.M.New(model.Op, nil, model.Args()...))
	t.SetArg(0, element)
	t.Flags = element.Flags & (ir.Opaque | ir.Narrow | ir.Volatile | ir.Coherent)
	return t
}

// asUint returns an index as an unsigned 32-bit integer, made before at.
func (c *Context) asUint(at, index *ir.Inst) *ir.Inst {
	if bits, ok := index.Bits(); ok {
		return c.M.Uint(uint32(bits))
	}
	op := spirv.OpBitcast
	if index.Type == c.M.UintType() {
		return index
	} else if index.Type.Width() != 32 {
		op = spirv.OpSConvert
	}
	return nonUniformLike(c.M.Emit(at, op, c.M.UintType(), index), index)
}

func (c *Context) multiplyAdd(at, a *ir.Inst, factor uint32, b *ir.Inst) *ir.Inst {
	m := c.M
	x, ok := a.Bits()
	product := m.Uint(uint32(x) * factor)
	if !ok {
		product = nonUniformLike(m.Emit(at, spirv.OpIMul, a.Type, a, m.Uint(factor)), a)
	} else if y, ok := b.Bits(); ok {
		return m.Uint(uint32(x)*factor + uint32(y))
	}
	return nonUniformLike(m.Emit(at, spirv.OpIAdd, a.Type, product, b), a, b)
}

func nonUniformLike(inst *ir.Inst, models ...*ir.Inst) *ir.Inst {
	for _, model := range models {
		inst.Flags |= model.Flags & ir.NonUniform
	}
	return inst
}

// findResourceUsers fills c.users for the pointers to resources, and for aggregates.
func (c *Context) findResourceUsers() {
	c.links.Reset()
	c.users.Reset()
	for inst := range everyInst(c.M) {
		for _, arg := range inst.Args() {
			if t := arg.Type; t != nil && (t.IsAggregate() || t.IsPointer() && isResourceStorage(t.Storage())) {
				c.addUser(arg, inst)
			}
		}
	}
}

// directChains rewrites the accesses to a variable so that each goes through
// a chain of at least depth indexes on the variable itself, and returns those.
func (c *Context) directChains(v *ir.Inst, depth int) (chains []*ir.Inst) {
	type partial struct {
		pointer *ir.Inst
		indexes []*ir.Inst
	}
	for work := []partial{{pointer: v}}; len(work) > 0; work = work[1:] {
		p := work[0]
		for _, user := range c.usersInOrder(p.pointer) {
			if user.Op == spirv.OpLoad {
				c.spendOn(v, 2*c.membersUsed(user))
				c.loadMembers(user)
			}
		}
		for _, user := range c.usersInOrder(p.pointer) {
			if user.Has(ir.Debug) {
				continue
			}
			if !user.Op.IsAccessChain() && user.Op != spirv.OpCopyObject {
				c.fail(fmt.Errorf("cannot take %s apart: %v uses it whole", describeResource(v), user.Op))
			}
			nonUniformLike(user, p.pointer)
			if indexes := slices.Concat(p.indexes, user.Args()[1:]); len(indexes) < depth {
				work = append(work, partial{user, indexes})
			} else {
				c.M.SetArgs(user, slices.Insert(indexes, 0, v)...)
				chains = append(chains, user)
			}
		}
		if p.pointer != v {
			p.pointer.Remove()
		}
	}
	return chains
}

// usersInOrder returns the users of value that c.users has, oldest first and each once.
func (c *Context) usersInOrder(value *ir.Inst) []*ir.Inst {
	users := slices.Compact(slices.Collect(c.usersOf(value)))
	slices.Reverse(users)
	return users
}

// extractsOf returns the users of an aggregate if all of them extract a member.
func (c *Context) extractsOf(value *ir.Inst) (extracts []*ir.Inst, only bool) {
	extracts = slices.DeleteFunc(c.usersInOrder(value), func(user *ir.Inst) bool { return user.Has(ir.Debug) })
	return extracts, !slices.ContainsFunc(extracts, func(user *ir.Inst) bool { return user.Op != spirv.OpCompositeExtract || len(user.Lits) == 0 })
}

func (c *Context) membersUsed(load *ir.Inst) int {
	if extracts, only := c.extractsOf(load); only {
		return len(extracts)
	}
	return load.Type.Members()
}

// loadMembers replaces the load of an aggregate by loads of the members that are used, and keeps c.users true.
func (c *Context) loadMembers(load *ir.Inst) {
	m, pointer := c.M, load.Arg(0)
	loadMember := func(i uint32) *ir.Inst {
		chain := nonUniformLike(c.memberPointer(load, pointer, i), load)
		member := nonUniformLike(m.Emit(load, spirv.OpLoad, chain.Pointee(), chain), chain)
		c.addUser(pointer, chain)
		c.addUser(chain, member)
		return member
	}
	extracts, only := c.extractsOf(load)
	if !only {
		whole := m.New(spirv.OpCompositeConstruct, load.Type)
		members := make([]*ir.Inst, load.Type.Members())
		for i := range members {
			members[i] = loadMember(uint32(i))
			c.addUser(members[i], whole)
		}
		m.SetArgs(whole, members...)
		load.InsertBefore(whole)
		load.ReplaceWith(whole)
		return
	}
	for _, extract := range extracts {
		member := loadMember(extract.Lits[0])
		if len(extract.Lits) > 1 {
			extract.Args()[0], extract.Lits = member, extract.Lits[1:]
			c.addUser(member, extract)
			continue
		}
		for _, user := range c.usersInOrder(extract) {
			c.addUser(member, user)
		}
		member.Flags |= extract.Flags & ir.Qualifiers
		extract.ReplaceWith(member)
	}
	load.Remove()
}

// memberPointer returns a pointer to member i of what pointer points at, made before at.
func (c *Context) memberPointer(at, pointer *ir.Inst, i uint32) *ir.Inst {
	t := c.M.PointerType(pointer.Type.Storage(), pointer.Pointee().Member(i))
	return nonUniformLike(c.M.Emit(at, spirv.OpAccessChain, t, pointer, c.M.Uint(i)), pointer)
}

// spendOn takes n instructions from the budget, for work on v that cannot be left out.
func (c *Context) spendOn(v *ir.Inst, n int) {
	if !c.grow(n) {
		c.fail(fmt.Errorf("cannot take %s apart: the module would grow by more than %d instructions", describeResource(v), maxGrowth))
	}
}

// describeResource names a variable in a message.
func describeResource(v *ir.Inst) string {
	if name := v.Name(); name != "" {
		return fmt.Sprintf("%q", name)
	}
	binding, ok := v.Decoration(spirv.DecorationBinding)
	if set, inSet := v.Decoration(spirv.DecorationDescriptorSet); ok && inSet {
		return fmt.Sprintf("the resource at set %d, binding %d", set[0], binding[0])
	}
	return "a variable with no name"
}
