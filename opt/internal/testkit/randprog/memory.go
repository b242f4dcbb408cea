package randprog

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// contains tells whether t, or a part of it, is want but for its layout.
func (g *generator) contains(t, want *typ) bool {
	if t.Kind == testmod.Struct && slices.ContainsFunc(t.Members, func(m *typ) bool { return g.contains(m, want) }) {
		return true
	}
	return t.Length > 0 && g.contains(t.Element, want) || t == want || t.Size > 0 && g.shape(t) == want
}

// path returns the indexes of some part of t that is want.
func (g *generator) path(t, want *typ) (path []uint32) {
	for g.shape(t) != want {
		i := uint32(g.below(t.Parts()))
		if g.contains(t.At(i), want) {
			path, t = append(path, i), t.At(i)
		}
	}
	return path
}

// partOf returns the type of t or of some part of it, without a layout.
func (g *generator) partOf(t *typ) *typ {
	for g.shape(t) == nil || t.Parts() > 0 && !g.oneIn(3) {
		t = t.At(uint32(g.below(t.Parts())))
	}
	return g.shape(t)
}

func isPointer(f fact) bool  { return f.Type.Kind == testmod.Pointer }
func isWritable(f fact) bool { return f.writable }

// place returns a pointer to a want, below one of the pointers that suit.
func (g *generator) place(want *typ, suits func(fact) bool) (value, bool) {
	root, ok := pickWhere(g, g.facts, func(f fact) bool { return suits(f) && g.contains(f.Type.Element, want) })
	if !ok {
		return value{}, false
	}
	return g.descend(root, want), true
}

// somePlace returns a pointer to anything below one of the pointers that suit.
func (g *generator) somePlace(suits func(fact) bool) value {
	root, _ := pickWhere(g, g.facts, suits)
	return g.descend(root, g.partOf(root.Type.Element))
}

// descend reaches a part of root through one access chain or several.
func (g *generator) descend(root fact, want *typ) value {
	pointer, t := root.value, root.Type.Element
	var indexes []value
	path := g.path(t, want)
	for step, i := range path {
		if t.Kind != testmod.Struct && g.oneIn(3) {
			indexes = append(indexes, g.index(t.Length))
		} else {
			indexes = append(indexes, g.integer(pick(g, g.u32, g.i32), int(i)))
		}
		if t = t.At(i); step == len(path)-1 || g.oneIn(4) {
			op := pick(g, spirv.OpAccessChain, spirv.OpAccessChain, spirv.OpAccessChain, spirv.OpInBoundsAccessChain)
			pointer, indexes = g.Op(op, g.Pointer(root.Type.Class, t), append([]value{pointer}, indexes...)...), nil
			if g.oneIn(6) {
				g.facts = append(g.facts, fact{value: pointer, writable: root.writable})
			}
		}
	}
	if g.oneIn(50) {
		pointer = g.Op(pick(g, spirv.OpAccessChain, spirv.OpCopyObject), pointer.Type, pointer)
	}
	return pointer
}

// index returns an integer below n that is not a constant, at least until something is optimized.
func (g *generator) index(n int) value {
	if known, ok := pickWhere(g, g.facts, func(f fact) bool { return f.limit > 0 && f.limit <= n }); ok && !g.oneIn(3) {
		return known.value
	}
	seed, ok := pickWhere(g, g.facts, func(f fact) bool { return f.Type == g.u32 })
	if !ok || g.oneIn(2) {
		seed.value = g.Load(g.Chain(g.u32, g.shared[0].value, g.Uint(0)))
	}
	if g.oneIn(3) {
		seed.value = g.get(g.hash)
	}
	i := g.Op(spirv.OpUMod, g.u32, seed.value, g.Uint(n))
	g.facts = append(g.facts, fact{value: i, limit: n})
	return i
}

func (g *generator) load(pointer value) value {
	t := pointer.Type.Element
	if g.oneIn(40) {
		return g.convert(g.Raw(spirv.OpLoad, t, pointer.ID, spirv.MemoryAccessVolatile), g.shape(t))
	}
	return g.convert(g.Load(pointer), g.shape(t))
}

func (g *generator) store(pointer, v value) { g.Store(pointer, g.convert(v, pointer.Type.Element)) }

// convert adds or removes a layout.
func (g *generator) convert(v value, to *typ) value {
	switch {
	case v.Type == to:
		return v
	case g.Version >= spirv.Version14 && !g.oneIn(4):
		return g.Op(spirv.OpCopyLogical, to, v)
	}
	return g.build(to, func(i uint32) value { return g.convert(g.Extract(v, i), to.At(i)) })
}

func (g *generator) storeStatement() {
	pointer := g.somePlace(isWritable)
	g.store(pointer, g.remembered(g.shape(pointer.Type.Element)))
}

func (g *generator) copyStatement() {
	to := g.somePlace(isWritable)
	from, _ := g.place(g.shape(to.Type.Element), isPointer)
	if from.Type.Element == to.Type.Element {
		g.Emit(spirv.OpCopyMemory, to.ID, from.ID)
	} else {
		g.store(to, g.load(from))
	}
}

