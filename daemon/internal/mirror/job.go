package mirror

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/shader"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/store"
)

// observation is what a job found.
type observation struct {
	inputs   []use     // The source first.
	done     bool      // The rest is what these inputs give.
	deadline time.Time // When to look again, at a save under way or at bad news that is held back. Otherwise zero.

	missing    bool
	failure    *failure
	unfinished bool // The file system refused to read, write or delete, so each scan tries again.

	key               store.Key // Of the result, which there may be even if its output has failed.
	sum               uint64
	diagnostics       []client.Diagnostic
	warnings          []string
	hit               bool
	bytesIn, bytesOut int64
}

// use is an input as a job saw it.
type use struct {
	input *input
	view
}

type failure struct {
	cause   string
	certain bool // The same inputs will fail again.
	told    bool
}

func (f *failure) mayPass() bool { return f != nil && !f.certain }

func (o *observation) unsettled() bool { return !o.deadline.IsZero() }

// final tells whether a job has run to its end, and nothing is in doubt.
func (o *observation) final() bool { return (o.done || o.missing) && !o.unsettled() }

func (o *observation) hasResult() bool { return o.key != store.Key{} }

// doubt returns the time until which some input may be in the middle of a save, or zero.
func (o *observation) doubt() (until time.Time) {
	for _, u := range o.inputs {
		until = later(until, u.doubt)
	}
	return until
}

// job is one look at one target. No two jobs for a target run at the same time.
type job struct {
	*Mirror
	project.Target
	entry    *target
	priority engine.Priority
	asked    bool // To try again what may have failed by chance.
	awaited  bool
}

// run makes the result match its inputs, and returns what it found.
func (j job) run(ctx context.Context, before observation) observation {
	if j.Variant == nil {
		return j.withdraw()
	}
	source, module := j.see(j.Source())
	problem := j.Target.Root.Look(j.Name)
	if errors.Is(problem, project.ErrNoSource) {
		if _, told := j.Ledger.Find(j.entry.name); told && time.Since(source.since) < j.delays.removal {
			return observation{inputs: []use{source}, missing: true, deadline: source.since.Add(j.delays.removal)}
		}
		return j.withdraw()
	} else if problem == nil && source.problem != "" {
		problem = errors.New(source.problem)
	}

	now := before
	now.inputs = []use{source}
	for _, u := range before.inputs[min(1, len(before.inputs)):] {
		include, _ := j.see(u.input.path)
		now.inputs = append(now.inputs, include)
	}
	same := before.done && slices.EqualFunc(before.inputs, now.inputs, func(a, b use) bool { return a.content == b.content })
	switch doubt := now.doubt(); {
	case !doubt.IsZero():
		now.done, now.missing, now.deadline = same, false, doubt
		return now
	case problem != nil:
		now = observation{inputs: now.inputs, done: true, failure: &failure{cause: problem.Error()}, unfinished: true}
	case !same || j.asked && before.failure.mayPass() || !j.restore(&now):
		if now = j.update(ctx, now.inputs, module); !now.done {
			return now
		}
	}
	if same && now.failure != nil && before.failure != nil && now.failure.cause == before.failure.cause {
		now.failure = before.failure
	}
	return j.report(now)
}

func (j job) see(path string) (use, []byte) {
	in := j.use(j.entry, path, j.Compiled())
	seen, data := j.look(in, j.entry)
	return use{in, seen}, data
}

// restore writes the result of unchanged inputs again, if its output is gone or has failed.
// It returns false if there is more to do than that.
func (j job) restore(seen *observation) bool {
	switch {
	case !seen.hasResult():
		return !seen.unfinished
	case !seen.unfinished && (j.OutputName() == "" || exists(j.Output())):
		return true
	}
	module, ok := j.services.Recall(seen.key)
	if ok {
		j.publish(seen, module)
	}
	return ok
}

// update makes and publishes the result. What it returns is not done if the inputs have changed meanwhile.
func (j job) update(ctx context.Context, inputs []use, source []byte) observation {
	seen := observation{inputs: inputs}
	module, read, err := j.make(ctx, source, &seen)
	if ctx.Err() != nil {
		return observation{inputs: inputs}
	}
	if j.Compiled() && len(read) > 0 {
		var overtaken bool
		seen.inputs, overtaken = j.confirm(inputs[0], read)
		// Whoever waits for this job may have a result that is newer than their call, but no failure that has passed.
		if doubt := seen.doubt(); !doubt.IsZero() || overtaken && (!j.awaited || err != nil) {
			return observation{inputs: seen.inputs, deadline: later(doubt, time.Now().Add(time.Millisecond))}
		}
	}
	if seen.done = true; err != nil {
		seen.failure = &failure{cause: err.Error(), certain: errors.Is(err, shader.ErrRefused)}
	} else {
		j.publish(&seen, module)
	}
	return seen
}

// make takes a source through its steps, and notes in seen what came of them.
// It also returns the files that a compiler has read or sought.
func (j job) make(ctx context.Context, module []byte, seen *observation) (_ []byte, read []compile.Input, err error) {
	who := engine.Caller{Path: j.Source(), Output: j.Output(), Priority: j.priority}
	compiled := &shader.Result{Module: module, Cached: true}
	if j.Compiled() {
		compiled, err = j.services.Compile(ctx, who, j.Job())
	} else {
		err = opt.Complete(module)
	}
	if seen.diagnostics = compiled.Diagnostics; err != nil {
		return nil, compiled.Inputs, err
	}
	result, err := j.services.Optimize(ctx, who, compiled.Module, j.Flags(compiled.Flags))
	if err != nil {
		return nil, compiled.Inputs, err
	}
	seen.key, seen.sum, seen.warnings = result.Key, xxhash.Sum64(result.Data), result.Warnings
	seen.hit = compiled.Cached && result.Outcome != client.Miss
	seen.bytesIn, seen.bytesOut = int64(len(compiled.Module)), int64(len(result.Data))
	return result.Data, compiled.Inputs, nil
}

// confirm makes the target a user of what its compiler read, and tells whether
// any of that is no longer as it was read. Each use has what was read.
func (j job) confirm(source use, read []compile.Input) (inputs []use, overtaken bool) {
	for i, file := range read {
		if i == 0 {
			file.Path = source.input.path
		}
		u, _ := j.see(file.Path)
		if was := (content{sum: file.Hash, absent: file.Absent}); u.problem == "" && u.content != was {
			u.content, overtaken = was, true
		}
		inputs = append(inputs, u)
	}
	if overtaken {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.enqueue(j.entry, edited)
	}
	return inputs, overtaken
}
