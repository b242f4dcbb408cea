package ir

import (
	"iter"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Kinds is a set of kinds of instruction that few blocks have. A block
// remembers which it has ever held, so that a search for them can pass it by.
type Kinds uint8

// The kinds.
const (
	Calls  Kinds = 1 << iota
	Copies       // Of objects and of memory.
	Images       // What makes, reads or writes one.
	Exotic       // Whatever belongs to OpenCL, to an extension, or to an instruction set other than GLSL's.
	Chains
	Builders // What puts a composite together from parts.
)

var kindsByOp = func() (table [spirv.OpPtrDiff + 1]Kinds) {
	for op := range spirv.Op(len(table)) {
		switch {
		case op == spirv.OpFunctionCall:
			table[op] = Calls
		case op == spirv.OpCopyObject || op == spirv.OpCopyMemory:
			table[op] = Copies
		case op.IsAccessChain() || op == spirv.OpPtrAccessChain || op == spirv.OpInBoundsPtrAccessChain:
			table[op] = Chains
		case op == spirv.OpCompositeConstruct || op == spirv.OpCompositeInsert || op == spirv.OpVectorShuffle:
			table[op] = Builders
		case spirv.OpSampledImage <= op && op <= spirv.OpImageQuerySamples:
			table[op] = Images
		case op == spirv.OpExtInst || spirv.OpEnqueueMarker <= op && op < spirv.OpGroupNonUniformElect:
			table[op] = Exotic
		}
	}
	return table
}()

func kindsOf(inst *Inst) Kinds {
	switch {
	case int(inst.Op) >= len(kindsByOp):
		return Exotic
	case inst.Has(GLSL):
		return 0
	}
	return kindsByOp[inst.Op]
}

// MayHold tells whether b may have an instruction of any of the kinds.
func (b *Block) MayHold(kinds Kinds) bool { return b.holds&kinds != 0 }

// MayHold tells whether any block of f may.
func (f *Function) MayHold(kinds Kinds) bool {
	for b := range Skim(f.Blocks) {
		if b.MayHold(kinds) {
			return true
		}
	}
	return false
}

// LastOf returns the last instruction of some kinds among end, which may be nil, and those before it in its block.
func LastOf(kinds Kinds, end *Inst) *Inst {
	if end == nil || !end.Block.MayHold(kinds) {
		return nil
	}
	inst := end
	for ; inst != nil && kindsOf(inst)&kinds == 0; inst = inst.prev {
		end.Block.fetchNear(inst, -1)
	}
	return inst
}

// AllOf is All for the instructions of some kinds.
func (f *Function) AllOf(kinds Kinds) iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for b := range Skim(f.Blocks) {
			if !b.MayHold(kinds) {
				continue
			}
			for inst := b.First; inst != nil; {
				b.fetchNear(inst, +1)
				next := inst.next
				if kindsOf(inst)&kinds != 0 && !yield(inst) {
					return
				}
				inst = next
			}
		}
	}
}
