package engine

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spvd/spvd/daemon/internal/state"
	"github.com/spvd/spvd/store"
)

// A module may kill the daemon, as by exhausting its memory, and a daemon that is killed cannot say
// why. So each notes in a file what it is optimizing, and its successor runs those modules in
// a process of their own. One that only happened to be there succeeds, and the guilty one fails.
const (
	runningFile   = "spvd-running" // Rows of a key and a path, padded with zeros. Its writes need no sync.
	runningRow    = 1024
	suspectsTable = "suspects" // key → since when
	suspectedFor  = 30 * 24 * time.Hour
)

// running is the file of the optimizations in progress.
type running struct {
	file *os.File // Nil if it cannot be written, which costs only this protection.

	mu   sync.Mutex
	rows []bool // Whether each is in use.
}

// loadSuspects adds what the last daemon left running to the suspects in the state.
func (e *Engine) loadSuspects() {
	path := filepath.Join(e.options.Dir, runningFile)
	var changes []state.Change
	e.suspects = map[store.Key]bool{}
	for key, text := range e.options.State.Load(suspectsTable) {
		var since time.Time
		if since.UnmarshalText(text) != nil || time.Since(since) > suspectedFor || len(key) != len(store.Key{}) {
			changes = append(changes, state.Change{Table: suspectsTable, Key: key})
		} else {
			e.suspects[store.Key([]byte(key))] = true
		}
	}
	left, _ := os.ReadFile(path)
	now, _ := time.Now().MarshalText()
	for row := range slices.Chunk(left, runningRow) {
		var key store.Key
		if name := row[copy(key[:], row):]; key != (store.Key{}) {
			e.log.Warn("the last daemon ended abruptly while it optimized this module", "path", string(bytes.TrimRight(name, "\x00")))
			e.suspects[key] = true
			changes = append(changes, state.Change{Table: suspectsTable, Key: string(key[:]), Value: now})
		}
	}
	if err := e.options.State.Save(changes...); err != nil {
		e.noteTrouble("cannot save the state: " + err.Error())
	}
	e.running.file, _ = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

// note keeps a job in the file until done is called.
func (r *running) note(key store.Key, path string) (done func()) {
	r.mu.Lock()
	i := slices.Index(r.rows, false)
	if i < 0 {
		i, r.rows = len(r.rows), append(r.rows, false)
	}
	r.rows[i] = true
	r.mu.Unlock()

	var row [runningRow]byte
	copy(row[copy(row[:], key[:]):], path)
	_, _ = r.file.WriteAt(row[:], int64(i)*runningRow)
	return func() {
		_, _ = r.file.WriteAt(make([]byte, len(key)), int64(i)*runningRow)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.rows[i] = false
	}
}

// close empties the file, since jobs that an orderly end cuts short are not to blame for it.
func (r *running) close() {
	_ = r.file.Truncate(0)
	r.file.Close()
}
