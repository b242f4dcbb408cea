// Package resident keeps compilers loaded in worker processes, since nearly all
// of a compile is the compiler's start-up.
//
// A worker's answers are used for a kind of command only after it has matched the
// real program on one (proof.go). Whatever goes wrong, the real program runs instead.
package resident

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/spvd/spvd/daemon/internal/compile"
)

const (
	workerMemory = 96 << 20
	idleLimit    = 30 * time.Second
	sweepPeriod  = 2 * time.Second
)

// Pool is safe for concurrent use.
type Pool struct {
	program string
	cores   int
	reserve func(bytes int64) (release func(), ok bool)
	log     *slog.Logger

	closing    context.Context
	close      context.CancelFunc
	background sync.WaitGroup

	mu      sync.Mutex
	workers []*worker // The one that was used last comes last.
	shapes  map[string]*shape
	manners map[compile.Digest]compile.Manners
	holds   map[*Hold]bool
}

// worker is a process with what the pool knows of it.
type worker struct {
	*process
	group   string          // Which units it can take.
	warm    map[string]bool // The flavours whose start-up it has behind it.
	busy    bool
	used    time.Time
	served  int
	release func()
}

// NewPool returns a pool that starts workers as they are needed, and takes their memory out of a budget by reserve.
func NewPool(program string, cores int, reserve func(int64) (func(), bool), log *slog.Logger) *Pool {
	p := &Pool{
		program: program, cores: cores, reserve: reserve, log: log,
		shapes: map[string]*shape{}, manners: map[compile.Digest]compile.Manners{}, holds: map[*Hold]bool{},
	}
	p.closing, p.close = context.WithCancel(context.Background())
	p.background.Go(p.sweep)
	return p
}

// Close returns when all workers have ended.
func (p *Pool) Close() {
	p.mu.Lock()
	p.close()
	for len(p.workers) > 0 {
		p.dismiss(p.workers[0])
	}
	p.mu.Unlock()
	p.background.Wait()
}

// Compile has a worker compile a unit for which Ready was true. The verdict Unknown calls for the real program.
func (p *Pool) Compile(u *compile.Unit) *compile.Answer {
	p.mu.Lock()
	s := p.shapeOf(u)
	way, proven, took := s.way(), s.proven, s.took
	manners, known := p.manners[u.Compiler.ID].For(u.Command)
	p.mu.Unlock()
	if !proven || !known {
		return &compile.Answer{}
	}
	answer := p.run(u, way, false)
	if answer.Verdict == compile.Compiled {
		answer.Product.Manners, answer.Product.Took = manners, took
	}
	return answer
}

// run gives a unit to a worker. For warming, that is one which has not met its flavour.
func (p *Pool) run(u *compile.Unit, way string, warming bool) *compile.Answer {
	flavour := flavourOf(u)
	w, err := p.take(u, way, flavour, warming)
	if err != nil {
		p.log.Warn("no worker", "error", err)
		return &compile.Answer{}
	}
	answer, err := w.exchange(u)
	if err == nil && w.served == 0 && !u.Compiler.Unchanged() {
		err = errors.New("the compiler changed while it was loaded")
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	w.busy, w.used, w.warm[flavour] = false, time.Now(), true
	if w.served++; err != nil || w.served == compile.WorkerLife || answer.Verdict == compile.Declined && w.served == 1 {
		p.dismiss(w)
	}
	if err != nil {
		p.log.Warn("a worker was dismissed", "source", u.Command.Source, "error", err)
		return &compile.Answer{}
	}
	return answer
}

// take returns the idle worker that suits a unit best, or a new one.
func (p *Pool) take(u *compile.Unit, way, flavour string, warming bool) (*worker, error) {
	group := groupOf(u, way)
	p.mu.Lock()
	defer p.mu.Unlock()
	var w *worker
	for _, other := range slices.Backward(p.workers) {
		if other.busy || other.group != group {
			continue
		} else if other.warm[flavour] != warming {
			w = other
			break
		} else if w == nil && !warming {
			w = other
		}
	}
	if w == nil {
		var err error
		if w, err = p.hire(u, way); err != nil {
			return nil, err
		}
		w.group = group
	}
	w.busy = true
	p.workers = append(slices.DeleteFunc(p.workers, func(other *worker) bool { return other == w }), w)
	return w, nil
}

// limit is above the number of cores, so that a build with a few compilers or stages does not start them by turns.
func (p *Pool) limit() int { return 2*p.cores + 6 }

// The methods below need the lock.

// hire starts a worker. To make room, it dismisses those that have been idle longest.
func (p *Pool) hire(u *compile.Unit, way string) (*worker, error) {
	if p.closing.Err() != nil {
		return nil, errors.New("the daemon is stopping")
	}
	for {
		if len(p.workers) < p.limit() {
			if release, ok := p.reserve(workerMemory); ok {
				started, err := startProcess(p.program, way, &u.Compiler)
				if err != nil {
					release()
					return nil, err
				}
				return &worker{process: started, warm: map[string]bool{}, release: release}, nil
			}
		}
		idlest := slices.IndexFunc(p.workers, func(w *worker) bool { return !w.busy })
		if idlest < 0 {
			return nil, errors.New("there is no room in the memory budget")
		}
		p.dismiss(p.workers[idlest])
	}
}

func (p *Pool) dismiss(w *worker) {
	if at := slices.Index(p.workers, w); at >= 0 {
		p.workers = slices.Delete(p.workers, at, at+1)
		w.release()
		p.background.Go(w.stop)
	}
}

// spawn runs work in the background, unless the pool is closing.
func (p *Pool) spawn(work func()) {
	if p.closing.Err() == nil {
		p.background.Go(work)
	}
}

// sweep dismisses idle workers, and replaces the held ones that have gone.
func (p *Pool) sweep() {
	for ticks := time.Tick(sweepPeriod); ; {
		select {
		case <-p.closing.Done():
			return
		case <-ticks:
		}
		p.mu.Lock()
		wanted := p.tend()
		for _, w := range slices.Backward(slices.Clone(p.workers)) {
			if wanted[w.group]--; wanted[w.group] < 0 && !w.busy && time.Since(w.used) > idleLimit {
				p.dismiss(w)
			}
		}
		p.mu.Unlock()
	}
}
