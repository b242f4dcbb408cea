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
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// The store's file, and the suffixes of its companions.
const (
	fileName     = "cache.db"
	otherName    = "spvd-cache.db" // In a folder where someone else has taken the first.
	lockSuffix   = ".lock"
	newSuffix    = ".new"    // Being written, to be renamed over the file.
	brokenSuffix = ".broken" // The last file that was set aside.
)

const (
	lockTimeout = 2 * time.Second
	minFileSize = 256 << 10 // Below this, a file is not worth shrinking.
)

// Open opens the store in the folder dir, and makes both if they are missing.
// A broken file is set aside and replaced. Open fails with [ErrInUse] after
// waiting two seconds, with [ErrNewerFormat], or because dir cannot be written.
func Open(dir string, options Options) (*Store, error) {
	if options.MaxSize < 0 {
		return nil, fmt.Errorf("the size cap is negative: %d", options.MaxSize)
	}
	path := choosePath(dir)
	s := &Store{
		path:        path,
		maxSize:     cmp.Or(options.MaxSize, DefaultMaxSize),
		maxImported: min(cmp.Or(options.MaxImported, MaxValueSize), MaxValueSize),
		bodyOf:      options.BodyOf,
		log:         cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		lock:        flock.New(path + lockSuffix),
		wake:        make(chan struct{}, 1),
		stopped:     make(chan struct{}),
		index:       newIndex(0),
		queue:       newQueue(),
	}
	s.room.L = &s.mu
	if err := s.acquire(); err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.lock.Unlock())
	}
	go s.runCommitter()
	return s, nil
}

// choosePath returns a path that the store may replace and delete, with all its suffixes.
// A lock file shows that an earlier run has chosen.
func choosePath(dir string) string {
	path, other := filepath.Join(dir, fileName), filepath.Join(dir, otherName)
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	lock, err := os.Lstat(path + lockSuffix)
	switch {
	case exists(other + lockSuffix):
		return other
	case err == nil && lock.Size() == 0 || !slices.ContainsFunc([]string{path, path + newSuffix, path + brokenSuffix, path + lockSuffix}, exists):
		return path
	}
	if c, _ := readCatalog(path); c.version > 0 { // A store that was copied without its lock.
		return path
	}
	return other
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

// load reads the catalog of the file, or starts a new file.
func (s *Store) load() error {
	c, err := readCatalog(s.path)
	missing := errors.Is(err, fs.ErrNotExist)
	if errors.Is(err, errBrokenFile) {
		s.broken = err
	} else if err != nil && !missing {
		return err
	}
	os.Remove(s.path + newSuffix)
	if !missing && (s.broken == nil || len(c.entries) > 0) {
		if err = s.loadFile(c); !errors.Is(err, errBrokenFile) {
			return err
		}
		s.broken = err
	}
	return s.rebuild()
}

// loadFile opens a broken file only for reading, until the committer has replaced it.
func (s *Store) loadFile(c catalog) error {
	f, err := openFile(s.path, s.growth(), s.broken != nil)
	if err != nil {
		return err
	}
	f.version = c.version
	s.file, s.index, s.stats.Damaged = f, newIndex(len(c.entries)), c.damaged
	for _, e := range c.entries {
		s.index.add(e)
	}
	return nil
}

// Close writes what is queued and releases the store. Afterwards Get misses and
// Put does nothing.
func (s *Store) Close() error {
	err := s.exclusively(func() error {
		s.mu.Lock()
		s.closed = true
		s.room.Broadcast()
		s.mu.Unlock()
		return errors.Join(s.flush(), s.closeFile(), s.lock.Unlock())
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