// declareLocal makes a variable from an initializer, a value, or a copy of other memory.
func (g *generator) declareLocal() {
	t := g.someType()
	source, found := g.place(t, isPointer)
	var local value
	switch choice := g.below(6); {
	case choice == 0:
		local = g.Variable(spirv.StorageClassFunction, t, g.constant(t))
	case choice == 1 || !found:
		local = g.temporary(g.remembered(t))
	case choice == 2 && (source.Type.Element == t || g.Version < spirv.Version14):
		local = g.Variable(spirv.StorageClassFunction, source.Type.Element)
		g.Emit(spirv.OpCopyMemory, local.ID, source.ID)
	case choice == 3 && t.Parts() > 0: // Part by part, as glslang does.
		local = g.Variable(spirv.StorageClassFunction, t)
		whole := g.Load(source)
		for i := range uint32(t.Parts()) {
			g.store(g.Chain(t.At(i), local, g.Uint(int(i))), g.Extract(whole, i))
		}
	default:
		local = g.temporary(g.load(source))
	}
	if g.oneIn(2) { // The copy must not follow its source.
		g.overwrite(g.partOf(t))
	}
	f := variableFact(local)
	f.writable = g.oneIn(2)
	f.declared = f.writable
	g.facts = append(g.facts, f)
	g.use(g.load(g.descend(f, g.partOf(t))))
}

// overwrite stores to some memory of type t, if there is any.
func (g *generator) overwrite(t *typ) {
	if pointer, ok := g.place(t, isWritable); ok {
		g.store(pointer, g.expression(t, 1))
	}
}

// reloadAroundWrite accesses one place twice, with something between that may write to it.
func (g *generator) reloadAroundWrite() {
	root, _ := pickWhere(g, g.facts, isPointer)
	t := g.partOf(root.Type.Element)
	pointer := g.descend(root, t)
	if root.writable && g.oneIn(2) {
		g.store(pointer, g.leaf(t))
	} else {
		g.observe(g.load(pointer))
	}
	related := func(f fact) bool { return f.writable && f.Type.Class == root.Type.Class }
	part := g.partOf(t)
	if other, ok := g.place(part, related); ok && g.oneIn(2) {
		g.store(other, g.leaf(part))
	} else if g.nested > 0 {
		g.nested--
		g.statement()
	}
	if !g.live() {
		return
	}
	if root.writable && g.oneIn(4) {
		g.store(pointer, g.leaf(t))
	} else {
		g.observe(g.load(pointer))
	}
}

func (g *generator) atomic() {
	pointer, _ := g.place(g.u32, func(f fact) bool {
		return f.writable && slices.Contains([]uint32{spirv.StorageClassUniform, spirv.StorageClassStorageBuffer, spirv.StorageClassWorkgroup}, f.Type.Class)
	})
	relaxed := g.Uint(spirv.MemorySemanticsRelaxed)
	operands := []value{pointer, g.Uint(spirv.ScopeDevice), relaxed}
	op := pick(g, spirv.OpAtomicLoad, spirv.OpAtomicIIncrement, spirv.OpAtomicCompareExchange, spirv.OpAtomicExchange,
		spirv.OpAtomicIAdd, spirv.OpAtomicISub, spirv.OpAtomicUMin, spirv.OpAtomicSMax, spirv.OpAtomicOr, spirv.OpAtomicXor)
	switch op {
	case spirv.OpAtomicLoad, spirv.OpAtomicIIncrement:
	case spirv.OpAtomicCompareExchange:
		operands = append(operands, relaxed, g.leaf(g.u32), g.leaf(g.u32))
	default:
		operands = append(operands, g.leaf(g.u32))
	}
	if old := g.Op(op, g.u32, operands...); g.oneIn(2) {
		g.use(old)
	}
}

func (g *generator) barrier() {
	semantics := g.Uint(spirv.MemorySemanticsAcquireRelease | spirv.MemorySemanticsUniformMemory).ID
	if g.model == spirv.ExecutionModelGLCompute {
		g.Emit(spirv.OpControlBarrier, g.Uint(spirv.ScopeWorkgroup).ID, g.Uint(spirv.ScopeWorkgroup).ID, semantics)
	} else {
		g.Emit(spirv.OpMemoryBarrier, g.Uint(spirv.ScopeDevice).ID, semantics)
	}
}

// splitThroughPointer writes to a variable with an instruction that is not a store.
func (g *generator) splitThroughPointer() {
	integer := g.temporary(g.leaf(g.f32))
	x := g.Op(spirv.OpFAdd, g.f32, g.smallFloat(g.f32), g.float(g.f32, 4.25))
	if fraction := g.Op(glsl+spirv.GLSLModf, g.f32, x, integer); g.oneIn(2) {
		g.observe(fraction)
	}
	g.observe(g.Load(integer))
}

// specSizedArray uses an array whose last element is its second or a later one.
func (g *generator) specSizedArray() {
	last := g.specOp(spirv.OpIAdd, g.u32, g.specOp(spirv.OpUMod, g.u32, g.specUint, g.Uint(3)), g.Uint(1))
	array := g.Variable(spirv.StorageClassFunction, g.SizedArray(g.u32, g.specOp(spirv.OpIAdd, g.u32, last, g.Uint(1))))
	for _, i := range []value{g.Uint(1), last} {
		g.Store(g.Chain(g.u32, array, i), g.leaf(g.u32))
	}
	g.observe(g.Load(g.Chain(g.u32, array, g.Uint(1))))
}

// guardedIndex indexes an array with i only where i is in range.
func (g *generator) guardedIndex(i value) {
	length := g.between(1, 3)
	array := g.temporary(g.build(g.Array(g.u32, length), func(uint32) value { return g.leaf(g.u32) }))
	element := g.newVariable(g.Uint(0))
	g.selection(g.Op(spirv.OpULessThan, g.Bool(), i, g.integer(i.Type, length)), func() {
		g.set(element, g.Load(g.Chain(g.u32, array, i)))
	}, nil)
	g.observe(g.take(element))
}
