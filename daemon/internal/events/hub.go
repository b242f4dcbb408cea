// Package events numbers the changes of all watches and hands them to subscribers.
//
// The hub keeps a ring of recent events and nothing for each subscriber, who
// reads the ring at its own pace. So one that stalls costs the others nothing.
package events

import (
	"context"
	"sync"
	"time"

	"github.com/spvd/spvd/client"
)

// Backlog is how far a subscriber may fall behind before it gets a resync.
const Backlog = 1 << 14

const batchSize = 256

// Hub is safe for concurrent use.
type Hub struct {
	mu     sync.Mutex
	origin uint64 // The position before the first event.
	last   uint64
	ring   []client.Event // Grows to Backlog events.
	wake   chan struct{}  // Closed by the next event; nil while no one waits.
}

// NewHub returns a hub that counts on from the time in microseconds. Every position
// that an earlier daemon gave out is then in the past, and leads to a resync.
func NewHub() *Hub {
	origin := uint64(time.Now().UnixMicro())
	return &Hub{origin: origin, last: origin}
}

// Publish numbers event and makes it visible. It never waits for a subscriber.
func (h *Hub) Publish(event client.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last++
	event.Seq = h.last
	if len(h.ring) < Backlog {
		h.ring = append(h.ring, event)
	} else {
		h.ring[h.slot(event.Seq)] = event
	}
	if h.wake != nil {
		close(h.wake)
		h.wake = nil
	}
}

func (h *Hub) slot(seq uint64) uint64 { return (seq - h.origin - 1) % Backlog }

// Position returns the number of the newest event.
func (h *Hub) Position() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.last
}

// After waits for events that follow position, and returns the first few. If the
// hub does not hold the next one, it returns one resync with the present position.
func (h *Hub) After(ctx context.Context, position uint64) ([]client.Event, error) {
	for ctx.Err() == nil {
		batch, wake := h.poll(position)
		if len(batch) > 0 {
			return batch, nil
		}
		select {
		case <-wake:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (h *Hub) poll(position uint64) ([]client.Event, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case position > h.last || h.last-position > uint64(len(h.ring)):
		return []client.Event{{Seq: h.last, Type: client.Resync}}, nil
	case position == h.last:
		if h.wake == nil {
			h.wake = make(chan struct{})
		}
		return nil, h.wake
	}
	batch := make([]client.Event, min(h.last-position, batchSize))
	for i := range batch {
		batch[i] = h.ring[h.slot(position+1+uint64(i))]
	}
	return batch, nil
}
