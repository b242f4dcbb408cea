// Package state keeps what a daemon must remember even if its cache is lost:
// watches, what each mirror wrote, and the history. It is one bbolt file of
// tables, each a map from keys to values.
package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"

	"github.com/spvd/spvd/store/boltscan"
)

// State is safe for concurrent use.
type State struct {
	Problem string // What Open had to mend, if anything.

	path string
	log  *slog.Logger

	mu     sync.Mutex
	db     *bolt.DB
	broken error // Set by a panic in bbolt, which may have kept its locks. The next Open mends the file.
}

// Path returns that of the file.
func (s *State) Path() string { return s.path }

// Change sets one key of a table, or deletes it if Value is nil.
// Names of tables and keys are any bytes, from 1 to 32,768 of them.
type Change struct {
	Table, Key string
	Value      []byte
}

// Load returns a table, which is empty if it was never written. Damaged rows are left out.
func (s *State) Load(table string) map[string][]byte {
	rows := map[string][]byte{}
	err := s.transact(s.db.View, func(tx *bolt.Tx) error {
		bucket := tx.Bucket([]byte(table))
		if bucket == nil {
			return nil
		}
		return bucket.ForEach(func(key, sealed []byte) error {
			if value, ok := unseal(string(key), sealed); ok {
				rows[string(key)] = bytes.Clone(value)
			} else {
				s.log.Warn("ignored a damaged row", "file", s.path, "table", table)
			}
			return nil
		})
	})
	if err != nil {
		s.log.Error("cannot read all of a table", "table", table, "error", err)
	}
	return rows
}

// Save makes all of the changes, or none. It waits for the disk, so gather changes where there are many.
func (s *State) Save(changes ...Change) error {
	if len(changes) == 0 {
		return nil
	}
	return s.transact(s.db.Update, func(tx *bolt.Tx) error { return apply(tx, changes) })
}

// Drop deletes a table.
func (s *State) Drop(table string) error {
	return s.transact(s.db.Update, func(tx *bolt.Tx) error {
		if tx.Bucket([]byte(table)) == nil {
			return nil
		}
		return tx.DeleteBucket([]byte(table))
	})
}

// Close releases the file. Later calls fail.
func (s *State) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken != nil {
		return nil
	}
	return s.db.Close()
}

func (s *State) transact(run func(func(*bolt.Tx) error) error, body func(*bolt.Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.broken
	if err == nil {
		err = guard(func() error { return run(body) })
	}
	if errors.Is(err, boltscan.ErrDamaged) {
		s.broken = err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

func apply(tx *bolt.Tx, changes []Change) error {
	for _, c := range changes {
		bucket, err := tx.CreateBucketIfNotExists([]byte(c.Table))
		if err == nil && c.Value == nil {
			err = bucket.Delete([]byte(c.Key))
		} else if err == nil {
			err = bucket.Put([]byte(c.Key), seal(c.Key, c.Value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// seal puts a checksum of key and value before the value, since bbolt has none.
func seal(key string, value []byte) []byte {
	return append(binary.BigEndian.AppendUint64(nil, checksum(key, value)), value...)
}

func unseal(key string, sealed []byte) (value []byte, whole bool) {
	if len(sealed) < 8 {
		return nil, false
	}
	return sealed[8:], binary.BigEndian.Uint64(sealed) == checksum(key, sealed[8:])
}

func checksum(key string, value []byte) uint64 {
	hash := xxhash.NewWithSeed(xxhash.Sum64String(key))
	_, _ = hash.Write(value) // It cannot fail.
	return hash.Sum64()
}
