package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
)

// maxRounds bounds how often the passes repeat on one function. Most settle in three rounds.
const maxRounds = 12

// Optimize is -O.
var Optimize = optimizeFor(speed, always)

// Shrink lists the ways to a small module. No estimate of what inlining saves
// is as good as trying, so -Os runs each and keeps the best.
var Shrink = []*Pass{optimizeFor(size, whereSmaller), optimizeFor(size, always)}

func optimizeFor(g goal, policy inlinePolicy) *Pass {
	inlineCalls := &Pass{Name: Inline.Name, Module: func(c *Context) { inline(c, policy) }}
	return &Pass{Name: "optimize", Sequence: true, Module: func(c *Context) {
		defer c.aimFor(g)()
		c.Run(UnifyConstants)
		c.Run(SweepFunctions)
		if c.M.Raw {
			c.Run(FixStorageClasses)
		}
		if g == size {
			c.Run(PassByValue)
		}
		c.Run(inlineCalls)
		c.Run(SweepFunctions)
		c.Run(Localize)
		for _, f := range c.M.Functions {
			if len(f.Blocks) > 0 {
				c.polish(f)
			}
		}
		c.Run(SweepFunctions)
		if g == size && c.run(DropMembers, nil) {
			c.Run(Sweep)
		}
		c.Run(SweepGlobals)
	}}
}

// aimFor sets the goal until the function that it returns is called.
func (c *Context) aimFor(g goal) (restore func()) {
	old := c.goal
	c.goal, c.folder.Thrifty = g, g != onePass
	return func() { c.goal, c.folder.Thrifty = old, old != onePass }
}

// polish settles f, and again whenever one of the passes that cost much and seldom apply has changed it.
func (c *Context) polish(f *ir.Function) {
	for range maxRounds {
		if c.settle(f, maxRounds); !c.run(TrimLanes, f) && !c.run(LoopConstants, f) {
			return
		}
	}
	c.run(Sweep, f)
}

// settle repeats the passes on f until they have nothing left to do, or for that many rounds.
func (c *Context) settle(f *ir.Function, rounds int) {
	round := [...]*Pass{Split, Promote, Simplify, Sweep, Restructure, MergeBlocks, ConvertIfs, Unroll, PropagateArrays}
	firstSweep := slices.Index(round[:], Sweep) // It counts the uses that some rules wait for.
	idle := 0                                   // Passes in a row that have nothing left to do.
	for i := 0; i < rounds*len(round) && idle < len(round); i++ {
		p := round[i%len(round)]
		switch changed := c.run(p, f) || i == firstSweep; {
		case !changed:
			idle++
		case p == Simplify || p == Sweep: // These follow up their own changes.
			idle = 1
		default:
			idle = 0
		}
	}
}
