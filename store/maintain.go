package store

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// Report is the outcome of looking after a store.
type Report struct {
	Kept, Removed         int64 // Entries.
	SizeBefore, SizeAfter int64 // Of the file, in bytes.
}

// Verify reads every entry and removes those that are damaged. If there are any,
// or much of the file is unused, it moves the rest to a new file.
func (s *Store) Verify(ctx context.Context) (Report, error) {
	_ = s.Flush() // What could not be written needs no check.
	before := s.Stats()
	if err := s.each(ctx, func(Key, []byte) error { return nil }); err != nil {
		return Report{}, err
	}
	err := s.exclusively(func() error {
		now := s.Stats()
		if now.Damaged > before.Damaged && now.SetAside == before.SetAside || s.file != nil && s.file.extent() > now.Bytes/4*5+minFileSize {
			return s.rebuild()
		}
		return s.repair()
	})
	after := s.Stats()
	return s.report(before, after, after.Damaged-before.Damaged, err)
}

// Trim removes the least recently used entries until the rest take at most size
// bytes, and gives all unused room back. It needs free disk space for what it keeps.
func (s *Store) Trim(size int64) (Report, error) {
	return s.shrink(min(size, s.maxSize), s.rebuild)
}

// Clear removes all entries and gives their room back, also on a full disk.
func (s *Store) Clear() (Report, error) {
	return s.shrink(0, s.reset)
}

func (s *Store) shrink(size int64, replaceFile func() error) (Report, error) {
	var before Stats
	var removed int64
	err := s.exclusively(func() error {
		_ = s.flush() // The disk may be full, and this the remedy.
		before = s.Stats()
		s.mu.Lock()
		removed = s.index.evict(size)
		s.mu.Unlock()
		os.Remove(s.path + brokenSuffix)
		err := replaceFile()
		if err == nil {
			s.noteWrite(nil)
		}
		return err
	})
	return s.report(before, s.Stats(), removed, err)
}

func (s *Store) report(before, after Stats, removed int64, err error) (Report, error) {
	if err != nil {
		return Report{}, fmt.Errorf("rewriting %s: %w", s.path, err)
	}
	return Report{Kept: after.Entries, Removed: removed, SizeBefore: before.FileSize, SizeAfter: after.FileSize}, nil
}

// each visits the committed entries, least recently used first, and drops the
// damaged ones. It holds no lock between entries, and counts as no use of them.
func (s *Store) each(ctx context.Context, visit func(Key, []byte) error) error {
	s.mu.Lock()
	entries := s.index.all()
	s.mu.Unlock()
	for entries = byUse(entries); len(entries) > 0 && ctx.Err() == nil; {
		s.mu.Lock()
		e, stored := s.index.entries[entries[0].slot]
		f, closed := s.file, s.closed
		s.mu.Unlock()
		if closed {
			return errClosed
		}
		if stored && f != nil {
			p, err := s.readPut(f, e)
			if errors.Is(err, errReplaced) {
				continue
			}
			if err == nil {
				if err := visit(p.key, p.value); err != nil {
					return err
				}
			}
		}
		entries = entries[1:]
	}
	return ctx.Err()
}
