package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// errBrokenFile means damage to the structure of the file, rather than to a record.
var errBrokenFile = errors.New("broken cache file")

// A file is a bbolt database that may be damaged. bbolt trusts what it reads,
// so any call may panic, fault, or wait for a lock that an earlier panic leaked.
type file struct {
	db        *bolt.DB
	handle    *os.File
	pageSize  int
	version   uint64        // Of the format. Guarded by the store's writing.
	abandoned chan struct{} // Closed when calls in progress may never return.
	abandon   func()
}

// openFile opens the database at path, and makes it if it is missing.
// The file grows in steps of at least growth bytes.
func openFile(path string, growth int, readOnly bool) (*file, error) {
	f := &file{version: formatVersion, abandoned: make(chan struct{})}
	f.abandon = sync.OnceFunc(func() { close(f.abandoned) })

	var handle *os.File
	options := &bolt.Options{
		Timeout:      lockTimeout,
		ReadOnly:     readOnly,
		FreelistType: bolt.FreelistMapType,
		OpenFile: func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
			handle, err = os.OpenFile(name, flag, mode)
			return handle, err
		},
	}
	if runtime.GOOS != "windows" { // There the file grows to the size of the mapping.
		options.InitialMmapSize = 1 << 30 // Remapping stalls all readers.
	}
	db, err := guard(f, func() (*bolt.DB, error) { return bolt.Open(path, 0o600, options) })
	if err != nil {
		handle.Close() // A panic leaves it open.
		return nil, err
	}
	db.AllocSize = growth
	f.db, f.handle, f.pageSize = db, handle, db.Info().PageSize
	return f, nil
}

// guard runs a call into bbolt, and turns all signs of damage into errBrokenFile.
// The call may outlive guard, so it must share no variable with the caller.
func guard[T any](f *file, call func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- outcome{err: fmt.Errorf("%w: %v", errBrokenFile, cause)}
			}
		}()
		debug.SetPanicOnFault(true)
		value, err := call()
		done <- outcome{value, classify(err)}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-f.abandoned:
		var none T
		return none, errBrokenFile
	}
}

func classify(err error) error {
	for _, damage := range []error{
		bolterrors.ErrInvalid, bolterrors.ErrChecksum, bolterrors.ErrVersionMismatch, bolterrors.ErrInvalidMapping,
		bolterrors.ErrIncompatibleValue, bolterrors.ErrBucketExists, bolterrors.ErrBucketNotFound,
		bolterrors.ErrDatabaseReadOnly,
	} {
		if errors.Is(err, damage) {
			return fmt.Errorf("%w: %w", errBrokenFile, err)
		}
	}
	return err
}

// transact runs body in a guarded transaction, and commits a writable one.
func transact[T any](f *file, writable bool, body func(*bolt.Tx) (T, error)) (T, error) {
	return guard(f, func() (result T, err error) {
		begun := false
		defer func() {
			if !begun && err == nil { // bbolt panicked while it held its locks.
				f.abandon()
			}
		}()
		run := f.db.View
		if writable {
			run = f.db.Update
		}
		err = run(func(tx *bolt.Tx) (err error) {
			begun = true
			result, err = body(tx)
			return err
		})
		return result, err
	})
}

// extent returns the end of the last page ever used. On Windows the file is longer.
func (f *file) extent() int64 {
	size, _ := transact(f, false, func(tx *bolt.Tx) (int64, error) { return tx.Size(), nil })
	return size
}

// close waits for transactions in progress, but not for ever: their locks may have leaked.
func (f *file) close() error {
	defer time.AfterFunc(2*time.Second, f.abandon).Stop()
	_, err := guard(f, func() (struct{}, error) { return struct{}{}, f.db.Close() })
	return err
}
