package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/store"
)

// produce fetches or computes what the local store lacked, and stores it.
func (e *Engine) produce(ctx context.Context, who Caller, a *Action, t *ticket) (Result, error) {
	if result, ok := e.local(a); ok { // An equal flight has landed since the caller looked.
		return result, nil
	}
	if result, ok := e.remote(ctx, who, a); ok {
		return result, nil
	}
	output, err := e.compute(ctx, who, a, t)
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, ErrDeclined) {
			e.log.Warn("failed", "action", a.Kind.Name, "path", who.Path, "error", err)
		}
		return Result{}, err
	}
	e.log.Info("done", "action", a.Kind.Name, "path", who.Path, "bytes", len(output.Data), "took", output.Took)
	return e.keep(who, a, output), nil
}

func (e *Engine) local(a *Action) (Result, bool) {
	value, _ := e.store.Get(a.Key())
	kind, output, ok := decodeEntry(value)
	return Result{output, a.Key(), client.Hit}, ok && kind == a.Kind
}

func (e *Engine) remote(ctx context.Context, who Caller, a *Action) (Result, bool) {
	value := a.fromTeam
	if tier := e.tier(who.Team); tier != nil && !a.askedTeam {
		value, _ = tier.Get(ctx, a.Key(), e.teamWait(a.Time))
	}
	kind, output, ok := decodeEntry(value)
	if !ok || kind != a.Kind {
		return Result{}, false
	}
	e.store.Put(a.Key(), value)
	return Result{output, a.Key(), client.RemoteHit}, true
}

// Prefetch asks a team tier for many actions at once, so that Do need not ask for each.
func (e *Engine) Prefetch(ctx context.Context, team Team, actions []*Action) {
	tier := e.tier(team)
	if tier == nil || len(actions) == 0 {
		return
	}
	keys := make([]store.Key, len(actions))
	var work time.Duration
	for i, a := range actions {
		keys[i] = a.Key()
		work += a.Time
	}
	found := tier.GetMany(ctx, keys, e.teamWait(work/time.Duration(min(e.options.Workers, len(keys)))))
	for _, a := range actions {
		a.askedTeam, a.fromTeam = true, found[a.Key()]
	}
}

func (e *Engine) teamWait(computing time.Duration) time.Duration {
	if e.options.TeamWait == AutoWait {
		return computing
	}
	return e.options.TeamWait
}

func (e *Engine) keep(who Caller, a *Action, output Output) Result {
	result := Result{output, a.Key(), client.Miss}
	e.store.Put(result.Key, append(encodeHead(a.Kind, output), output.Data...))
	e.upload(who.Team, a.Kind, result)
	return result
}

func (e *Engine) upload(team Team, kind Kind, result Result) {
	if tier := e.tier(team); tier != nil && !team.readOnly {
		tier.Put(result.Key, append(encodeHead(kind, result.Output), result.Data...))
	}
}

// compute runs a in a slot. Neither a panic nor an endless loop there keeps the slot.
func (e *Engine) compute(ctx context.Context, who Caller, a *Action, t *ticket) (Output, error) {
	if err := e.scheduler.acquire(ctx, t); err != nil {
		return Output{}, err
	}
	defer e.scheduler.release(t)
	if limit := e.options.JobTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}

	var output Output
	failure := make(chan error, 1)
	began := time.Now()
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				e.log.Error("crashed", "action", a.Kind.Name, "path", who.Path, "cause", cause, "stack", string(debug.Stack()))
				failure <- fmt.Errorf("spvd %w: %v", ErrCrashed, cause)
			}
		}()
		var err error
		output, err = e.run(ctx, who, a)
		failure <- err
	}()
	var err error
	select {
	case err = <-failure:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return Output{}, fmt.Errorf("%w within %v (the setting job_timeout)", ErrTimeout, e.options.JobTimeout)
	} else if err != nil {
		return Output{}, err
	}
	output.Took = cmp.Or(output.Took, time.Since(began))
	return output, nil
}
