package state

import (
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
func Open(dir string, log *slog.Logger) (*State, error) {
	s := &State{path: filepath.Join(dir, fileName), log: log}
	_, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.create()
	}
	if err == nil {
		err = s.open()
	}
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", s.path, err)
	}
	return s, nil
}

// create works under another name, since bbolt cannot open a file whose making was cut short.
func (s *State) create() error {
	draft := s.path + ".new"
	os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	version := Change{metaTable, versionKey, []byte(strconv.Itoa(formatVersion))}
	err = db.Update(func(tx *bolt.Tx) error { return apply(tx, []Change{version}) })
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return os.Rename(draft, s.path)
}

func (s *State) open() error {
	err := guard(func() (err error) {
		s.db, err = bolt.Open(s.path, 0o600, &bolt.Options{Timeout: 2 * time.Second})
		return err
	})
	if err != nil {
		return err
	}
	if version, _ := strconv.Atoi(string(s.Load(metaTable)[versionKey])); version > formatVersion {
		return errors.Join(fmt.Errorf("%w (%d; this build reads %d)", ErrNewerFormat, version, formatVersion), s.Close())
	}
	return nil
}

// guard turns the panics and faults with which bbolt meets damage into an error.
func guard(call func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return call()
}
