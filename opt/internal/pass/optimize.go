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
	}}
}

func (s *Schedule) polish(c *Context, f *ir.Function) {
	for range maxRounds {
		if Settle(c, f, &s.Policy); !slices.ContainsFunc(s.Polish, func(p *Pass) bool { return c.RunOn(f, &s.Policy, p) }) {
			return
		}
	}
	c.RunOn(f, &s.Policy, Sweep)
}

// Settle repeats the round of a policy on f until it has nothing left to do.
func Settle(c *Context, f *ir.Function, policy *Policy) { settleWithin(c, f, policy, maxRounds) }

func settleWithin(c *Context, f *ir.Function, policy *Policy, rounds int) {
	round := policy.Round
	firstSweep := slices.Index(round, Sweep) // It counts the uses that some rules wait for.
	idle := 0                                // Passes in a row that have nothing left to do.
	for i := 0; i < rounds*len(round) && idle < len(round); i++ {
		p := round[i%len(round)]
		switch changed := c.RunOn(f, policy, p) || i == firstSweep; {
		case !changed:
			idle++
		case p == Simplify || p == Sweep: // These follow up their own changes.
			idle = 1
		default:
			idle = 0
		}
	}
}
