package resident

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spvd/spvd/daemon/internal/compile"
)

const (
	proofWait = 2 * time.Second // For another caller's run of the real program.
	maxMishap = 3               // Tries in which a worker gives no answer, before its way is given up.
	maxShapes = 4096
)

// shape is what is known of workers for the units of one shapeName.
type shape struct {
	ways    []string // Those that have not been refuted. The first is in use.
	proven  bool
	took    time.Duration // By the real program, in the proof.
	mishaps int
	trial   *trial // The proof that is under way, if any.
}

func (s *shape) way() string {
	if len(s.ways) == 0 {
		return ""
	}
	return s.ways[0]
}

// trial is a worker's go at a unit, while the unit's caller runs the real program.
type trial struct {
	unit    *compile.Unit
	way     string
	began   time.Time
	answer  func() *compile.Answer // Waits for the worker.
	judging bool                   // Whether the real program's product has come.
	over    chan struct{}
}

// shapeOf needs the lock.
func (p *Pool) shapeOf(u *compile.Unit) *shape {
	name := shapeName(u)
	if p.shapes[name] == nil {
		if len(p.shapes) == maxShapes {
			clear(p.shapes)
		}
		p.shapes[name] = &shape{ways: waysFor(u)}
	}
	return p.shapes[name]
}

// Ready tells whether a worker may compile u. If not, the caller runs the real
// program and tells Witness. Callers that come during a proof wait for it, which
// costs them no longer than a real run would, and no processor time.
func (p *Pool) Ready(ctx context.Context, u *compile.Unit) bool {
	if u.Command.Peculiar || !u.Compiler.Unchanged() { // A client in a container may have another compiler at the same path.
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shapeOf(u)
	if t := s.trial; t != nil && (t.judging || time.Since(t.began) < proofWait) {
		p.mu.Unlock()
		select {
		case <-t.over:
		case <-ctx.Done():
		case <-time.After(proofWait):
		}
		p.mu.Lock()
	} else if !s.proven && s.way() != "" {
		p.begin(s, u)
	}
	_, known := p.manners[u.Compiler.ID].For(u.Command)
	return s.proven && known
}

// begin starts a trial, in place of any other. It needs the lock.
func (p *Pool) begin(s *shape, u *compile.Unit) *trial {
	s.end(s.trial)
	t := &trial{unit: u, way: s.way(), began: time.Now(), over: make(chan struct{})}
	t.answer = sync.OnceValue(func() *compile.Answer { return p.run(u, t.way, false) })
	s.trial = t
	p.spawn(func() {
		if t.answer().Verdict == compile.Failed { // No product is likely to come.
			p.mu.Lock()
			defer p.mu.Unlock()
			if !t.judging {
				s.end(t)
			}
		}
	})
	return t
}

func (s *shape) end(t *trial) {
	if t != nil && s.trial == t {
		close(t.over)
		s.trial = nil
	}
}

// Witness learns from what the real program made of u.
func (p *Pool) Witness(u *compile.Unit, made *compile.Product) {
	if u.Command.Peculiar || !u.Compiler.Unchanged() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	manners := p.manners[u.Compiler.ID]
	manners.Learn(made)
	p.manners[u.Compiler.ID] = manners

	s := p.shapeOf(u)
	t := s.trial
	if s.proven || s.way() == "" || t != nil && t.judging {
		return
	} else if t == nil || !slices.Equal(t.unit.Arguments, u.Arguments) || !slices.EqualFunc(t.unit.Key(), u.Key(), samePart) {
		t = p.begin(s, u)
	}
	t.judging = true
	p.spawn(func() {
		for t != nil {
			t = p.judge(s, t, made)
		}
	})
}

func samePart(a, b compile.Part) bool { return bytes.Equal(a.Data, b.Data) }

// judge compares a trial with the real program's product. If that refutes its way, it returns a trial of the next.
func (p *Pool) judge(s *shape, t *trial, made *compile.Product) (next *trial) {
	answer := t.answer()
	p.mu.Lock()
	defer p.mu.Unlock()
	s.end(t)
	c := t.unit.Command
	if answer.Verdict == compile.Compiled && t.unit.Agrees(answer.Product, made) {
		s.proven, s.took = true, made.Took
		p.log.Info("a worker matched the real program", "compiler", t.unit.Compiler.Files[0].Path, "way", t.way, "options", c.Options)
		return nil
	} else if s.mishaps++; answer.Verdict == compile.Unknown && s.mishaps < maxMishap {
		return nil
	}
	p.log.Info("a worker cannot stand in for the real program", "compiler", t.unit.Compiler.Files[0].Path, "way", t.way,
		"options", c.Options, "source", c.Source, "detail", answer.Detail)
	if s.ways, s.mishaps = s.ways[1:], 0; s.way() != "" {
		next = p.begin(s, t.unit)
		next.judging = true
	}
	return next
}
