package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
)

// Replay is the run of a plan on one module, to be repeated up to any rewrite.
type Replay struct {
	Rewrites int

	plan   Plan
	way    int // The one that won the whole run. Part of a run might favour another.
	module []byte
	c      *pass.Context
}

// Stage is a module part of the way through a run.
type Stage struct {
	*Result
	Encoded []byte   // The module before any flag has renumbered its ids.
	Origins []uint32 // For the ids of Encoded, as from ir.Module.Origins. The stages of a replay agree on them.
}

// Record runs the plan. Where Run would leave the module unchanged with a warning, that is an error.
func (p *Plan) Record(ctx context.Context, module []byte) (*Replay, error) {
	if err := p.checkVersion(module); err != nil {
		return nil, err
	}
	module, _, err := p.prepare(module)
	if err != nil {
		return nil, err
	}
	r := &Replay{plan: *p, module: module, c: &pass.Context{M: new(ir.Module)}}
	want, err := p.smallest(ctx, r.c, module)
	if err != nil {
		return nil, err
	}
	if r.Rewrites = want.Rewrites; r.Rewrites == 0 {
		return nil, errors.New("the flags make no rewrites")
	}
	for r.way = range Shrink {
		if got, err := p.attempt(ctx, r.c, module, r.way); err != nil || got.Rewrites == want.Rewrites && bytes.Equal(got.Module, want.Module) {
			return r, err
		}
	}
	// Leaving the step out has won.
	r.plan.steps = slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return len(s.ways) > 1 })
	return r, nil
}

// Stage returns the module after so many rewrites.
func (r *Replay) Stage(ctx context.Context, rewrites int) (*Stage, error) {
	r.plan.Options.LimitRewrites, r.plan.Options.MaxRewrites = true, rewrites
	result, err := r.plan.attempt(ctx, r.c, r.module, r.way)
	switch {
	case err != nil:
		return nil, fmt.Errorf("after rewrite %d: %w", rewrites, err)
	case result.Rewrites != rewrites:
		return nil, &faultError{fmt.Sprintf("asked for %d rewrites, the passes made %d", rewrites, result.Rewrites)}
	}
	stage := &Stage{result, result.Module, r.c.M.Origins()}
	return stage, r.plan.finish(result)
}
