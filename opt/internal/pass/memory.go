package pass

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// regions is a set of kinds of memory. Accesses to different ones never overlap.
type regions uint64

const (
	buffers regions = 1 << iota // Images too, since a texel buffer can be any buffer.
	shared
	interstage // Outputs, payloads and the like.
	firstVariable

	everything = ^regions(0)
	// variables has the bits that Function and Private variables take in turn.
	variables    = everything &^ (firstVariable - 1)
	variableBits = 61
)

// write is something that may have changed memory: a store, another instruction, or all that
// happens on the ways into a join. The writes before a point form a list, and the
// first on it that can touch a place names the contents of that place.
type write struct {
	prev    *write
	regions regions
	store   *ir.Inst  // Set if it is a store whose value later loads see.
	id      uint32    // Unique in the function.
	seenBy  *ir.Block // The last join that counted it.
}

// memory follows the writes along the simplifier's walk.
type memory struct {
	m          *ir.Module
	enabled    bool
	slab       ir.Slab[write]
	count      uint32
	last       *write
	atEnd      []*write  // By block order.
	inLoop     []regions // By the order of a loop's header.
	bits       ir.Table[regions]
	nextBit    int
	unobserved []*ir.Inst // Stores in this block that nothing can have read yet.
}

// maxWritesBack bounds the search for what a load sees, and maxUnobserved that for overwritten stores.
const maxWritesBack, maxUnobserved = 64, 16

func (mem *memory) begin(m *ir.Module, f *ir.Function) {
	mem.m, mem.enabled, mem.count, mem.nextBit, mem.last = m, m.IsStructured(), 0, 0, nil
	mem.slab.Reset()
	mem.bits.Reset()
	mem.atEnd, mem.inLoop = ir.Zeroed(mem.atEnd, len(f.Blocks)), ir.Zeroed(mem.inLoop, len(f.Blocks))
	mem.add(everything, nil)
	for b := range ir.WalkBack(f.Blocks) {
		if b.Loop == nil && !b.IsLoop() {
			continue
		}
		written := mem.inLoop[b.Order]
		for inst := range b.All() {
			if inst.Op == spirv.OpStore {
				written |= mem.regionsOf(inst.Arg(0))
			}
			if inst != b.Last && mem.m.Effect(inst) == spirv.Acts && (inst.Op != spirv.OpStore || m.AccessFlags(inst) != 0) {
				written |= mem.touchedBy(inst)
			}
		}
		if mem.inLoop[b.Order] = written; b.Loop != nil {
			mem.inLoop[b.Loop.Order] |= written
		}
	}
}

func (mem *memory) add(r regions, store *ir.Inst) {
	mem.count++
	mem.last = mem.slab.New(write{prev: mem.last, regions: r, store: store, id: mem.count})
}

// enter continues from the end of b's dominator, with one write for all that can happen in between.
func (mem *memory) enter(b *ir.Block) {
	mem.unobserved = mem.unobserved[:0]
	if b.Order == 0 {
		return
	}
	if len(b.Preds) == 1 {
		mem.last = mem.atEnd[b.Preds[0].Order]
		return
	}
	var written regions
	if b.IsLoop() {
		written = mem.inLoop[b.Order] | shared // A loop may be waiting for another invocation.
	}
	mem.last = mem.atEnd[b.Idom.Order]
	for _, pred := range b.Preds {
		for w := mem.atEnd[pred.Order]; w != nil && w != mem.last && w.seenBy != b; w = w.prev {
			w.seenBy = b
			written |= w.regions
		}
	}
	if written != 0 {
		mem.add(written, nil)
	}
}

func (mem *memory) leave(b *ir.Block) { mem.atEnd[b.Order] = mem.last }

func (mem *memory) regionsOf(pointer *ir.Inst) regions {
	root := pointer.Root()
	if mem.m.Raw { // Only a variable's storage class is true.
		if pointer = root; root.Op != spirv.OpVariable {
			return everything
		}
	}
	switch pointer.Type.Storage() {
	case spirv.StorageClassFunction, spirv.StorageClassPrivate:
		if root.Op != spirv.OpVariable {
			return variables
		}
		if mem.bits.Get(root) == 0 {
			mem.bits.Set(root, firstVariable<<(mem.nextBit%variableBits))
			mem.nextBit++
		}
		return mem.bits.Get(root)
	case spirv.StorageClassStorageBuffer, spirv.StorageClassUniform, spirv.StorageClassPhysicalStorageBuffer, spirv.StorageClassImage:
		return buffers
	case spirv.StorageClassWorkgroup:
		return shared
	case spirv.StorageClassOutput:
		return interstage
	}
	return everything &^ variables
}

