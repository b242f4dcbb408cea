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
	stirred := true
	for range maxRounds {
		settle(c, f, &s.Policy, maxRounds, stirred)
		applied := slices.IndexFunc(s.Polish, func(p *Pass) bool { return c.RunOn(f, &s.Policy, p) })
		if applied < 0 {
			return
		}
		stirred = !s.Polish[applied].tidy
	}
	c.RunOn(f, &s.Policy, Sweep)
}

// tidily declares that the changes of p leave no work for Simplify and Sweep, which cost far more than
// the other passes of a round. Where that is wrong it misses an optimization, and does no other harm.
func tidily(p *Pass) *Pass {
	p.tidy = true
	return p
}

// Settle repeats the round of a policy on f until it has nothing left to do.
func Settle(c *Context, f *ir.Function, policy *Policy) { settle(c, f, policy, maxRounds, true) }

// settle starts without Simplify and Sweep unless f is stirred: new, or changed by a pass that is not tidy.
func settle(c *Context, f *ir.Function, policy *Policy, rounds int, stirred bool) {
	round := policy.Round
	simplifyDue, sweepDue := stirred, stirred
	idle := 0 // Passes in a row that have nothing left to do.
	for i := 0; i < rounds*len(round) && idle < len(round); i++ {
		p := round[i%len(round)]
		if idle++; p == Simplify && !simplifyDue || p == Sweep && !sweepDue {
			continue
		}
		if c.RunOn(f, policy, p) {
			idle, simplifyDue, sweepDue = 0, simplifyDue || !p.tidy, sweepDue || !p.tidy
		}
		switch p { // These two follow up their own changes.
		case Simplify:
			simplifyDue = false
		case Sweep:
			if sweepDue = false; i < len(round) && stirred { // It has counted the uses that some rules wait for.
				idle, simplifyDue = 0, true
			}
		}
	}
}
