package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/daemon/internal/state"
)

// A module may kill the daemon, as by exhausting its memory, and a daemon that is killed cannot say
// why. So each notes in a file what it is optimizing, and its successor runs those modules in
// a process of their own. One that only happened to be there succeeds, and the guilty one fails.
const (
	runningFile   = "spvd-running" // Rows of a moduleSum and a path, padded with zeros. Its writes need no sync.
	runningRow    = 1024
	suspectsTable = "suspects" // moduleSum → since when
	suspectedFor  = 30 * 24 * time.Hour
	waryFor       = 10 * time.Minute
)

// moduleSum names a module whatever its flags are.
type moduleSum [8]byte

// run keeps what could kill the daemon out of its process. Deadly modules come in
// families, so that is every module while a suspect runs, and for a while after a crash.
func (e *Engine) run(ctx context.Context, who Caller, a *Action) (Output, error) {
	if a.Kind.Name != Optimizing { // A compiler has a process of its own anyway.
		return a.Compute(ctx)
	}
	var sum moduleSum
	binary.BigEndian.PutUint64(sum[:], xxhash.Sum64(a.input))
	if e.suspects[sum] {
		e.wary.Add(1)
		defer e.wary.Add(-1)
	}
	if a.isolated == nil || e.wary.Load() == 0 && a.Memory <= e.scheduler.budget {
		defer e.running.note(sum, who.Path)()
		return a.Compute(ctx)
	}
	e.log.Info("optimizing in a process of its own", "path", who.Path)
	output, err := a.isolated(ctx)
	if errors.Is(err, ErrCrashed) && ctx.Err() == nil {
		e.noteTrouble(cmp.Or(who.Path, "a module") + ": " + err.Error())
		e.wary.Add(1)
		time.AfterFunc(waryFor, func() { e.wary.Add(-1) })
	}
	return output, err
}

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
	e.suspects = map[moduleSum]bool{}
	for key, text := range e.options.State.Load(suspectsTable) {
		var since time.Time
		if since.UnmarshalText(text) != nil || time.Since(since) > suspectedFor || len(key) != len(moduleSum{}) {
			changes = append(changes, state.Change{Table: suspectsTable, Key: key})
		} else {
			e.suspects[moduleSum([]byte(key))] = true
		}
	}
	left, _ := os.ReadFile(path)
	now, _ := time.Now().MarshalText()
	for row := range slices.Chunk(left, runningRow) {
		var key moduleSum
		if name := row[copy(key[:], row):]; key != (moduleSum{}) {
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
func (r *running) note(key moduleSum, path string) (done func()) {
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
