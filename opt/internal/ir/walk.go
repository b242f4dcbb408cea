package ir

import "iter"

// This file has the walks over a list of blocks. They are plain loops, unless the list is too long for the processor's caches.

// Walk yields blocks, for a loop that reads their instructions.
func Walk(blocks []*Block) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for i, b := range blocks {
			if len(blocks) > cachedBlocks {
				fetchCode(blocks, i, +1)
			}
			if !yield(b) {
				return
			}
		}
	}
}

// WalkBack is Walk from the last block to the first.
func WalkBack(blocks []*Block) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for i := len(blocks) - 1; i >= 0; i-- { //nolint:modernize // An iterator inside another makes every walk dearer.
			if len(blocks) > cachedBlocks {
				fetchCode(blocks, i, -1)
			}
			if !yield(blocks[i]) {
				return
			}
		}
	}
}

// Skim is Walk for a loop that seldom reads an instruction.
func Skim(blocks []*Block) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for i, b := range blocks {
			if len(blocks) > cachedBlocks {
				fetchBlock(blocks, i, +1)
			}
			if !yield(b) {
				return
			}
		}
	}
}

// SkimBack is Skim from the last block to the first.
func SkimBack(blocks []*Block) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for i := len(blocks) - 1; i >= 0; i-- { //nolint:modernize // An iterator inside another makes every walk dearer.
			if len(blocks) > cachedBlocks {
				fetchBlock(blocks, i, -1)
			}
			if !yield(blocks[i]) {
				return
			}
		}
	}
}