// touchedBy returns what an instruction with effects may read or write.
func (mem *memory) touchedBy(inst *ir.Inst) regions {
	touched := everything &^ variables
	for arg := range inst.Operands() {
		if arg.Op == spirv.OpFunction { // A call, or a callback.
			return everything
		}
		if arg.Type != nil && arg.Type.IsPointer() {
			touched |= mem.regionsOf(arg)
		}
	}
	return touched
}

func (mem *memory) act(inst *ir.Inst) {
	mem.unobserved = mem.unobserved[:0]
	mem.add(mem.touchedBy(inst), nil)
}

// observe stands for an instruction that works across lanes or reads an image. Programs use the
// former to hand over shared memory within a subgroup.
func (mem *memory) observe() {
	mem.read(everything &^ variables)
	if mem.last.regions != shared || mem.last.store != nil {
		mem.add(shared, nil)
	}
}

// read notes that the stores to r so far may have been seen.
func (mem *memory) read(r regions) {
	kept := mem.unobserved[:0]
	for _, store := range mem.unobserved {
		if mem.regionsOf(store.Arg(0))&r == 0 {
			kept = append(kept, store)
		}
	}
	mem.unobserved = kept
}

// lastWrite returns the latest write that may touch r, and in it pointer unless that is nil.
func (mem *memory) lastWrite(r regions, pointer *ir.Inst) *write {
	w := mem.last
	for n := 0; n < maxWritesBack && w.prev != nil; n, w = n+1, w.prev {
		if w.regions&r != 0 && (w.store == nil || pointer == nil || compare(w.store.Arg(0), pointer) != apart) {
			break
		}
	}
	return w
}

// overlap is how one place lies to another.
type overlap uint8

const (
	unknown overlap = iota
	apart
	same
	contains // The second is the first, with further indexes.
)

// splitPointer returns the base of an access chain and its indexes. Any other pointer is its own base.
func splitPointer(pointer *ir.Inst) (base *ir.Inst, indexes []*ir.Inst) {
	if !pointer.Op.IsAccessChain() {
		return pointer, nil
	}
	return pointer.Arg(0), pointer.Args()[1:]
}

func compare(p, q *ir.Inst) overlap {
	pBase, pIndexes := splitPointer(p)
	qBase, qIndexes := splitPointer(q)
	if pBase != qBase {
		if pRoot, qRoot := p.Root(), q.Root(); pRoot != qRoot && ownsMemory(pRoot) && ownsMemory(qRoot) {
			return apart
		}
		return unknown
	}
	result := same
	t := pBase.Pointee()
	for i := range min(len(pIndexes), len(qIndexes)) {
		a, aKnown := pIndexes[i].IndexBelow(1 << 31)
		b, bKnown := qIndexes[i].IndexBelow(1 << 31)
		switch differ := aKnown && bKnown && a != b; {
		case pIndexes[i] == qIndexes[i] || aKnown && bKnown && !differ:
		case t.Op != spirv.OpTypeStruct && isBlock(t.Innermost()):
			return unknown // Two descriptors may be one buffer, at any offsets.
		case differ:
			return apart
		default:
			result = unknown
		}
		t = t.Member(a)
	}
	switch {
	case result == unknown || len(pIndexes) > len(qIndexes):
		return unknown
	case len(pIndexes) < len(qIndexes):
		return contains
	}
	return same
}

func isBlock(t *ir.Inst) bool {
	return t.Has(ir.Decorated) && (t.IsDecorated(spirv.DecorationBlock) || t.IsDecorated(spirv.DecorationBufferBlock))
}

// ownsMemory tells whether root is a variable that no other variable overlaps. Two bindings may be one buffer.
func ownsMemory(root *ir.Inst) bool {
	if root.Op != spirv.OpVariable || root.Has(ir.Decorated) && root.IsDecorated(spirv.DecorationAliased) {
		return false
	}
	switch root.Storage() {
	case spirv.StorageClassFunction, spirv.StorageClassPrivate, spirv.StorageClassOutput:
		return true
	case spirv.StorageClassWorkgroup:
		return !isBlock(root.Pointee().Innermost()) // Such blocks overlay each other.
	}
	return false
}
