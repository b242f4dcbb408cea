package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/spvd/spvd/store/boltscan"
)

const (
	fileName      = "spvd-state.db"
	formatVersion = 1

	// Every later format keeps this row.
	metaTable, versionKey = "meta", "version"
)

// ErrNewerFormat means that a later version wrote the state. It is left as it is.
var ErrNewerFormat = errors.New("the state has a newer format")

// Open opens the state in the folder dir, or makes it. The caller is the folder's one daemon.
// The rows of a damaged file that can still be read move to a new one.
func Open(dir string, log *slog.Logger) (*State, error) {
	s := &State{path: filepath.Join(dir, fileName), log: log}
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("opening %s: %w", s.path, err)
	}
	return s, nil
}

func (s *State) open() error {
	version := 0
	damage := s.scan(func(row Change) {
		if row.Table == metaTable && row.Key == versionKey {
			version, _ = strconv.Atoi(string(row.Value))
		}
	})
	var err error
	switch {
	case version > formatVersion:
		return fmt.Errorf("%w (%d; this build reads %d)", ErrNewerFormat, version, formatVersion)
	case errors.Is(damage, fs.ErrNotExist):
		err = s.replace(nil)
	case errors.Is(damage, boltscan.ErrDamaged):
		err = s.salvage(damage)
	default:
		err = damage
	}
	if err == nil {
		s.db, err = bolt.Open(s.path, 0o600, &bolt.Options{Timeout: 2 * time.Second})
	}
	return err
}

// scan visits the rows that are whole. Their values are valid only during the call.
func (s *State) scan(visit func(Change)) error {
	var badRow error
	err := boltscan.Scan(s.path, func(table string, key, sealed []byte) {
		if value, whole := unseal(string(key), sealed); whole && table != "" {
			visit(Change{table, string(key), value})
		} else {
			badRow = fmt.Errorf("%w: a wrong checksum", boltscan.ErrDamaged)
		}
	})
	return cmp.Or(err, badRow)
}

func (s *State) salvage(damage error) error {
	var rows []Change
	_ = s.scan(func(row Change) { rows = append(rows, Change{row.Table, row.Key, bytes.Clone(row.Value)}) })
	// A copy, since a kill between two renames would leave no state at all.
	if data, err := os.ReadFile(s.path); err == nil {
		_ = os.WriteFile(s.path+".broken", data, 0o600)
	}
	s.Problem = fmt.Sprintf("%s was replaced, and %d rows saved (%v): see whether a watch is missing", s.path, len(rows), damage)
	s.log.Error(s.Problem)
	return s.replace(rows)
}

// replace works under another name, since bbolt cannot open a file whose making was cut short.
func (s *State) replace(rows []Change) error {
	draft := s.path + ".new"
	os.Remove(draft)
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	rows = append(rows, Change{metaTable, versionKey, []byte(strconv.Itoa(formatVersion))})
	err = db.Update(func(tx *bolt.Tx) error { return apply(tx, rows) })
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return os.Rename(draft, s.path)
}

// guard turns the panics and faults with which bbolt meets damage into an error.
func guard(call func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", boltscan.ErrDamaged, cause)
		}
	}()
	return call()
}
