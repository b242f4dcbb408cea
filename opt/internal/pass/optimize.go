package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
)

// Schedule is the order of the passes in -O, around the Round of its policy.
type Schedule struct {
	Policy
	Start  []*Pass
	Polish []*Pass // They cost much and seldom apply, so they wait until a function has settled.
	End    []*Pass
}

// maxRounds bounds how often the passes repeat on one function. Most settle in three rounds.
const maxRounds = 12

// Optimize returns the pass that carries out a schedule.
func Optimize(s *Schedule) *Pass {
	return &Pass{Name: "optimize", Sequence: true, Module: func(c *Context, _ *Policy) {
		c.Run(&s.Policy, s.Start...)
		for _, f := range c.M.Functions {
			if len(f.Blocks) > 0 {
				s.polish(c, f)
			}
		}
		c.Run(&s.Policy, s.End...)
		c.TryInlining = c.TryInlining || s.KeepCalls && mayShrinkInlined(c)
	}}
}

func (s *Schedule) polish(c *Context, f *ir.Function) {
	left := allWork
	for range maxRounds {
		settle(c, f, &s.Policy, maxRounds, left)
		applied := slices.IndexFunc(s.Polish, func(p *Pass) bool { return c.RunOn(f, &s.Policy, p) })
		if applied < 0 {
			return
		}
		left = s.Polish[applied].leaves
	}
	c.RunOn(f, &s.Policy, Sweep)
}

// work is what the changes of a pass leave for Simplify and Sweep, which cost far more than the other passes
// of a round. A pass that declares too little misses an optimization, and does no other harm.
type work uint8

const (
	allWork       work = iota
	unsettledWork      // Only at phis, at branches, and at the instructions that it has marked Unsettled.
	noWork
)

func leaving(w work, p *Pass) *Pass {
	p.leaves = w
	return p
}

// Settle repeats the round of a policy on f until it has nothing left to do.
func Settle(c *Context, f *ir.Function, policy *Policy) { settle(c, f, policy, maxRounds, allWork) }

func settle(c *Context, f *ir.Function, policy *Policy, rounds int, left work) {
	round := policy.Round
	simplifyDue, sweepDue := left, left != noWork
	thorough := policy.Small || policy.Exhaustive || c.FastMath // Regrouped products often equal settled ones.
	idle := 0                                                   // Passes in a row that have nothing left to do.
	for i := 0; i < rounds*len(round) && idle < len(round); i++ {
		p := round[i%len(round)]
		if idle++; p == Simplify && simplifyDue == noWork || p == Sweep && !sweepDue {
			continue
		}
		run := p
		if p == Simplify && simplifyDue == unsettledWork && !thorough {
			run = touchUp
		}
		if c.RunOn(f, policy, run) {
			idle, simplifyDue, sweepDue = 0, min(simplifyDue, p.leaves), sweepDue || p.leaves != noWork
		}
		switch p { // These two follow up their own changes.
		case Simplify:
			simplifyDue = noWork
		case Sweep:
			if sweepDue = false; i < len(round) && left != noWork { // It has counted the uses that some rules wait for.
				idle, simplifyDue = 0, min(simplifyDue, unsettledWork)
			}
		}
	}
}
