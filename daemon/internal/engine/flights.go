package engine

import (
	"context"
	"sync"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/store"
)

// flights are the results that are being fetched or computed, so that equal requests share the work.
type flights struct {
	mu    sync.Mutex
	byKey map[store.Key]*flight
}

// flight belongs to none of its waiters: it goes on until the last has gone.
type flight struct {
	ticket ticket
	team   Team // Of the caller that began it.
	cancel context.CancelFunc
	done   chan struct{}
	result Result
	err    error

	waiters   int // Guarded, like delivered, by the lock of flights.
	delivered bool
}

// share returns the result of produce for a, which runs once for all who ask at the same time.
func (e *Engine) share(ctx context.Context, who Caller, a *Action) (Result, error) {
	f := e.join(who, a)
	e.scheduler.promote(&f.ticket, who.Priority)
	var err error
	select {
	case <-f.done:
		err = f.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	first := e.flights.leave(a.Key(), f, err == nil)
	if err != nil {
		return Result{}, err
	}
	result := f.result
	if result.Outcome == client.Miss && who.Team != f.team {
		e.upload(who.Team, a.Kind, result)
	}
	if !first { // The work is counted once.
		result.Outcome = client.Hit
	}
	return result, nil
}

func (e *Engine) join(who Caller, a *Action) *flight {
	key := a.Key()
	e.flights.mu.Lock()
	defer e.flights.mu.Unlock()
	f := e.flights.byKey[key]
	if f == nil {
		ctx, cancel := context.WithCancel(context.Background())
		f = &flight{team: who.Team, cancel: cancel, done: make(chan struct{})}
		f.ticket = ticket{priority: who.Priority, input: a.size(), memory: a.Memory}
		e.flights.byKey[key] = f
		go func() {
			defer close(f.done)
			f.result, f.err = e.produce(ctx, who, a, &f.ticket)
		}()
	}
	f.waiters++
	return f
}

// leave tells whether the waiter is the first to take the result along.
func (all *flights) leave(key store.Key, f *flight, withResult bool) (first bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f.waiters--; f.waiters == 0 {
		f.cancel()
		delete(all.byKey, key)
	}
	first = withResult && !f.delivered
	f.delivered = f.delivered || withResult
	return first
}
