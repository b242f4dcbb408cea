package ir

import "unsafe"

// In a huge function every walk would wait for memory: the gaps that removed code leaves keep the
// processor from guessing what comes next. So the walks tell it. A direction is +1, or -1 for backwards.

// Up to these sizes, of about 10 MB, the hints cost more than they save. A larger cache is often shared.
const (
	cachedBlocks = 1 << 14 // Of a function.
	cachedInsts  = 1 << 16 // Of a block.
)

// How far ahead a walk asks.
const (
	blocksAhead = 32
	instsAhead  = 64
)

const (
	blockSize = int(unsafe.Sizeof(Block{}))
	instSize  = int(unsafe.Sizeof(Inst{}))
)

// fetchBlock asks for a block that a walk which is at index i will come to.
//
//go:noinline
func fetchBlock(blocks []*Block, i, direction int) {
	if i += direction * blocksAhead; uint(i) < uint(len(blocks)) {
		prefetch(unsafe.Pointer(blocks[i]), 0, blockSize)
	}
}

// fetchCode is fetchBlock, and also asks for the instructions of a block that has arrived since.
func fetchCode(blocks []*Block, i, direction int) {
	fetchBlock(blocks, i, direction)
	if i += direction * blocksAhead / 2; uint(i) >= uint(len(blocks)) || blocks[i].First == nil {
		return
	}
	b := blocks[i]
	prefetch(unsafe.Pointer(b.Last), 0, instSize)
	if b.size > 1 { // Most lie close behind the first, among as many removed ones.
		prefetch(unsafe.Pointer(b.First), 0, 2*instSize*min(int(b.size), 16))
	}
}

// fetchNeighbour is for a search through so many blocks, which has no list of them. It goes by the order in which they were made.
func (b *Block) fetchNeighbour(blocks, direction int) {
	if blocks > cachedBlocks {
		prefetch(unsafe.Pointer(b), direction*blocksAhead*blockSize, blockSize)
	}
}

// fetchNear is the same for a walk through b that is at inst.
func (b *Block) fetchNear(inst *Inst, direction int) {
	if b.size > cachedInsts {
		prefetch(unsafe.Pointer(inst), direction*instsAhead*instSize, 2*instSize)
	}
}
