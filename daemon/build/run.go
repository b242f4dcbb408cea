package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/publish"
	"github.com/spvd/spvd/daemon/internal/shader"
	"github.com/spvd/spvd/opt"
)

// A batch is large enough to spread the cost of a request and of a round trip to
// the team tier, and small enough that reading, optimizing and writing overlap.
const (
	batchJobs  = 32
	batchBytes = 1 << 20
)

// Options say how to run a build. Its functions are called from several goroutines.
type Options struct {
	Daemon *client.Client // Nil to do all the work in this process.
	Jobs   int            // How many sources or batches to work on at a time.
	Lost   func(error)    // Called once if the daemon cannot be had. The build goes on without it.
	Done   func(*Result)  // Called for each result. Its Module is valid only during the call.
}

// Result is the outcome for one output.
type Result struct {
	Source, Output string // Absolute.
	Variant        string
	Defines        []string
	Compiled       bool

	Err         error // If it is nil, the output holds Module.
	Module      []byte
	SizeBefore  int // Of the module that the optimizer got.
	Hit         bool
	Took        time.Duration // By the steps that were not hits.
	Diagnostics []client.Diagnostic
	Warnings    []string
	Report      string // The output of --print-all and --time-report.
}

type runner struct {
	Options
	writer publish.Writer
	lost   atomic.Bool
}

// step is a result on its way: it has its module, and waits for the optimizer.
type step struct {
	Result
	job      client.Job
	finished bool
}

// Run makes every result. One that fails does not stop the others.
func (b *Build) Run(ctx context.Context, options Options) {
	r := &runner{Options: options, writer: publish.Writer{Fresh: b.fresh}}
	inParallel(options.Jobs, r.batches(b.targets), func(buffer *bytes.Buffer, batch []project.Target) {
		steps := make([]*step, 0, len(batch))
		for _, t := range batch {
			if s := r.load(ctx, buffer, t); s.Err != nil {
				r.Done(&s.Result)
			} else if steps = append(steps, s); buffer.Len() >= batchBytes {
				r.optimize(ctx, steps)
				steps = steps[:0]
				buffer.Reset()
			}
		}
		r.optimize(ctx, steps)
	})
}

// batches groups the modules. A source is work enough by itself. Without a daemon the
// workers do the optimizing, so their batches get smaller towards the end, where none is to wait.
func (r *runner) batches(targets []project.Target) (batches [][]project.Target) {
	for len(targets) > 0 {
		size, most := 1, min(batchJobs, len(targets))
		if r.Daemon == nil {
			most = min(most, len(targets)/(4*r.Jobs-3))
		}
		for size < most && !targets[0].Compiled() && !targets[size].Compiled() {
			size++
		}
		batches, targets = append(batches, targets[:size]), targets[size:]
	}
	return batches
}

// daemon returns nil if there is none to ask.
func (r *runner) daemon() *client.Client {
	if r.lost.Load() {
		return nil
	}
	return r.Daemon
}

func cacheOf(daemon *client.Client) compile.Cache {
	if daemon == nil {
		return nil
	}
	return compile.Remote(daemon)
}

// load compiles the source of t, or reads it into buffer if it is a module.
func (r *runner) load(ctx context.Context, buffer *bytes.Buffer, t project.Target) *step {
	s := &step{Result: Result{Source: t.Source(), Output: t.Output(), Variant: t.ID, Defines: t.Defines, Compiled: t.Compiled()}}
	compiled := &shader.Result{Cached: true}
	if began := time.Now(); !t.Compiled() {
		compiled.Module, s.Err = readModule(buffer, s.Source)
	} else if compiled, s.Err = shader.Compile(ctx, cacheOf(r.daemon()), nil, t.Job()); !compiled.Cached {
		s.Took = time.Since(began)
	}
	s.Hit, s.Diagnostics, s.SizeBefore = compiled.Cached, compiled.Diagnostics, len(compiled.Module)
	s.job = client.Job{Path: s.Source, Flags: t.Flags(compiled.Flags), Module: compiled.Module}
	return s
}

