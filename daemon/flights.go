package daemon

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
	cancel context.CancelFunc
	done   chan struct{}
	answer answer
	err    error

	waiters   int // Guarded, like delivered, by the lock of flights.
	delivered bool
}

// share returns the result of produce for r, which runs once for all who ask at the same time.
func (s *server) share(ctx context.Context, r *request) (answer, error) {
	f := s.join(r)
	s.pool.promote(&f.ticket, r.priority)
	var err error
	select {
	case <-f.done:
		err = f.err
	case <-ctx.Done():
		err = ctx.Err()
	}

	s.flights.mu.Lock()
	defer s.flights.mu.Unlock()
	if f.waiters--; f.waiters == 0 {
		f.cancel()
		delete(s.flights.byKey, r.key)
	}
	if err != nil {
		return answer{}, err
	}
	shared := f.answer
	if f.delivered { // The work is counted once.
		shared.cache = client.Hit
	}
	f.delivered = true
	return shared, nil
}

func (s *server) join(r *request) *flight {
	s.flights.mu.Lock()
	defer s.flights.mu.Unlock()
	f := s.flights.byKey[r.key]
	if f == nil {
		ctx, cancel := context.WithCancel(context.Background())
		f = &flight{ticket: ticket{priority: r.priority, bytes: len(r.module)}, cancel: cancel, done: make(chan struct{})}
		s.flights.byKey[r.key] = f
		go func() {
			defer close(f.done)
			f.answer, f.err = s.produce(ctx, r, &f.ticket)
		}()
	}
	f.waiters++
	return f
}
