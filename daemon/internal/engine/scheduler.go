package engine

import (
	"container/list"
	"context"
	"fmt"
	"sync"
)

const (
	maxQueuedJobs  = 4096
	maxQueuedBytes = 1 << 30
)

var errQueueFull = fmt.Errorf("%w: its queue is full (%d jobs or %d MiB)", ErrBusy, maxQueuedJobs, maxQueuedBytes>>20)

// Priority orders the jobs that wait for a slot. Within one, the first to come is the first to run.
type Priority int

// The priorities, highest first.
const (
	Awaited Priority = iota // Someone waits for this very result.
	Edit                    // A file that was just saved leads to it.
	Bulk                    // One of many: a scan or a build.
	priorities
)

// scheduler bounds the number of jobs that run at once, and the memory that the daemon holds.
type scheduler struct {
	slots  int
	budget int64

	mu          sync.Mutex
	running     int
	held        int64                 // Of the budget, by running jobs and by Reserve.
	queues      [priorities]list.List // Of *ticket.
	queuedBytes int64
}

// ticket is one job's place in the scheduler. Its fields are guarded by the scheduler's lock.
type ticket struct {
	priority      Priority
	input, memory int64         // The bytes that it holds while it waits, and needs to run.
	place         *list.Element // Nil unless it waits.
	granted       chan struct{}
}

// acquire waits for a slot, which the caller must release.
func (s *scheduler) acquire(ctx context.Context, t *ticket) error {
	s.mu.Lock()
	t.granted = make(chan struct{})
	s.enqueue(t)
	s.dispatch()
	s.mu.Unlock()
	select {
	case <-t.granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.place == nil { // It was granted meanwhile.
		return nil
	}
	s.dequeue(t)
	s.dispatch()
	return ctx.Err()
}

func (s *scheduler) release(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	s.held -= t.memory
	s.dispatch()
}

// promote raises the priority of a job to at least the given one.
func (s *scheduler) promote(t *ticket, to Priority) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if to >= t.priority {
		return
	}
	if t.place != nil {
		s.dequeue(t)
		defer s.enqueue(t)
	}
	t.priority = to
}

// dispatch starts jobs in order. One that does not fit the budget waits until it does, or can run alone.
func (s *scheduler) dispatch() {
	for i := range s.queues {
		for s.queues[i].Len() > 0 {
			t := s.queues[i].Front().Value.(*ticket)
			if s.running == s.slots || s.running > 0 && s.held+t.memory > s.budget {
				return
			}
			s.dequeue(t)
			s.running++
			s.held += t.memory
			close(t.granted)
		}
	}
}

func (s *scheduler) enqueue(t *ticket) {
	t.place = s.queues[t.priority].PushBack(t)
	s.queuedBytes += t.input
}

func (s *scheduler) dequeue(t *ticket) {
	s.queues[t.priority].Remove(t.place)
	t.place = nil
	s.queuedBytes -= t.input
}

func (s *scheduler) load() (running, queued int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running, s.queued()
}

func (s *scheduler) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queued() >= maxQueuedJobs || s.queuedBytes >= maxQueuedBytes
}

func (s *scheduler) queued() (jobs int) {
	for i := range s.queues {
		jobs += s.queues[i].Len()
	}
	return jobs
}
