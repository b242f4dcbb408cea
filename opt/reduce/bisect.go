package reduce

import (
	"context"
	"errors"
	"slices"

	"github.com/spvd/spvd/opt/internal/fold"
	"github.com/spvd/spvd/opt/internal/pipeline"
)

// Culprit is the rewrite that makes a module interesting.
type Culprit struct {
	Number, Rewrites int // Its place among all the rewrites of the run, counted from 1.
	Pass, Rule       string
	Before, After    []byte // The whole module, just before and after it.
	Diff             string // From Before to After, as a unified diff of assembly with the ids of Before.

	// SkipFlag is the narrowest flag that turns the rewrite off, or "" if the flags require it. Avoided
	// tells whether the result with that flag is no longer interesting: another rewrite may do the same.
	SkipFlag string
	Avoided  bool

	Tests int // How often the test has run.
}

// Bisect optimizes module with flags, which are those of opt.ParseFlags, and finds the first rewrite after
// which test finds it interesting. Where the verdict changes more than once, it finds one such change.
// For n rewrites the test runs at most ⌈log₂ n⌉ + 4 times.
//
// If the optimized module is not interesting, the error is ErrNotInteresting.
func Bisect(ctx context.Context, module []byte, flags []string, test Test) (*Culprit, error) {
	plan, err := pipeline.Parse(flags)
	if err != nil {
		return nil, err
	}
	replay, err := plan.Record(ctx, module)
	if err != nil {
		return nil, err
	}
	o := newOracle(test)
	before, after, err := o.bisect(ctx, replay)
	if err != nil {
		return nil, err
	}
	c := &Culprit{
		Number: after.Rewrites, Rewrites: replay.Rewrites, Pass: after.LastRewrite.Pass, Rule: after.LastRewrite.Rule,
		Before: before.Module, After: after.Module,
	}
	if c.Diff, err = changes(before, after); err != nil {
		return nil, err
	}
	if err := o.findSkipFlag(ctx, module, flags, c); err != nil {
		return nil, err
	}
	c.Tests = o.runs()
	return c, nil
}

// bisect returns two neighbouring stages of the run, of which only the second is interesting.
func (o oracle) bisect(ctx context.Context, replay *pipeline.Replay) (good, bad *pipeline.Stage, err error) {
	probe := func(rewrites int) error {
		stage, err := replay.Stage(ctx, rewrites)
		if err != nil {
			return err
		}
		interesting, err := o.ask(ctx, stage.Module)
		if interesting {
			bad = stage
		} else {
			good = stage
		}
		return err
	}
	if err := probe(replay.Rewrites); err != nil {
		return nil, nil, err
	} else if bad == nil {
		return nil, nil, ErrNotInteresting
	}
	if err := probe(0); err != nil {
		return nil, nil, err
	} else if good == nil {
		return nil, nil, errors.New("interesting before the first rewrite: no pass is the cause")
	}
	for bad.Rewrites-good.Rewrites > 1 {
		if err := probe((good.Rewrites + bad.Rewrites) / 2); err != nil {
			return nil, nil, err
		}
	}
	return good, bad, nil
}

// findSkipFlag tries to leave out the culprit's rule, and then its whole pass.
func (o oracle) findSkipFlag(ctx context.Context, module []byte, flags []string, c *Culprit) error {
	names := []string{c.Pass}
	if slices.Contains(fold.RuleNames(), c.Rule) {
		names = []string{c.Rule, c.Pass}
	}
	for _, name := range names {
		flag := "--skip-pass=" + name
		plan, err := pipeline.Parse(append(slices.Clip(flags), flag))
		if err != nil {
			continue // The result would be wrong without it.
		}
		result, err := plan.Run(ctx, module)
		if err != nil {
			continue // Likewise, but only with these flags.
		}
		interesting, err := o.ask(ctx, result.Module)
		if c.Avoided = !interesting; c.Avoided || c.SkipFlag == "" {
			c.SkipFlag = flag
		}
		if c.Avoided || err != nil {
			return err
		}
	}
	return ctx.Err()
}
