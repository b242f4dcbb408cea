// Package store keeps the results of an optimizer: in a [Store] on the local
// disk, and in a [Team] tier on a Redis or S3 server. Values are opaque bytes.
//
// Both are caches. They may lose any entry, and whatever goes wrong with a
// look-up makes it a miss, but they never return other bytes than were put.
// All methods are safe for concurrent use.
package store

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// DefaultMaxSize is the size cap of a store whose options name none.
const DefaultMaxSize = 5 << 30

var (
	// ErrInUse means that another process has the store open.
	ErrInUse = errors.New("cache is in use by another process")
	// ErrNewerFormat means that a later version wrote the store. It is left as it is.
	ErrNewerFormat = errors.New("cache has a newer format")

	errClosed = errors.New("cache is closed")
)

// Options are the settings of a Store. The zero value is valid.
type Options struct {
	MaxSize     int64        // The size cap in bytes. Zero means DefaultMaxSize.
	MaxImported int64        // Import passes over larger values, to spare memory. Zero means MaxValueSize.
	Logger      *slog.Logger // Hears of damage and failed writes. Nil discards them.

	// BodyOf returns the end of a value that other values may have too, and that
	// is then stored once. If it is nil, only values that are equal are.
	BodyOf func(value []byte) []byte
}

// Store is a cache in one file, with a size cap and least-recently-used eviction.
type Store struct {
	path        string
	maxSize     int64
	maxImported int64
	bodyOf      func([]byte) []byte
	log         *slog.Logger
	lock        *flock.Flock

	wake    chan struct{} // Tells the committer that there is work.
	stopped chan struct{} // Closed when the committer has ended.

	writing    sync.Mutex // Held by whoever changes the file. Taken before mu.
	writeErr   error      // Of the last commit. Changes only under mu too.
	nextShrink time.Time  // Guarded by writing.

	mu         sync.Mutex // Not held across transactions.
	room       sync.Cond  // Signals that Put need wait no longer.
	file       *file      // Nil if none could be made. Changes only under writing too.
	index      index
	queue      queue
	broken     error // Why the file must be replaced.
	rebuilding bool
	closed     bool
	stats      Stats // The counters alone.
}

// Stats describes a Store. The counters start at zero when it is opened.
type Stats struct {
	Entries   int64 // Those not yet committed included.
	Bytes     int64 // The room that the entries take, which MaxSize caps.
	FileSize  int64
	MaxSize   int64
	Evictions int64
	Damaged   int64  // Entries dropped because they could not be read.
	Dropped   int64  // Values that were put but could not be written.
	SetAside  int64  // Broken files that were replaced.
	Problem   string // Why new values are not kept, or else the last trouble that cost entries.
}

// Get returns a copy of the value of key, and marks it as recently used.
func (s *Store) Get(key Key) ([]byte, bool) {
	for {
		s.mu.Lock()
		value, queued := s.queue.values[key]
		e, stored := s.index.useWithBody(key.slot())
		f := s.file
		s.mu.Unlock()
		if queued || !stored || f == nil {
			return bytes.Clone(value), queued
		}

		p, err := s.readPut(f, e)
		if err == nil && p.key == key {
			return p.value, true
		} else if !errors.Is(err, errReplaced) { // It is damaged, or another key has the slot.
			return nil, false
		}
	}
}

// dropDamaged removes an entry that could not be read from f. It returns false
// if the entry is not to blame, because it or the file was replaced meanwhile.
func (s *Store) dropDamaged(f *file, e entry, cause error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f != s.file || !s.index.remove(e) {
		return false
	}
	s.stats.Damaged++
	if errors.Is(cause, errBrokenFile) {
		s.broken = cause
	} else {
		s.log.Warn("dropped a damaged cache entry", "file", s.path)
	}
	s.wakeCommitter()
	return true
}

// Has tells whether Get is likely to find key, without reading the file or
// counting as a use.
func (s *Store) Has(key Key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, queued := s.queue.values[key]
	_, stored := s.index.entries[key.slot()]
	return queued || stored
}

// Touch marks key as recently used, as Get would.
func (s *Store) Touch(key Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index.useWithBody(key.slot())
}

// Put stores a copy of value. Get finds it at once, and it reaches the disk
// soon after. Put waits only while the disk is 32 MiB behind. A value that would
// take more than a quarter of the size cap is not kept.
func (s *Store) Put(key Key, value []byte) {
	value = bytes.Clone(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.queue.full() && !s.rebuilding && !s.closed {
		s.room.Wait()
	}
	if s.queue.full() || s.closed || len(value) > MaxValueSize {
		s.stats.Dropped++
		return
	}
	s.queue.push(key, value)
	s.wakeCommitter()
}

// Stats returns the present figures.
func (s *Store) Stats() Stats {
	size := s.fileSize()
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	if s.writeErr != nil {
		stats.Problem = "new results are not kept: " + s.writeErr.Error()
	}
	stats.Entries = int64(len(s.index.entries))
	for key := range s.queue.values {
		if _, stored := s.index.entries[key.slot()]; !stored {
			stats.Entries++
		}
	}
	stats.Bytes = min(s.index.bytes+s.queue.bytes, s.maxSize)
	stats.FileSize, stats.MaxSize = size, s.maxSize
	return stats
}

func (s *Store) fileSize() int64 {
	info, err := os.Stat(s.path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// growth is the step by which the file grows. Each step costs a sync.
func (s *Store) growth() int { return int(min(s.maxSize/32, 1<<20)) }
