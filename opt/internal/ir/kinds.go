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

// AllOf is All for the instructions of some kinds.
func (f *Function) AllOf(kinds Kinds) iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for _, b := range f.Blocks {
			if !b.MayHold(kinds) {
				continue
			}
			for inst := b.First; inst != nil; {
				next := inst.next
				if kindsOf(inst)&kinds != 0 && !yield(inst) {
					return
				}
				inst = next
			}
		}
	}
}
