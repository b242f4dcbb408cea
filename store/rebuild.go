package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// repair replaces a file that is broken or missing. The caller holds writing.
func (s *Store) repair() error {
	s.mu.Lock()
	cause := s.broken
	s.mu.Unlock()
	if cause == nil && s.file != nil {
		return nil
	}
	err := s.rebuild()
	if err == nil || s.file == nil {
		return err
	}
	s.mu.Lock() // There is no room for a copy.
	s.broken = nil
	s.mu.Unlock()
	s.log.Warn("removed a broken cache file", "file", s.path, "cause", cause)
	return s.reset()
}

// reset replaces the file by an empty one, and frees its room first. The caller holds writing.
func (s *Store) reset() error {
	s.mu.Lock()
	s.index.evict(0)
	s.mu.Unlock()
	_ = s.closeFile() // Nothing in it is needed any more.
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.rebuild()
}

// rebuild copies every entry that can be read to a new file, which takes the
// place of the old one. That is the only way to shrink a bbolt file, and to mend
// one. Gets go on meanwhile, and puts queue. The caller holds writing.
func (s *Store) rebuild() error {
	s.mu.Lock()
	entries := s.index.all()
	s.rebuilding = true
	s.room.Broadcast()
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		s.rebuilding = false
		s.mu.Unlock()
	}()

	defer os.Remove(s.path + newSuffix)
	copied, err := s.writeCopy(byID(entries))
	if err != nil {
		return err
	}
	return s.swap(copied)
}

// writeCopy writes the new file, and returns the entries that are in it.
func (s *Store) writeCopy(entries []entry) (copied []entry, err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	f, err := openFile(s.path+newSuffix, 0, false)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.close()) }()
	if err := f.format(); err != nil {
		return nil, err
	}
	for len(entries) > 0 {
		var c change
		for size := int64(0); size < maxBatchBytes && len(entries) > 0; entries = entries[1:] {
			e := entries[0]
			r, err := read(s.file, e, func(r record) (record, error) { return slices.Clone(r), nil })
			if err != nil {
				s.dropDamaged(s.file, e, err)
				continue
			}
			c.added, c.records = append(c.added, e), append(c.records, r)
			size += e.cost()
		}
		if err := f.commit(c); err != nil {
			return nil, err
		}
		copied = append(copied, c.added...)
	}
	return copied, nil
}

// swap puts the new file in place. Windows renames no open file, so both are
// closed for a moment, in which look-ups wait for mu.
func (s *Store) swap(copied []entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.close() // Nothing in it is needed any more.
	}
	if errors.Is(s.broken, errBrokenFile) && os.Rename(s.path, s.path+brokenSuffix) == nil {
		s.stats.SetAside++
		s.stats.Problem = fmt.Sprintf("%s was replaced, and %d entries saved (%v)", s.path, len(copied), s.broken)
		s.log.Warn("set a broken cache file aside", "file", s.path+brokenSuffix, "cause", s.broken, "entries_saved", len(copied))
	}
	s.file, s.broken = nil, nil
	err := os.Rename(s.path+newSuffix, s.path)
	if err == nil {
		s.file, err = openFile(s.path, s.growth(), false)
	}
	if err != nil {
		s.index.evict(0)
		copied = nil
	}
	s.index.removed = slices.DeleteFunc(s.index.removed, func(e entry) bool {
		_, inFile := slices.BinarySearchFunc(copied, e, compareIDs)
		return !inFile
	})
	return err
}
