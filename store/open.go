package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// The store's file, and the suffixes of its companions.
const (
	fileName     = "cache.db"
	lockSuffix   = ".lock"
	newSuffix    = ".new"    // Being written, to be renamed over the file.
	brokenSuffix = ".broken" // The last file that was set aside.
	runsSuffix   = ".runs"   // One byte for each run since the last orderly end.
)

const (
	lockTimeout = 2 * time.Second
	minFileSize = 256 << 10 // Below this, a file is not worth shrinking.

	// Some damage ends the process where no recover reaches. From outside that
	// looks like any other kill, so the first remedy keeps the entries.
	crashesBeforeRebuild = 3
	crashesBeforeReset   = 6
)

// Open opens the store in the folder dir, and makes both if they are missing.
// A broken file is set aside and replaced. Open fails with [ErrInUse] after
// waiting two seconds, with [ErrNewerFormat], or because dir cannot be written.
func Open(dir string, options Options) (*Store, error) {
	if options.MaxSize < 0 {
		return nil, fmt.Errorf("the size cap is negative: %d", options.MaxSize)
	}
	path := filepath.Join(dir, fileName)
	s := &Store{
		path:    path,
		maxSize: cmp.Or(options.MaxSize, DefaultMaxSize),
		log:     cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		lock:    flock.New(path + lockSuffix),
		wake:    make(chan struct{}, 1),
		stopped: make(chan struct{}),
		index:   newIndex(0),
		queue:   newQueue(),
	}
	s.room.L = &s.mu
	if err := s.acquire(); err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.release())
	}
	go s.runCommitter()
	return s, nil
}

// acquire takes a lock that, unlike bbolt's, outlasts the replacing of the file.
func (s *Store) acquire() error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	_, err := s.lock.TryLockContext(ctx, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrInUse
	}
	return err
}

func (s *Store) release() error {
	os.Remove(s.path + runsSuffix)
	return s.lock.Unlock()
}

// load reads the catalog of the file, or starts a new file.
func (s *Store) load() error {
	os.Remove(s.path + newSuffix)
	var crashes int64
	if info, err := os.Stat(s.path + runsSuffix); err == nil {
		crashes = info.Size()
	}
	s.countRuns(crashes + 1)

	info, err := os.Stat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s.rebuild()
	case err != nil:
		return err
	case info.Size() < 4*int64(os.Getpagesize()): // bbolt would format it, or refuse it with a nameless error.
		err = fmt.Errorf("%w: cut short", errBrokenFile)
	case crashes >= crashesBeforeReset:
		err = fmt.Errorf("%w: %d runs in a row ended abruptly", errBrokenFile, crashes)
	default:
		err = s.loadFile()
	}
	if errors.Is(err, errBrokenFile) {
		s.broken = err
		return s.rebuild()
	}
	if crashes >= crashesBeforeRebuild {
		s.broken = errSuspect
	}
	return err
}

func (s *Store) loadFile() error {
	f, err := openFile(s.path, s.growth())
	if err != nil {
		return err
	}
	c, err := f.catalog()
	if err != nil {
		_ = f.close() // The first error is the cause.
		return err
	}
	s.file, s.index = f, newIndex(len(c.entries))
	for _, e := range c.entries {
		s.index.add(e)
	}
	if s.stats.Damaged = c.damaged; c.damaged > 0 {
		s.broken = fmt.Errorf("%w: damaged catalog", errBrokenFile)
	}
	return nil
}

// countRuns may fail unnoticed: a store on a full disk can still be read.
func (s *Store) countRuns(runs int64) {
	if f, err := os.OpenFile(s.path+runsSuffix, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_ = f.Truncate(runs)
		f.Close()
	}
}

// Close writes what is queued and releases the store. Afterwards Get misses and
// Put does nothing.
func (s *Store) Close() error {
	err := s.exclusively(func() error {
		s.mu.Lock()
		s.closed = true
		s.room.Broadcast()
		s.mu.Unlock()
		return errors.Join(s.flush(), s.closeFile(), s.release())
	})
	s.wakeCommitter()
	<-s.stopped
	return err
}

// closeFile leaves the store without a file. The caller holds writing.
func (s *Store) closeFile() error {
	s.mu.Lock()
	f := s.file
	s.file = nil
	s.mu.Unlock()
	if f == nil {
		return nil
	}
	return f.close()
}
