package store

import (
	"errors"
	"fmt"
	"time"
)

const (
	maxQueueBytes = 32 << 20
	maxBatchBytes = 8 << 20
	putOverhead   = 256              // What a put weighs in the queue beside its value.
	recencyPeriod = 10 * time.Second // How long a use may stay unwritten.
	shrinkPause   = 10 * time.Minute // After a copy did not fit on the disk.
)

type put struct {
	key   Key
	value []byte
}

func (p put) weight() int64 { return int64(len(p.value)) + putOverhead }

// A queue holds the puts that are not yet committed, oldest first.
type queue struct {
	puts   []put
	values map[Key][]byte // The latest value of each key in puts.
	count  map[Key]int    // How often each key is in puts.
	bytes  int64
}

func newQueue() queue { return queue{values: map[Key][]byte{}, count: map[Key]int{}} }

func (q *queue) full() bool { return q.bytes >= maxQueueBytes }

func (q *queue) push(key Key, value []byte) {
	p := put{key, value}
	q.puts = append(q.puts, p)
	q.values[key] = value
	q.count[key]++
	q.bytes += p.weight()
}

// peek returns the oldest puts that weigh at most limit, but at least one if there is any.
func (q *queue) peek(limit int64) []put {
	for i, p := range q.puts {
		if limit -= p.weight(); limit < 0 {
			return q.puts[:max(i, 1)]
		}
	}
	return q.puts
}

func (q *queue) pop(n int) {
	for _, p := range q.puts[:n] {
		q.bytes -= p.weight()
		if q.count[p.key]--; q.count[p.key] == 0 {
			delete(q.count, p.key)
			delete(q.values, p.key)
		}
	}
	clear(q.puts[:n])
	q.puts = q.puts[n:]
}

func (s *Store) wakeCommitter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// runCommitter commits until the store is closed. Whatever is put during one
// commit goes into the next, so a lone put waits for nothing and many share a sync.
func (s *Store) runCommitter() {
	defer close(s.stopped)
	ticker := time.NewTicker(recencyPeriod)
	defer ticker.Stop()
	_ = s.exclusively(func() error { // The cap may have been lowered, or the file may need repair.
		s.commitBatch()
		s.shrinkIfOversized()
		return nil
	})
	for {
		select {
		case <-s.wake:
		case <-ticker.C:
		}
		if errors.Is(s.Flush(), errClosed) {
			return
		}
	}
}

// Flush returns when all earlier puts are on disk. It fails if the latest of
// them could not be written, as on a full disk.
func (s *Store) Flush() error {
	return s.exclusively(s.flush)
}

// exclusively runs work as the only writer of an open store.
func (s *Store) exclusively(work func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return errClosed
	}
	return work()
}

func (s *Store) flush() error {
	s.mu.Lock()
	left := len(s.queue.puts)
	s.mu.Unlock()
	for {
		if left -= s.commitBatch(); left <= 0 {
			return s.writeErr
		}
	}
}

// commitBatch writes the oldest puts, with all pending removals and uses, and
// returns the number of puts that left the queue.
func (s *Store) commitBatch() int {
	s.mu.Lock()
	// The pages that a commit frees serve only the next, so a batch is small beside the cap.
	batch := s.queue.peek(min(s.maxSize/16, maxBatchBytes))
	s.mu.Unlock()

	added, err := s.write(batch)
	if errors.Is(err, errBrokenFile) {
		added, err = s.write(batch) // Into its replacement.
	}

	s.mu.Lock()
	for _, e := range added {
		if s.index.add(e); e.role == borrower {
			s.index.useHolder(e.body)
		}
	}
	s.stats.Dropped += int64(len(batch) - len(added))
	s.queue.pop(len(batch))
	s.room.Broadcast()
	s.mu.Unlock()

	if len(batch) > 0 {
		s.noteWrite(err)
	}
	if err == nil && len(added) > 0 {
		s.shrinkIfOversized()
	}
	return len(batch)
}

// shrinkIfOversized is needed when free pages are too scattered to use, or the cap was lowered.
func (s *Store) shrinkIfOversized() {
	if s.file == nil || s.file.extent() <= max(s.maxSize/3*4, minFileSize) || time.Now().Before(s.nextShrink) {
		return
	}
	if err := s.rebuild(); err != nil {
		s.log.Warn("cannot shrink the cache", "file", s.path, "error", err)
		s.nextShrink = time.Now().Add(shrinkPause)
	}
}

// write commits puts after making room for them, and returns their entries.
func (s *Store) write(puts []put) ([]entry, error) {
	if err := s.repair(); err != nil {
		return nil, err
	}
	added, records := s.pack(puts)
	s.mu.Lock()
	room := s.maxSize
	for i := range added {
		now := s.index.tick()
		added[i].id, added[i].used = now, now
		room -= added[i].cost()
	}
	s.stats.Evictions += s.index.evict(room)
	c := s.index.changes()
	s.mu.Unlock()

	c.added, c.records = added, records
	err := s.file.commit(c)
	if err == nil {
		return added, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index.removed = append(s.index.removed, c.removed...)
	if errors.Is(err, errBrokenFile) {
		s.broken = err
	}
	return nil, err
}

// noteWrite keeps the outcome of a write, and warns once for a run of failures.
func (s *Store) noteWrite(err error) {
	if err != nil {
		if s.writeErr == nil {
			s.log.Warn("cannot write to the cache; new results are not kept", "file", s.path, "error", err)
		}
		err = fmt.Errorf("writing %s: %w", s.path, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeErr = err
}
