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

	// SkipFlag is the narrowest flag that turns the rewrite off. Avoided tells whether the
	// result with that flag is no longer interesting: another rewrite may do the same.
	SkipFlag string
	Avoided  bool

	Tests int // How often the test has run.
}

// Bisect optimizes module with flags, which are those of opt.ParseFlags, and finds the first rewrite after
// which test finds it interesting. Where the verdict changes more than once, it finds one such change.
// The test runs at most five times more than the binary logarithm of the number of rewrites.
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
	if c.Diff, err = diff(before, after); err != nil {
		return nil, err
	}
	if c.SkipFlag, c.Avoided, err = o.findSkipFlag(ctx, module, *plan, c); err != nil {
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

// findSkipFlag tries to leave out the culprit's rule, if that is a folding rule, and then its whole pass.
func (o oracle) findSkipFlag(ctx context.Context, module []byte, plan pipeline.Plan, c *Culprit) (flag string, avoided bool, err error) {
	names, skipped := []string{c.Pass}, plan.Options.Skip
	if slices.Contains(fold.RuleNames(), c.Rule) {
		names = []string{c.Rule, c.Pass}
	}
	for _, name := range names {
		plan.Options.Skip = append(slices.Clip(skipped), name)
		result, err := plan.Run(ctx, module)
		if err != nil {
			continue // The flags cannot do without it.
		}
		if interesting, err := o.ask(ctx, result.Module); err != nil || !interesting {
			return "--skip-pass=" + name, true, err
		}
	}
	return "--skip-pass=" + names[0], false, ctx.Err()
}
