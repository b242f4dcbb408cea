package resident

import (
	"context"

	"github.com/spvd/spvd/daemon/internal/compile"
)

const (
	maxHeldWorkers = 4  // For one compiler. More are started when there is work for them.
	maxSamples     = 32 // Of one hold.
)

// Hold keeps workers proven and warm for a watch, so that an edit after a long pause is as quick as any.
type Hold struct {
	pool    *Pool
	samples map[string]*sample // By shape and flavour. The pool's lock guards them.
}

// sample is a unit by which workers are made ready for others like it.
type sample struct {
	unit    *compile.Unit
	run     func(context.Context) (*compile.Product, error) // The real program, until it has been run once.
	tending bool
}

// Hold returns a hold that keeps nothing yet.
func (p *Pool) Hold() *Hold {
	h := &Hold{p, map[string]*sample{}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds[h] = true
	return h
}

// Release lets the hold's workers leave when they are idle.
func (h *Hold) Release() {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	delete(h.pool.holds, h)
}

// Keep makes workers ready, in the background, for units like u. run runs the real program on it.
func (h *Hold) Keep(u *compile.Unit, run func(context.Context) (*compile.Product, error)) {
	if u.Command.Peculiar {
		return
	}
	name := shapeName(u) + flavourOf(u)
	p := h.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.shapeOf(u); s.way() == compile.ByPipes {
		name += groupOf(u, s.way())
	}
	s := h.samples[name]
	if s == nil && len(h.samples) < maxSamples {
		s = &sample{}
		h.samples[name] = s
	}
	if s != nil {
		s.unit, s.run = u, run
		p.prepare(s)
	}
}

// tend prepares workers for every hold, and returns how many of each group are to stay. It needs the lock.
func (p *Pool) tend() (wanted map[string]int) {
	wanted = map[string]int{}
	for h := range p.holds {
		for name, s := range h.samples {
			if !s.unit.Compiler.Unchanged() {
				delete(h.samples, name)
				continue
			}
			way := p.shapeOf(s.unit).way()
			wanted[groupOf(s.unit, way)] = p.heldWorkers(way)
			p.prepare(s)
		}
	}
	return wanted
}

// heldWorkers is fewer for pipes, where each stage has workers of its own.
func (p *Pool) heldWorkers(way string) int {
	if way == compile.ByPipes {
		return 1
	}
	return min(p.cores, maxHeldWorkers)
}

// prepare takes the next step towards warm workers for a sample, in the background. It needs the lock.
func (p *Pool) prepare(s *sample) {
	u, run, shape := s.unit, s.run, p.shapeOf(s.unit)
	way := shape.way()
	if s.tending || way == "" || shape.trial != nil && shape.trial.judging {
		return
	}
	group, flavour, warm := groupOf(u, way), flavourOf(u), 0
	for _, w := range p.workers {
		if w.group == group && (w.busy || w.warm[flavour]) {
			warm++
		}
	}
	var step func()
	if _, known := p.manners[u.Compiler.ID].For(u.Command); shape.proven && known {
		if warm >= p.heldWorkers(way) || len(p.workers) >= p.limit() {
			return
		}
		step = func() { p.run(u, way, true) }
	} else if s.run = nil; run != nil {
		step = func() {
			if !p.Ready(p.closing, u) {
				if made, err := run(p.closing); err == nil {
					p.Witness(u, made)
				}
			}
		}
	} else {
		return
	}
	s.tending = true
	p.spawn(func() {
		step()
		p.mu.Lock()
		defer p.mu.Unlock()
		s.tending = false
	})
}
