package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/store"
)

var errQueueFull = refuse(http.StatusServiceUnavailable,
	fmt.Errorf("its queue is full (%d jobs or %d MiB)", maxQueuedJobs, maxQueuedBytes>>20))

// request asks for one module to be optimized.
type request struct {
	path      string // For the history, and may be empty.
	module    []byte
	flags     []string // As the user gave them, for the history.
	config    *opt.Config
	priority  priority
	refusable bool // Whether a full queue refuses it. Those who set no limit of their own must allow that.

	key       store.Key
	askedTeam bool   // Whether the team tier was asked as part of a batch,
	fromTeam  []byte // and what it had.
}

// answer is the result of a request. Several requests may share its entry.
type answer struct {
	*entry
	key   store.Key
	cache client.Outcome
}

// optimize answers r from the local store, else the team tier, else the optimizer.
func (s *server) optimize(ctx context.Context, r request) (answer, error) {
	if r.key == (store.Key{}) {
		r.key = s.keyOf(&r)
	}
	a, err := s.find(ctx, &r)
	if err == nil || ctx.Err() == nil && !errors.Is(err, errQueueFull) {
		s.history.record(&r, s.build.identity, a, err)
	}
	return a, err
}

func (s *server) keyOf(r *request) store.Key {
	return store.NewKey(s.build.identity, r.config.String(), r.config.Essence(r.module))
}

func (s *server) find(ctx context.Context, r *request) (answer, error) {
	if e, ok := s.cached(r.key); ok {
		return answer{e, r.key, client.Hit}, nil
	}
	if _, _, full := s.pool.load(); full && r.refusable {
		return answer{}, errQueueFull
	}
	return s.share(ctx, r)
}

// produce fetches or computes what the local store lacked, and stores it.
func (s *server) produce(ctx context.Context, r *request, t *ticket) (answer, error) {
	if e, ok := s.cached(r.key); ok { // An equal flight has landed since find looked.
		return answer{e, r.key, client.Hit}, nil
	}
	value := r.fromTeam
	if s.team != nil && !r.askedTeam {
		value, _ = s.team.Get(ctx, r.key, s.teamWait(len(r.module)))
	}
	if e, ok := decodeEntry(value); ok {
		s.store.Put(r.key, value)
		return answer{e, r.key, client.RemoteHit}, nil
	}

	e, err := s.compute(ctx, r, t)
	if err != nil {
		if ctx.Err() == nil {
			s.log.Warn("failed", "path", r.path, "error", err)
		}
		return answer{}, err
	}
	s.log.Info("optimized", "path", r.path, "before", len(r.module), "after", len(e.Module), "took", e.Took)
	value = e.encode()
	s.store.Put(r.key, value)
	if s.team != nil {
		s.team.Put(r.key, value)
	}
	return answer{e, r.key, client.Miss}, nil
}

// compute runs the optimizer on a worker. Neither a panic nor an endless loop there keeps the worker.
func (s *server) compute(ctx context.Context, r *request, t *ticket) (*entry, error) {
	if err := s.pool.acquire(ctx, t); err != nil {
		return nil, err
	}
	defer s.pool.release()
	if s.jobTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.jobTimeout)
		defer cancel()
	}

	var result *opt.Result
	failure := make(chan error, 1)
	began := time.Now()
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.log.Error("the optimizer crashed", "path", r.path, "cause", cause, "stack", string(debug.Stack()))
				failure <- refuse(http.StatusInternalServerError, fmt.Errorf("the optimizer crashed: %v", cause))
			}
		}()
		var err error
		if result, err = s.optimizer(ctx, r.module, r.config); err != nil {
			err = refuse(http.StatusUnprocessableEntity, err)
		}
		failure <- err
	}()
	var err error
	select {
	case err = <-failure:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, refuse(http.StatusGatewayTimeout, fmt.Errorf("not optimized within %v (the setting job_timeout)", s.jobTimeout))
	} else if err != nil {
		return nil, err
	}
	took := time.Since(began)
	s.pace.observe(len(r.module), took)
	return newEntry(result, took), nil
}

// teamWait returns how long the team tier may take to answer for so many bytes of one worker's input.
func (s *server) teamWait(bytes int) time.Duration {
	if s.remoteWait != autoWait {
		return s.remoteWait
	}
	return s.pace.estimate(bytes)
}

// pace learns how fast the optimizer is on this machine.
type pace struct{ bytes, nanoseconds atomic.Int64 }

func (p *pace) observe(bytes int, took time.Duration) {
	p.bytes.Add(int64(bytes))
	p.nanoseconds.Add(int64(took))
}

func (p *pace) estimate(bytes int) time.Duration {
	// A first guess, which the first few modules outweigh.
	const guessBytes, guessTime = 100_000, 10 * time.Millisecond
	perByte := float64(int64(guessTime)+p.nanoseconds.Load()) / float64(guessBytes+p.bytes.Load())
	return time.Duration(perByte * float64(bytes))
}
