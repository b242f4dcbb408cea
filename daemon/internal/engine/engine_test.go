package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spvd/spvd/opt"
)

func TestEqualRequestsShareOneRun(t *testing.T) {
	r := newRig(t, Options{Workers: 4})
	var requests []<-chan error
	for range 16 {
		requests = append(requests, r.ask(t.Context(), Awaited, "wait"))
	}
	r.waitForWaiters(16)
	close(r.proceed)
	for _, done := range requests {
		must(t, <-done)
	}
	if stats := r.Stats(); len(r.started) != 1 || stats.Misses != 1 || stats.Hits != 15 {
		t.Errorf("%d runs, %+v; want one run, one miss and 15 hits", len(r.started), stats.Counters)
	}
}

func TestJobEndsWithItsLastCaller(t *testing.T) {
	r := newRig(t, Options{})
	first, leaveFirst := context.WithCancel(t.Context())
	r.ask(first, Awaited, "wait shared")
	<-r.started
	stays := r.ask(t.Context(), Awaited, "wait shared")
	queued, leaveQueued := context.WithCancel(t.Context())
	r.ask(queued, Awaited, "never runs")
	r.waitForWaiters(3)
	r.waitForLoad(1, 1)

	leaveFirst()
	leaveQueued()
	r.waitForWaiters(1)
	r.waitForLoad(1, 0)
	r.proceed <- struct{}{}
	if err := <-stays; err != nil || len(r.started)+len(r.cancelled) > 0 {
		t.Fatalf("error %v, %d more runs, %d cancelled; want the shared job alone to finish", err, len(r.started), len(r.cancelled))
	}

	alone, leave := context.WithCancel(t.Context())
	left := r.ask(alone, Awaited, "wait alone")
	<-r.started
	leave()
	if text, err := <-r.cancelled, <-left; text != "wait alone" || !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled %q with %v", text, err)
	}
}

func TestFullQueueRefusesMissesButNotHits(t *testing.T) {
	r := newRig(t, Options{})
	must(t, <-r.ask(t.Context(), Awaited, "known"))
	ctx, cancel := context.WithCancel(t.Context())
	var waiting sync.WaitGroup
	for i := range 1 + maxQueuedJobs {
		waiting.Go(func() { _, _ = r.optimize(ctx, Caller{}, "wait "+strconv.Itoa(i)) })
	}
	r.waitForLoad(1, maxQueuedJobs)
	_, err := r.optimize(ctx, Caller{Refusable: true}, "known")
	must(t, err)
	if _, err := r.optimize(ctx, Caller{Refusable: true}, "one too many"); !errors.Is(err, ErrBusy) {
		t.Errorf("got %v, want ErrBusy", err)
	}
	cancel()
	waiting.Wait()
	r.waitForLoad(0, 0)
}

func TestJobsRunInTheOrderOfTheirPriorities(t *testing.T) {
	r := newRig(t, Options{})
	r.ask(t.Context(), Bulk, "wait")
	<-r.started
	last := r.ask(t.Context(), Bulk, "bulk")
	r.waitForLoad(1, 1)
	r.ask(t.Context(), Bulk, "promoted")
	r.ask(t.Context(), Edit, "edit")
	r.ask(t.Context(), Awaited, "awaited")
	r.waitForLoad(1, 4)
	r.ask(t.Context(), Awaited, "promoted")
	r.waitUntil("the job is promoted", func() bool {
		r.scheduler.mu.Lock()
		defer r.scheduler.mu.Unlock()
		return r.scheduler.queues[Awaited].Len() == 2
	})
	close(r.proceed)
	must(t, <-last)
	got, want := []string{<-r.started, <-r.started, <-r.started, <-r.started}, []string{"awaited", "promoted", "edit", "bulk"}
	if !slices.Equal(got, want) {
		t.Errorf("ran %q, want %q", got, want)
	}
}

func TestAJobThatTimedOutIsTriedAgain(t *testing.T) {
	r := newRig(t, Options{JobTimeout: 20 * time.Millisecond})
	if err := <-r.ask(t.Context(), Awaited, "wait"); !errors.Is(err, ErrTimeout) {
		t.Fatalf("got %v, want ErrTimeout", err)
	}
	close(r.proceed)
	r.waitUntil("it succeeds", func() bool { return <-r.ask(t.Context(), Awaited, "wait") == nil })
}

