package hlsl

import (
	"iter"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// A handle is a value that Vulkan wants to trace to its descriptor at compile time: an image,
// a sampler, an acceleration structure, or a logical pointer. It may not go through
// a phi, a select or a variable.

// handleKinds remembers which types are or hold handles.
type handleKinds struct {
	m     *ir.Module
	known map[*ir.Inst]bool
}

func newHandleKinds(m *ir.Module) handleKinds { return handleKinds{m, map[*ir.Inst]bool{}} }

func (k handleKinds) holdsHandles(t *ir.Inst) bool {
	if t == nil || !t.Has(ir.Opaque) {
		return false
	}
	switch t.Op {
	case spirv.OpTypeImage, spirv.OpTypeSampler, spirv.OpTypeSampledImage:
		return k.m.IsStructured() && !k.m.HasCapability(spirv.CapabilityBindlessTextureNV)
	case spirv.OpTypeAccelerationStructureKHR:
		return true
	case spirv.OpTypePointer:
		return !k.m.MayMerge(t)
	case spirv.OpTypeArray, spirv.OpTypeStruct:
		if _, known := k.known[t]; !known {
			k.known[t] = slices.ContainsFunc(t.Args(), k.holdsHandles)
		}
		return k.known[t]
	}
	return false
}

// isMisplaced tells whether inst takes a handle through a phi, a select or memory.
func (k handleKinds) isMisplaced(inst *ir.Inst) bool {
	if inst.Op == spirv.OpStore {
		return k.holdsHandles(inst.Arg(1).Type)
	}
	return (inst.Op == spirv.OpPhi || inst.Op == spirv.OpSelect) && k.holdsHandles(inst.Type)
}

// separateHandles takes apart the aggregates with handles that folding cannot see through:
// those in phis, selects, loads and stores. Each run takes off one level.
func separateHandles(c *pass.Context, f *ir.Function) {
	k, m := newHandleKinds(c.M), c.M
	mayAdd := func(n int) bool { return c.Grow(n) && c.Change("separate-handles") }
	var loads []*ir.Inst
	for inst := range f.All() {
		switch {
		case inst.Op == spirv.OpLoad && k.holdsHandles(inst.Type) && inst.Type.Members() > 0:
			loads = append(loads, inst)
		case !k.isMisplaced(inst):
		case inst.Op == spirv.OpStore:
			if n := inst.Arg(1).Type.Members(); n > 0 && mayAdd(3*n) {
				for i := range uint32(n) {
					m.Emit(inst, spirv.OpStore, nil, m.MemberPointer(inst, inst.Arg(0), i), m.Extract(inst, inst.Arg(1), i))
				}
				inst.Remove()
			}
		case inst.Type.Members() > 0 && mayAdd(inst.Type.Members()*(1+inst.NumArgs())):
			chooseMembers(c, inst)
		}
	}
	if len(loads) == 0 {
		return
	}
	users := ir.FindUsers(f.All(), func(value *ir.Inst) bool { return value.Type.IsAggregate() })
	for _, load := range loads {
		if mayAdd(2 * users.MembersUsed(load)) {
			users.LoadMembers(m, load)
		}
	}
	pass.DropRemoved(c.M)
}

// chooseMembers replaces a phi or select of aggregates by one for each member.
func chooseMembers(c *pass.Context, choice *ir.Inst) {
	members := make([]*ir.Inst, choice.Type.Members())
	for i := range members {
		members[i] = chooseAlike(c, choice, choice.Type.Member(uint32(i)))
		for option, at := range optionsOf(choice) {
			members[i].SetArg(option, c.M.Extract(at, choice.Arg(option), uint32(i)))
		}
	}
	choice.ReplaceWith(c.M.Emit(placeOf(choice), spirv.OpCompositeConstruct, choice.Type, members...))
}

// chooseAlike adds a phi or select that decides as choice does, among values of type t. The caller sets them.
func chooseAlike(c *pass.Context, choice, t *ir.Inst) *ir.Inst {
	if choice.Op == spirv.OpPhi {
		return choice.Block.NewPhi(t)
	}
	return c.M.Emit(choice, spirv.OpSelect, t, choice.Args()...)
}

// optionsOf yields the operands that a phi or select chooses among, each with the instruction before which it is needed.
func optionsOf(choice *ir.Inst) iter.Seq2[int, *ir.Inst] {
	return func(yield func(int, *ir.Inst) bool) {
		if choice.Op == spirv.OpSelect {
			_ = yield(1, choice) && yield(2, choice)
			return
		}
		for i, pred := range choice.Block.Preds {
			if !yield(i, pred.Last) {
				return
			}
		}
	}
}

// placeOf returns the instruction before which code can stand in for inst.
func placeOf(inst *ir.Inst) *ir.Inst {
	if inst.Op == spirv.OpPhi {
		return inst.Block.FirstAfterPhis()
	}
	return inst
}

// unrollForHandles asks for the loops to be unrolled in which a handle or a texel offset
// depends on the turn, unless the source forbids it. Each run marks the innermost.
func unrollForHandles(c *pass.Context, f *ir.Function) {
	k := newHandleKinds(c.M)
	for inst := range f.All() {
		indexesLocal := inst.Op.IsAccessChain() && inst.Root().IsLocal() && k.holdsHandles(inst.Root().Pointee()) && !inst.HasPromotableIndexes()
		if !indexesLocal && !needsConstantOffset(inst) && (inst.Op == spirv.OpStore || !k.isMisplaced(inst)) {
			continue
		}
		if header := inst.Block.InnermostLoop(); header != nil && header.Hints() == 0 && c.Change("hint-unroll") {
			header.SetHints(spirv.LoopControlUnroll)
		}
	}
}

// needsConstantOffset tells whether inst has a run-time texel offset, which Vulkan allows only in gathers.
func needsConstantOffset(inst *ir.Inst) bool {
	switch inst.Op {
	case spirv.OpImageGather, spirv.OpImageDrefGather, spirv.OpImageSparseGather, spirv.OpImageSparseDrefGather:
		return false
	}
	offset := inst.TexelOffset()
	return offset != nil && offset.Block != nil
}

// loadAtomicImages lets OpImageTexelPointer take an image for a while, where it has a pointer
// to a copy of one. That use would keep the copy in memory. pointAtImages undoes it.
func loadAtomicImages(c *pass.Context) {
	var texels []*ir.Inst
	written := map[*ir.Inst]bool{}
	for inst := range c.M.All() {
		switch inst.Op {
		case spirv.OpStore, spirv.OpCopyMemory:
			written[inst.Arg(0).Root()] = true
		case spirv.OpImageTexelPointer:
			texels = append(texels, inst)
		}
	}
	for _, texel := range texels {
		if p := texel.Arg(0); written[p.Root()] && p.Pointee() != nil && c.Change("load-image") {
			texel.SetArg(0, c.M.Emit(texel, spirv.OpLoad, p.Pointee(), p))
		}
	}
}

func pointAtImages(c *pass.Context, f *ir.Function) {
	for inst := range f.All() {
		if inst.Op != spirv.OpImageTexelPointer || inst.Arg(0).Type.IsPointer() {
			continue
		}
		if o, ok := originOf(uncopied(inst.Arg(0))); ok && c.Change("point-at-image") {
			inst.UniformAs(inst.Arg(0), o.handle).SetArg(0, o.pointer)
		}
	}
}

// spreadNonUniform marks the sampled image or image that is made from a non-uniform
// handle, as Vulkan requires. The compiler could not, if the handle came through a variable.
func spreadNonUniform(c *pass.Context, f *ir.Function) {
	isNonUniform := func(value *ir.Inst) bool { return value.Has(ir.NonUniform) }
	for inst := range f.All() {
		if (inst.Op == spirv.OpSampledImage || inst.Op == spirv.OpImage) && !isNonUniform(inst) &&
			slices.ContainsFunc(inst.Args(), isNonUniform) && c.Change("non-uniform") {
			inst.Flags |= ir.NonUniform
		}
	}
}
