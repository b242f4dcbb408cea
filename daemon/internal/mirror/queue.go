package mirror

import (
	"context"
	"time"
)

// file is the entry for one source. The mirror's lock guards it, and everything in this file needs that lock.
type file struct {
	name string
	seen observation // By the last job that ran to its end.

	queued    bool
	running   bool
	urgency   urgency            // While queued.
	waiters   []*waiter          // For the end of the next job.
	supersede context.CancelFunc // Of the running job, if no one waits for it.
	timer     *time.Timer        // For seen.deadline.
}

func (f *file) busy() bool { return f.queued || f.running }

// urgency is why a file is queued.
type urgency uint8

const (
	scanned urgency = iota
	created         // A file that has just been made.
	edited          // A change to a file that subscribers know.
)

// queue feeds two lanes. The bulk lane has several jobs and takes the oldest file, so
// none starves. The express lane has one and takes the newest edit or else the newest
// new file, so what was just saved overtakes even a burst of events. A file is in both,
// and the lane that comes second skips it.
type queue struct {
	all      []*file
	fresh    [edited + 1][]*file // By urgency.
	bulkJobs int
	express  bool
}

func (q *queue) push(f *file, first bool) {
	if first {
		q.all = append(q.all, f)
	}
	if stack := q.fresh[f.urgency]; f.urgency != scanned && (len(stack) == 0 || stack[len(stack)-1] != f) {
		q.fresh[f.urgency] = append(stack, f)
	}
}

func (q *queue) oldest() *file {
	for len(q.all) > 0 {
		f := q.all[0]
		q.all = q.all[1:]
		if f.queued && !f.running {
			return f
		}
	}
	q.all = nil
	return nil
}

func (q *queue) newest() *file {
	for _, urgency := range []urgency{edited, created} {
		for stack := &q.fresh[urgency]; len(*stack) > 0; {
			f := (*stack)[len(*stack)-1]
			*stack = (*stack)[:len(*stack)-1]
			if f.queued && !f.running {
				return f
			}
		}
	}
	return nil
}

// enqueue makes sure that a job for f starts after the call.
func (m *Mirror) enqueue(f *file, urgency urgency) {
	if f.queued && urgency == scanned {
		return
	}
	first := !f.queued
	f.queued, f.urgency = true, max(f.urgency, urgency)
	if !f.running { // Otherwise the end of its job does this.
		m.queue.push(f, first)
		m.dispatch()
	}
}

func (m *Mirror) dispatch() {
	q := &m.queue
	if !q.express {
		if f := q.newest(); f != nil {
			q.express = true
			m.startJob(f, true, func() { q.express = false })
		}
	}
	for q.bulkJobs < m.services.Workers {
		f := q.oldest()
		if f == nil {
			return
		}
		q.bulkJobs++
		m.startJob(f, false, func() { q.bulkJobs-- })
	}
}

func (m *Mirror) startJob(f *file, urgent bool, leaveLane func()) {
	if m.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(m.ctx)
	before, waiters := f.seen, f.waiters
	f.queued, f.running, f.urgency, f.waiters = false, true, scanned, nil
	if len(waiters) == 0 { // Or a file that never rests would keep them for ever.
		f.supersede = cancel
	}
	m.running.Go(func() {
		defer cancel()
		seen := job{m, f.name, urgent}.run(ctx, before)
		m.mu.Lock()
		defer m.mu.Unlock()
		leaveLane()
		m.finishJob(f, seen)
		for _, w := range waiters {
			w.release()
		}
		m.dispatch()
	})
}

func (m *Mirror) finishJob(f *file, seen observation) {
	f.seen, f.running, f.supersede = seen, false, nil
	if f.timer != nil {
		f.timer.Stop()
		f.timer = nil
	}
	switch {
	case f.queued:
		m.queue.push(f, true)
	case seen.unsettled():
		f.timer = time.AfterFunc(time.Until(seen.deadline), func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			if f.seen.unsettled() {
				m.enqueue(f, created)
			}
		})
	case seen.missing:
		m.drop(f)
	}
}

// waiter waits for one job on each of some files.
type waiter struct {
	left int
	done chan struct{}
}

func (w *waiter) release() {
	if w.left--; w.left == 0 {
		close(w.done)
	}
}

// revisit queues files, and returns a channel that closes when each has had its job.
func (m *Mirror) revisit(files []*file) <-chan struct{} {
	w := &waiter{left: len(files) + 1, done: make(chan struct{})}
	for _, f := range files {
		f.waiters = append(f.waiters, w)
		m.enqueue(f, scanned)
	}
	w.release()
	return w.done
}

// hurry is revisit for one file that a client waits for. It goes past the lanes if it can.
func (m *Mirror) hurry(f *file) <-chan struct{} {
	w := &waiter{left: 1, done: make(chan struct{})}
	f.waiters = append(f.waiters, w)
	if f.running {
		m.enqueue(f, edited)
	} else {
		m.startJob(f, true, func() {})
	}
	return w.done
}
