package mirror

import (
	"context"
	"time"

	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/publish"
)

// target is the entry for one result. The mirror's lock guards it, and everything in this file needs that lock.
type target struct {
	name    publish.Name
	plan    project.Target // Without a Variant if the settings no longer ask for it.
	seen    observation    // By the last job.
	uses    []*input       // Those of seen, and any that the running job has come upon.
	fetched bool           // A client has it in use.

	queued    bool
	running   bool
	asked     bool               // The next job tries again what has failed.
	urgency   urgency            // While queued.
	waiters   []*waiter          // For the end of the next job.
	settlers  []*waiter          // For the end of the next that leaves no doubt.
	supersede context.CancelFunc // Of the running job, if no one waits for it.
	timer     *time.Timer        // For seen.deadline.
}

func (t *target) busy() bool { return t.queued || t.running }

// urgency is why a target is queued.
type urgency uint8

const (
	scanned urgency = iota
	created         // Its source has just been made.
	edited          // A change to a result that subscribers know.
)

// queue orders the jobs. Each urgency has a lane, which runs a limited number.
//
// The lane for scans has several jobs and takes the oldest of all queued targets, so none starves.
// The others have one job and take their newest target, so what was just saved overtakes even a
// burst of events. A target can be in several lines, and those that come late skip it.
type queue struct {
	lanes [edited + 1]struct {
		line
		jobs int
	}
	inUse line // Edited targets that a client has fetched. Every lane serves these first.
}

type line []*target

func (l *line) push(t *target) {
	if len(*l) == 0 || (*l)[len(*l)-1] != t {
		*l = append(*l, t)
	}
}

// pop returns nil if no target is ready.
func (l *line) pop(newest bool) (t *target) {
	for len(*l) > 0 {
		if last := len(*l) - 1; newest {
			t, *l = (*l)[last], (*l)[:last]
		} else {
			t, *l = (*l)[0], (*l)[1:]
		}
		if t.queued && !t.running {
			return t
		}
	}
	*l = nil
	return nil
}

// enqueue makes sure that a job for t starts after the next dispatch.
func (m *Mirror) enqueue(t *target, urgency urgency) {
	if t.queued && urgency <= t.urgency && urgency != edited {
		return
	}
	wasQueued := t.queued
	if t.queued, t.urgency = true, max(t.urgency, urgency); !t.running { // Or else the end of its job lines it up.
		m.lineUp(t, wasQueued)
	}
}

func (m *Mirror) lineUp(t *target, again bool) {
	if !again {
		m.lanes[scanned].push(t)
	}
	m.lanes[t.urgency].push(t)
	if t.fetched && t.urgency == edited {
		m.inUse.push(t)
	}
}

// unlockAndDispatch ends a stretch in which targets were queued, so that they are ordered as a whole.
func (m *Mirror) unlockAndDispatch() {
	m.dispatch()
	m.mu.Unlock()
}

func (m *Mirror) dispatch() {
	for _, urgency := range [...]urgency{edited, created, scanned} {
		lane, width := &m.lanes[urgency], 1
		if urgency == scanned {
			width = m.services.Workers
		}
		for lane.jobs < width {
			t, priority := m.inUse.pop(false), engine.Edit
			if t == nil {
				if t = lane.pop(urgency != scanned); t == nil {
					break
				} else if urgency == scanned {
					priority = engine.Bulk
				}
			}
			lane.jobs++
			m.startJob(t, priority, func() { lane.jobs-- })
		}
	}
}

func (m *Mirror) startJob(t *target, priority engine.Priority, leaveLane func()) {
	if m.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(m.ctx)
	before, waiters := t.seen, t.waiters
	j := job{Mirror: m, Target: t.plan, entry: t, priority: priority, asked: t.asked, awaited: len(waiters) > 0}
	t.queued, t.running, t.asked, t.urgency, t.waiters = false, true, false, scanned, nil
	if !j.awaited { // Or a file that never rests would keep them for ever.
		t.supersede = cancel
	}
	m.running.Go(func() {
		defer cancel()
		seen := j.run(ctx, before)
		m.mu.Lock()
		defer m.unlockAndDispatch()
		leaveLane()
		m.finishJob(t, seen)
		releaseAll(waiters)
	})
}

func (m *Mirror) finishJob(t *target, seen observation) {
	t.seen, t.running, t.supersede = seen, false, nil
	m.keepInputs(t, seen.inputs)
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
	if seen.final() {
		releaseAll(t.settlers)
		t.settlers = nil
	}
	switch {
	case t.queued:
		m.lineUp(t, false)
	case seen.unsettled():
		t.timer = time.AfterFunc(time.Until(seen.deadline), func() {
			m.mu.Lock()
			defer m.unlockAndDispatch()
			if t.seen.unsettled() {
				m.enqueue(t, edited)
			}
		})
	case seen.missing && !seen.unfinished:
		m.drop(t)
	}
}

// waiter waits for something to happen once to each of some targets.
type waiter struct {
	left int
	done chan struct{}
}

func newWaiter(count int) *waiter {
	w := &waiter{left: count + 1, done: make(chan struct{})}
	releaseAll([]*waiter{w})
	return w
}

func releaseAll(waiters []*waiter) {
	for _, w := range waiters {
		if w.left--; w.left == 0 {
			close(w.done)
		}
	}
}

// revisit queues targets, and returns a channel that closes when each has had its job.
func (m *Mirror) revisit(targets []*target) <-chan struct{} {
	w := newWaiter(len(targets))
	for _, t := range targets {
		t.waiters = append(t.waiters, w)
		m.enqueue(t, scanned)
	}
	m.dispatch()
	return w.done
}

// hurry is revisit for one target that a client waits for. It goes past the lanes if it can.
func (m *Mirror) hurry(t *target) <-chan struct{} {
	w := newWaiter(1)
	t.waiters = append(t.waiters, w)
	if t.running {
		m.enqueue(t, edited)
	} else {
		m.startJob(t, engine.Awaited, func() {})
	}
	return w.done
}
