package hlsl

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// web is a set of instructions that pass handles among themselves.
type web struct {
	nodes   []*ir.Inst // Phis, selects, local variables, and the loads and stores of those.
	origins []origin   // Of the handles that enter it.
	opaque  bool       // Something in it, or about it, is not understood.
}

// origin is a handle as it is taken from a global variable.
type origin struct {
	handle, pointer, variable *ir.Inst // handle is pointer, or a load of it.
	indexes                   []*ir.Inst
}

func originOf(handle *ir.Inst) (o origin, ok bool) {
	o = origin{handle: handle, pointer: handle}
	if handle.Op == spirv.OpLoad && !handle.Type.IsPointer() {
		o.pointer = uncopied(handle.Arg(0))
	}
	for o.variable = o.pointer; o.variable.Op.IsAccessChain(); o.variable = uncopied(o.variable.Arg(0)) {
		o.indexes = slices.Concat(o.variable.Args()[1:], o.indexes)
	}
	return o, o.variable.Op == spirv.OpVariable && o.variable.Block == nil && (handle == o.pointer || ir.IsReadOnly(o.pointer))
}

func uncopied(value *ir.Inst) *ir.Inst {
	for value.Op == spirv.OpCopyObject {
		value = value.Arg(0)
	}
	return value
}

func isUnassigned(handle *ir.Inst) bool {
	for handle.Op == spirv.OpCompositeExtract {
		handle = handle.Arg(0)
	}
	return handle.Op == spirv.OpUndef || handle.Op == spirv.OpConstantNull
}

// handlesInto returns the handles that a node of a web takes in.
func handlesInto(node *ir.Inst) []*ir.Inst {
	switch node.Op {
	case spirv.OpPhi:
		return node.Args()
	case spirv.OpSelect:
		return node.Args()[1:]
	case spirv.OpStore:
		return node.Args()[1:2]
	}
	return nil
}

// findWebs returns the webs that the misplaced handles of f lie in.
func findWebs(c *pass.Context, f *ir.Function) (webs []web) {
	k := newHandleKinds(c.M)
	inLocal := func(pointer *ir.Inst) bool {
		return pointer.Type != nil && pointer.PointsIntoFunction() && pointer.Root().IsLocal() && k.holdsHandles(pointer.Pointee())
	}
	isNode := func(inst *ir.Inst) bool {
		return k.isMisplaced(inst) || inst.Op == spirv.OpLoad && inLocal(inst.Arg(0))
	}
	neighbours := ir.Users{}
	connect := func(a, b *ir.Inst) {
		neighbours.Add(a, b)
		neighbours.Add(b, a)
	}
	var seeds []*ir.Inst
	for inst := range f.All() {
		for _, arg := range inst.Args() {
			if inLocal(arg) && !inst.Op.IsAccessChain() && !inst.Has(ir.Debug) {
				connect(inst, arg.Root())
			}
		}
		if k.isMisplaced(inst) {
			seeds = append(seeds, inst)
			for _, handle := range handlesInto(inst) {
				if isNode(uncopied(handle)) {
					connect(inst, uncopied(handle))
				}
			}
		}
	}
	seen := map[*ir.Inst]bool{}
	for _, seed := range seeds {
		if !seen[seed] {
			webs = append(webs, webAround(seed, neighbours, seen, isNode))
		}
	}
	return webs
}

func webAround(seed *ir.Inst, neighbours ir.Users, seen map[*ir.Inst]bool, isNode func(*ir.Inst) bool) web {
	w := web{nodes: []*ir.Inst{seed}}
	seen[seed] = true
	for i := 0; i < len(w.nodes); i++ {
		node := w.nodes[i]
		for _, next := range slices.Backward(neighbours[node]) {
			if !seen[next] {
				seen[next] = true
				w.nodes = append(w.nodes, next)
			}
		}
		switch {
		case node.IsLocal():
			w.opaque = w.opaque || node.Pointee().Innermost().IsAggregate() || node.NumArgs() > 0
			continue
		case !isNode(node):
			w.opaque = true
			continue
		case node.Op == spirv.OpStore:
			w.opaque = w.opaque || !node.Arg(0).Root().IsLocal() || node.Arg(1).Type.IsAggregate()
		default:
			w.opaque = w.opaque || node.Type.IsAggregate()
		}
		for _, handle := range handlesInto(node) {
			if handle = uncopied(handle); isNode(handle) || isUnassigned(handle) {
				continue
			}
			if o, ok := originOf(handle); ok {
				w.origins = append(w.origins, o)
			} else {
				w.opaque = true
			}
		}
	}
	return w
}