func TestJobsThatDoNotFitTogetherTakeTurns(t *testing.T) {
	r := newRig(t, Options{Workers: 4, Memory: 4 << 20})
	release, ok := r.Reserve(2 << 20)
	if _, again := r.Reserve(1); !ok || again {
		t.Fatalf("reserving the whole budget gave %v, and a byte more %v", ok, again)
	}
	first, second := r.ask(t.Context(), Bulk, "wait 1"), r.ask(t.Context(), Bulk, "wait 2")
	r.waitForLoad(1, 1)
	release()
	r.waitForLoad(2, 0)
	close(r.proceed)
	must(t, errors.Join(<-first, <-second))
}

func TestEqualOutputsAreStoredOnce(t *testing.T) {
	r := newRig(t, Options{})
	data, err := os.ReadFile("../../../docs/samples/lit.frag.spv")
	must(t, err)
	var one int64
	for i := range 20 {
		a := &Action{Kind: Kind{Compiling, 1}, Parts: []Part{{Data: []byte{byte(i)}}}}
		key := r.Put(Caller{}, a, Output{Data: data, Took: time.Duration(i)}).Key
		must(t, r.store.Flush())
		if got, _ := r.Recall(key); !bytes.Equal(got, data) {
			t.Fatalf("output %d came back changed", i)
		}
		if i == 0 {
			one = r.Stats().Bytes
		}
	}
	if stats := r.Stats(); stats.Entries != 20 || stats.Bytes > 4*one || stats.CompileMisses != 20 || stats.Misses != 0 {
		t.Errorf("one takes %d bytes, and twenty give %+v", one, stats)
	}
}

func TestAnotherVersionOfAKindIsAMiss(t *testing.T) {
	r := newRig(t, Options{})
	action := func(version int) *Action {
		return &Action{Kind: Kind{Compiling, version}, Parts: []Part{{Data: []byte("x")}}}
	}
	r.Put(Caller{}, action(1), Output{Data: []byte("old")})
	_, same := r.Lookup(t.Context(), Caller{}, action(1))
	if _, other := r.Lookup(t.Context(), Caller{}, action(2)); !same || other {
		t.Errorf("found with the same version: %v; with another: %v", same, other)
	}
}

func TestWhatRanWhenADaemonDiedRunsInIsolation(t *testing.T) {
	victim := newRig(t, Options{})
	must(t, <-victim.ask(t.Context(), Awaited, "finished"))
	go func() { _, _ = victim.optimize(t.Context(), Caller{Path: "/deadly.spv"}, "wait") }()
	<-victim.started
	<-victim.started
	options := Options{Dir: t.TempDir(), Isolated: func(_ context.Context, module []byte, _ *opt.Config, _ []string) (*opt.Result, error) {
		if string(module) == "harmless" {
			return &opt.Result{Module: module}, nil
		}
		return nil, fmt.Errorf("it %w", ErrCrashed)
	}}
	left, err := os.ReadFile(victim.running.file.Name())
	must(t, err)
	must(t, os.WriteFile(options.Dir+"/"+runningFile, left, 0o600))

	for range 2 { // Nor does it kill the daemon after the next.
		r := newRig(t, options)
		close(r.proceed)
		if _, err := r.optimize(t.Context(), Caller{Path: "/deadly.spv"}, "wait"); !errors.Is(err, ErrCrashed) || len(r.started) > 0 {
			t.Errorf("got %v after %d runs in this process", err, len(r.started))
		}
		if _, err := r.optimize(t.Context(), Caller{Path: "/sibling.spv"}, "as deadly"); !errors.Is(err, ErrCrashed) {
			t.Errorf("a module like it gave %v", err)
		}
		_, err := r.optimize(t.Context(), Caller{}, "harmless")
		if problems := strings.Join(r.Stats().Problems, "\n"); err != nil || problems != "/deadly.spv: it crashed\n/sibling.spv: it crashed" {
			t.Errorf("another module gave %v; problems: %q", err, problems)
		}
		r.close()
	}
}
