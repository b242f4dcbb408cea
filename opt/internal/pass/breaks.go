package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// NestBreaks removes the switches with one case that early returns leave behind, which drivers compile as loops with flags.
// What follows each break becomes the other arm of the branch that decides on it. That needs paths
// which never meet again once one of them could break. In a loop the switch stays: without it, drivers unroll the loop.
var NestBreaks = leaving(noWork, OnFunctions("nest-breaks", nestBreaks))

// maxBreaks bounds the nesting that one switch can turn into.
const maxBreaks = 16

func nestBreaks(c *Context, f *ir.Function) {
	touched := len(f.Blocks) // The analysis is outdated from this block on, until the next run.
	for header := range ir.SkimBack(f.Blocks) {
		if !header.IsSwitch() || len(header.Succs) != 1 || header.Loop != nil {
			continue
		} else if len(header.Merge.Preds) > maxBreaks || header.Merge.Order > touched {
			continue
		}
		if forks := forksOf(header); len(forks) > 0 && c.Change("nest-breaks") {
			nest(header, forks)
			touched = header.Order
		}
	}
}

// forksOf returns the branches of a switch that lead to a break, the last first, or nil if one cannot take a new merge block.
func forksOf(header *ir.Block) (forks []*ir.Block) {
	for _, b := range header.Merge.Preds {
		if b.Merge != nil || b.Dead || !isJump(b) && (b.Last.Op != spirv.OpBranchConditional || b.Succs[0] == b.Succs[1]) {
			return nil
		} else if !isJump(b) {
			forks = append(forks, b)
		}
		for around := b.Header; around != header; around = around.Header {
			if around.IsLoop() || around.IsSwitch() || !hasSimpleMerge(around) {
				return nil
			}
			forks = append(forks, around)
		}
	}
	slices.SortFunc(forks, func(a, b *ir.Block) int { return b.Order - a.Order })
	return slices.Compact(forks)
}

// nest gives each fork a merge block at which the breaks below it meet.
func nest(header *ir.Block, forks []*ir.Block) {
	type exit struct{ from, analyzed *ir.Block } // A new block stands where its fork does in the dominator tree.
	merge := header.Merge
	var exits []exit
	for _, b := range merge.Preds {
		exits = append(exits, exit{b, b})
	}
	header.SetMerge(nil)
	header.Jump(header.Succs[0])
	for _, fork := range forks {
		var below []*ir.Block
		exits = slices.DeleteFunc(exits, func(e exit) bool {
			if fork.Dominates(e.analyzed) {
				below = append(below, e.from)
			}
			return fork.Dominates(e.analyzed)
		})
		join := merge.JoinEdges(below)
		fork.MoveMerge(join)
		exits = append(exits, exit{join, fork})
	}
}