func readModule(buffer *bytes.Buffer, path string) ([]byte, error) {
	module, err := files.ReadInto(buffer, path, opt.MaxModuleSize)
	if errors.Is(err, files.ErrTooLarge) {
		return nil, fmt.Errorf("larger than the limit of %d MiB", opt.MaxModuleSize>>20)
	}
	return module, files.Cause(err)
}

// optimize finishes every step of a batch, in this process where the daemon does not.
func (r *runner) optimize(ctx context.Context, steps []*step) {
	if daemon := r.daemon(); daemon != nil && len(steps) > 0 {
		jobs := make([]client.Job, len(steps))
		for i, s := range steps {
			jobs[i] = s.job
		}
		err := daemon.OptimizeAll(ctx, jobs, func(i int, result *client.Result, err error) {
			if err == nil {
				steps[i].take(result)
			}
			r.finish(steps[i], err)
		})
		if err != nil && !r.lost.Swap(true) {
			r.Lost(err)
		}
	}
	r.finishHere(ctx, slices.DeleteFunc(steps, func(s *step) bool { return s.finished }))
}

// finishHere looks after the processor's caches. Writing would drive the optimizer out of them, so
// results wait for the rest. And a goroutine that is free to change threads does so many times a second.
func (r *runner) finishHere(ctx context.Context, steps []*step) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var config *opt.Config
	for i, s := range steps {
		var err error
		if config == nil || !slices.Equal(s.job.Flags, steps[i-1].job.Flags) {
			config, err = opt.ParseFlags(s.job.Flags...)
		}
		if err == nil {
			err = r.optimizeHere(ctx, s, config)
		}
		if err != nil {
			r.finish(s, err)
		}
	}
	for _, s := range steps {
		if !s.finished {
			r.finish(s, nil)
		}
	}
}

// optimizeHere puts the result in place of a module that was read, where it fits. Any other it writes at once.
func (r *runner) optimizeHere(ctx context.Context, s *step, config *opt.Config) error {
	began := time.Now()
	optimized, err := opt.Optimize(ctx, s.job.Module, config)
	if err != nil {
		return err
	}
	defer optimized.Release()
	s.Report = optimized.Report
	s.take(&client.Result{Module: optimized.Module, Warnings: optimized.Warnings, Cache: client.Miss, Took: time.Since(began)})
	if s.Compiled || len(s.Module) > len(s.job.Module) {
		r.finish(s, nil)
	} else {
		s.Module = append(s.job.Module[:0], s.Module...)
	}
	return nil
}

func (s *step) take(result *client.Result) {
	s.Module, s.Warnings = result.Module, result.Warnings
	if result.Cache == client.Miss {
		s.Hit, s.Took = false, s.Took+result.Took
	}
}

func (r *runner) finish(s *step, err error) {
	if s.finished, s.Err = true, err; err == nil {
		s.Err = r.writer.Write(s.Output, s.Module)
	}
	r.Done(&s.Result)
}

// inParallel calls work for each item, in order, on so many goroutines, this one among them.
// Each has a buffer to lend, since fresh memory costs more than reading a file into it.
func inParallel[Item any](goroutines int, items []Item, work func(*bytes.Buffer, Item)) {
	var taken atomic.Int64
	worker := func() {
		buffer := bytes.NewBuffer(make([]byte, 0, 2<<20)) // Unlike Grow, this touches no page.
		for next := int(taken.Add(1)); next <= len(items); next = int(taken.Add(1)) {
			buffer.Reset()
			work(buffer, items[next-1])
		}
	}
	var others sync.WaitGroup
	for range min(goroutines, len(items)) - 1 {
		others.Go(worker)
	}
	worker()
	others.Wait()
}
