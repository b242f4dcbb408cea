package daemon

import (
	"container/list"
	"context"
	"sync"
)

const (
	maxQueuedJobs  = 4096
	maxQueuedBytes = 1 << 30
)

// priority orders the jobs that wait for a worker. Within one, the first to come is the first to run.
type priority int

const (
	urgent priority = iota // Someone is waiting for this very module: a client, or the author of an edit.
	bulk                   // One of many: a scan or a build.
	priorities
)

// pool bounds the number of jobs that run at once.
type pool struct {
	size int

	mu          sync.Mutex
	running     int
	queues      [priorities]list.List // Of *ticket.
	queuedBytes int
}

// ticket is one job's place in the pool. Its fields are guarded by the pool's lock.
type ticket struct {
	priority priority
	bytes    int
	place    *list.Element // Nil unless it waits.
	granted  chan struct{}
}

// acquire waits for a worker, which the caller must release.
func (p *pool) acquire(ctx context.Context, t *ticket) error {
	p.mu.Lock()
	t.granted = make(chan struct{})
	p.enqueue(t)
	p.dispatch()
	p.mu.Unlock()
	select {
	case <-t.granted:
		return nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.place == nil { // It was granted meanwhile.
		return nil
	}
	p.dequeue(t)
	return ctx.Err()
}

func (p *pool) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running--
	p.dispatch()
}

// promote raises the priority of a job to at least the given one.
func (p *pool) promote(t *ticket, to priority) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if to >= t.priority {
		return
	}
	if t.place != nil {
		p.dequeue(t)
		defer p.enqueue(t)
	}
	t.priority = to
}

func (p *pool) dispatch() {
	for i := range p.queues {
		for p.running < p.size && p.queues[i].Len() > 0 {
			t := p.queues[i].Front().Value.(*ticket)
			p.dequeue(t)
			p.running++
			close(t.granted)
		}
	}
}

func (p *pool) enqueue(t *ticket) {
	t.place = p.queues[t.priority].PushBack(t)
	p.queuedBytes += t.bytes
}

func (p *pool) dequeue(t *ticket) {
	p.queues[t.priority].Remove(t.place)
	t.place = nil
	p.queuedBytes -= t.bytes
}

// load counts the jobs, and tells whether the queue is at its limit.
func (p *pool) load() (running, queued int, full bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	queued = p.queues[urgent].Len() + p.queues[bulk].Len()
	return p.running, queued, queued >= maxQueuedJobs || p.queuedBytes >= maxQueuedBytes
}
