package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spvd/spvd/daemon/internal/state"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/store"
)

// rig is an engine on a real store and state, with an optimizer that does what each module's text says.
type rig struct {
	*Engine
	t         *testing.T
	close     func()
	started   chan string
	cancelled chan string
	proceed   chan struct{} // Close it to let "wait" finish.
}

// newRig has one worker, a gibibyte and a new folder, unless options say otherwise.
func newRig(t *testing.T, options Options) *rig {
	r := &rig{t: t, started: make(chan string, 2*maxQueuedJobs), cancelled: make(chan string, 2*maxQueuedJobs), proceed: make(chan struct{})}
	options.Dir, options.Log = cmp.Or(options.Dir, t.TempDir()), slog.New(slog.DiscardHandler)
	options.Workers, options.Memory, options.Optimizer = cmp.Or(options.Workers, 1), cmp.Or(options.Memory, 1<<30), r.obey
	var err error
	options.Store, err = store.Open(options.Dir, store.Options{BodyOf: DataOf})
	must(t, err)
	options.State, err = state.Open(options.Dir, options.Log)
	must(t, err)
	r.Engine = New(options)
	r.close = sync.OnceFunc(func() {
		r.Close(context.Background())
		must(t, errors.Join(options.State.Close(), options.Store.Close()))
	})
	t.Cleanup(r.close)
	return r
}

func (r *rig) obey(ctx context.Context, module []byte, _ *opt.Config) (*opt.Result, error) {
	text := string(module)
	r.started <- text
	switch verb, _, _ := strings.Cut(text, " "); verb {
	case "fail":
		return nil, errors.New("id 7 is not defined")
	case "wait":
		select {
		case <-r.proceed:
		case <-ctx.Done():
			r.cancelled <- text
			return nil, ctx.Err()
		}
	}
	return &opt.Result{Module: bytes.ToUpper(module), Passes: []opt.PassEffect{{Name: "shout", Removed: len(module)}}}, nil
}

func (r *rig) optimize(ctx context.Context, who Caller, text string, flags ...string) (Result, error) {
	config, _ := opt.ParseFlags(flags...)
	return r.Optimize(ctx, who, []byte(text), config, flags)
}

// ask optimizes in the background.
func (r *rig) ask(ctx context.Context, priority Priority, text string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := r.optimize(ctx, Caller{Priority: priority}, text)
		done <- err
	}()
	return done
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) waitUntil(what string, condition func() bool) {
	r.t.Helper()
	for began := time.Now(); !condition(); time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			r.t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (r *rig) waitForLoad(running, queued int) {
	r.t.Helper()
	r.waitUntil("the scheduler has the expected jobs", func() bool {
		nowRunning, nowQueued := r.Load()
		return nowRunning == running && nowQueued == queued
	})
}

func (r *rig) waitForWaiters(want int) {
	r.t.Helper()
	r.waitUntil("all requests have arrived", func() bool {
		r.flights.mu.Lock()
		defer r.flights.mu.Unlock()
		waiters := 0
		for _, f := range r.flights.byKey {
			waiters += f.waiters
		}
		return waiters == want
	})
}
