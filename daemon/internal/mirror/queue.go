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

// lane runs a limited number of jobs. Each urgency has one.
//
// The lane for scanned files has several jobs and takes the oldest of all queued files, so none
// starves. The others have one job and take their newest file, so what was just saved overtakes
// even a burst of events. A file can be in several lanes, and those that come late skip it.
type lane struct {
	files []*file
	jobs  int
}

func (l *lane) push(f *file) {
	if len(l.files) == 0 || l.files[len(l.files)-1] != f {
		l.files = append(l.files, f)
	}
}

// pop returns nil if no file is ready.
func (l *lane) pop(newest bool) (f *file) {
	for len(l.files) > 0 {
		if last := len(l.files) - 1; newest {
			f, l.files = l.files[last], l.files[:last]
		} else {
			f, l.files = l.files[0], l.files[1:]
		}
		if f.queued && !f.running {
			return f
		}
	}
	l.files = nil
	return nil
}

// enqueue makes sure that a job for f starts after the call.
func (m *Mirror) enqueue(f *file, urgency urgency) {
	if f.queued && urgency == scanned {
		return
	}
	wasQueued := f.queued
	f.queued, f.urgency = true, max(f.urgency, urgency)
	if f.running { // The end of its job puts it in the lanes.
		return
	}
	if !wasQueued {
		m.lanes[scanned].push(f)
	}
	m.lanes[f.urgency].push(f)
	m.dispatch()
}

func (m *Mirror) dispatch() {
	for _, urgency := range [...]urgency{edited, created, scanned} {
		lane, urgent, width := &m.lanes[urgency], true, 1
		if urgency == scanned {
			urgent, width = false, m.services.Workers
		}
		for lane.jobs < width {
			f := lane.pop(urgent)
			if f == nil {
				break
			}
			lane.jobs++
			m.startJob(f, urgent, func() { lane.jobs-- })
		}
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
		m.lanes[scanned].push(f)
		m.lanes[f.urgency].push(f)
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