// varyingIndexes returns the places at which the indexes of the web's origins differ.
// It fails unless they are all the same variable, and differ only in the elements of arrays.
func (w *web) varyingIndexes() (places []int, ok bool) {
	if w.opaque || len(w.origins) == 0 {
		return nil, false
	}
	first := w.origins[0]
	if slices.ContainsFunc(w.origins, func(o origin) bool { return o.variable != first.variable || len(o.indexes) != len(first.indexes) }) {
		return nil, false
	}
	t := first.variable.Pointee()
	for i, index := range first.indexes {
		bits, _ := index.Bits()
		differs := func(o origin) bool {
			other, known := o.indexes[i].Bits()
			return !known || other != bits
		}
		if slices.ContainsFunc(w.origins, differs) {
			if t.Op == spirv.OpTypeStruct {
				return nil, false
			}
			places = append(places, i)
		}
		t = t.Member(uint32(bits))
	}
	return places, true
}

// resolveHandles removes each web whose handles all come from one variable. Their indexes
// go through phis, selects and locals in their stead, and a handle is taken from the
// variable where it is needed. An unassigned handle becomes one of the others.
func resolveHandles(c *pass.Context, f *ir.Function) {
	for _, w := range findWebs(c, f) {
		if places, ok := w.varyingIndexes(); ok && c.Change("handle-to-index") {
			resolveWeb(c, &w, places)
		}
	}
}

func resolveWeb(c *pass.Context, w *web, places []int) {
	m, model := c.M, w.origins[0]
	var flags ir.Flags
	for _, node := range w.nodes {
		for _, value := range append([]*ir.Inst{node}, handlesInto(node)...) {
			flags |= (value.Flags | uncopied(value).Flags) & ir.NonUniform
		}
	}
	indexes := make([]map[*ir.Inst]*ir.Inst, len(places))
	for i, place := range places {
		indexes[i] = passIndexes(c, w, place)
	}
	for _, node := range w.nodes {
		if node.Op == spirv.OpStore {
			node.Remove()
		}
		if node.Op == spirv.OpStore || node.IsLocal() {
			continue
		}
		at, handle := placeOf(node), model.variable
		if len(model.indexes) > 0 {
			handle = m.Emit(at, spirv.OpAccessChain, model.pointer.Type, slices.Concat([]*ir.Inst{handle}, model.indexes)...)
			handle.Flags = flags
			for i, place := range places {
				indexes[i][node].Flags |= flags
				handle.SetArg(1+place, indexes[i][node])
			}
		}
		if model.handle != model.pointer {
			handle = m.Emit(at, spirv.OpLoad, model.handle.Type, handle)
			handle.Flags = flags | model.handle.Flags&ir.Relaxed
		}
		node.ReplaceWith(handle)
	}
}

// passIndexes builds beside each node of a web a twin that passes one index of its handles, and returns them by node.
func passIndexes(c *pass.Context, w *web, place int) map[*ir.Inst]*ir.Inst {
	m, twins := c.M, map[*ir.Inst]*ir.Inst{}
	var twinType func(t *ir.Inst) *ir.Inst
	twinType = func(t *ir.Inst) *ir.Inst {
		if t.Op == spirv.OpTypeArray {
			return m.ArrayType(twinType(t.Arg(0)), t.Arg(1))
		}
		return m.UintType()
	}
	var twinPointer func(at, pointer *ir.Inst) *ir.Inst
	twinPointer = func(at, pointer *ir.Inst) *ir.Inst {
		if pointer.IsLocal() {
			if twins[pointer] == nil {
				twins[pointer] = pointer.Block.Fn.NewLocal(twinType(pointer.Pointee()))
			}
			return twins[pointer]
		}
		chain := m.Emit(at, spirv.OpAccessChain, nil, pointer.Args()...)
		chain.SetArg(0, twinPointer(chain, pointer.Arg(0)))
		chain.Type = m.PointerType(spirv.StorageClassFunction, chain.Indexed())
		return chain
	}
	indexOf := func(at, handle *ir.Inst) *ir.Inst {
		if handle = uncopied(handle); twins[handle] != nil {
			return twins[handle]
		}
		if o, ok := originOf(handle); ok {
			return m.AsUint(at, o.indexes[place])
		}
		return m.Uint(0)
	}
	for _, node := range w.nodes {
		switch node.Op {
		case spirv.OpPhi, spirv.OpSelect:
			twins[node] = chooseAlike(c, node, m.UintType())
		case spirv.OpLoad:
			twins[node] = m.Emit(node, spirv.OpLoad, m.UintType(), twinPointer(node, node.Arg(0)))
		}
	}
	for _, node := range w.nodes {
		switch node.Op {
		case spirv.OpPhi, spirv.OpSelect:
			for option, at := range optionsOf(node) {
				twins[node].SetArg(option, indexOf(at, node.Arg(option)))
			}
		case spirv.OpStore:
			m.Emit(node, spirv.OpStore, nil, twinPointer(node, node.Arg(0)), indexOf(node, node.Arg(1)))
		}
	}
	return twins
}
