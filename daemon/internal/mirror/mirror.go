// Package mirror keeps the results for one root up to date with its sources.
//
// Nothing is inferred from the kind or order of file events. An event or a scan only
// queues a file; a job then looks at what is on disk and makes the results match.
package mirror

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/watcher"
	"github.com/spvd/spvd/store"
)

// Request asks for one module to be optimized through the cache.
type Request struct {
	Path    string
	Module  []byte
	Variant project.Variant
	Urgent  bool // Someone is waiting for this very file.
}

// Result answers a Request.
type Result struct {
	Module   []byte
	Warnings []string
	Key      store.Key
	Hit      bool
}

// Services is what a mirror needs from the daemon.
type Services struct {
	Optimize func(context.Context, Request) (Result, error)
	Recall   func(store.Key) ([]byte, bool) // The module of an earlier Result, if still cached.
	Announce func(client.Event)
	Workers  int // How many requests of a scan may be in flight.
	Log      *slog.Logger
}

// ErrClosed is the error of a call that Close cut short.
var ErrClosed = watcher.ErrStopped

// Mirror is safe for concurrent use.
type Mirror struct {
	Root *project.Root

	services Services
	delays   delays
	ledger   *ledger
	watcher  *watcher.Watcher
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu          sync.Mutex
	folders     map[string]map[string]*file // The known files, by folder and then by whole name.
	unreadable  map[string]error            // By folder.
	scannedOnce bool
	lanes       [edited + 1]lane // By urgency.
}

// Start begins to follow root. The file ledgerPath remembers what was published, for
// the next mirror of the same folders. Two mirrors must not use it at the same time.
func Start(root *project.Root, ledgerPath string, services Services) *Mirror {
	return start(root, ledgerPath, services, defaultDelays)
}

func start(root *project.Root, ledgerPath string, services Services, delays delays) *Mirror {
	m := &Mirror{
		Root:       root,
		services:   services,
		delays:     delays,
		ledger:     openLedger(ledgerPath, services.Log),
		folders:    map[string]map[string]*file{},
		unreadable: map[string]error{},
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	for _, name := range m.ledger.sources() {
		m.file(name) // If it went while no one watched, the first scan will miss it.
	}
	m.watcher = watcher.New(watcher.Options{
		Root:        root.Path,
		WantsFile:   root.WantsFile,
		WantsFolder: root.WantsFolder,
		Poll:        root.Poll,
		Log:         services.Log,
	}, observer{m})
	m.running.Go(func() { m.watcher.Run(m.ctx) })
	return m
}

// Close stops the mirror and waits for its jobs. The outputs stay.
func (m *Mirror) Close() {
	m.mu.Lock()
	m.cancel() // Under the lock, so that no job starts after it.
	m.mu.Unlock()
	m.running.Wait()
	m.ledger.close()
}

// Sync returns once every write that ended before the call is published or reported as failed.
func (m *Mirror) Sync(ctx context.Context) error {
	if err := m.watcher.Rescan(ctx); err != nil {
		return err
	}
	var behind []*file
	m.mu.Lock()
	for f := range m.files {
		if f.busy() || f.seen.unsettled() {
			behind = append(behind, f)
		}
	}
	done := m.revisit(behind)
	m.mu.Unlock()
	if err := m.wait(ctx, done); err != nil {
		return err
	}
	return m.settle(ctx, behind)
}

// settle waits out the doubts that there are now about files. What is
// still in doubt after that has been written to in the meantime.
func (m *Mirror) settle(ctx context.Context, files []*file) error {
	var latest time.Time
	m.mu.Lock()
	files = slices.DeleteFunc(files, func(f *file) bool { return !f.seen.unsettled() })
	for _, f := range files {
		if f.seen.deadline.After(latest) {
			latest = f.seen.deadline
		}
	}
	m.mu.Unlock()

	passed, cancel := context.WithDeadline(context.Background(), latest)
	defer cancel()
	if err := m.wait(ctx, passed.Done()); err != nil {
		return err
	}
	m.mu.Lock()
	done := m.revisit(slices.DeleteFunc(files, func(f *file) bool { return !f.seen.unsettled() }))
	m.mu.Unlock()
	return m.wait(ctx, done)
}

func (m *Mirror) wait(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-m.ctx.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	if m.ctx.Err() != nil {
		return ErrClosed
	}
	return nil
}

// Status returns the present counts.
func (m *Mirror) Status() client.WatchStatus {
	status := client.WatchStatus{Polling: m.watcher.Polling()}
	status.Root, status.Out, status.Poll = m.Root.Path, m.Root.Out, m.Root.Poll
	m.mu.Lock()
	defer m.mu.Unlock()
	for f := range m.files {
		status.Files++
		switch {
		case f.busy() || f.seen.unsettled():
			status.Waiting++
		case len(f.seen.failures) > 0:
			status.Failed++
		}
	}
	return status
}

// Summarize adds the mirror's files to summary.
func (m *Mirror) Summarize(summary *client.Summary) {
	if reason := m.watcher.Polling(); reason != "" && !m.Root.Poll {
		summary.Warnings = append(summary.Warnings, fmt.Sprintf("%s: polling, because %s", m.Root.Path, reason))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for folder, err := range m.unreadable {
		summary.Failures = append(summary.Failures, client.Failure{Path: m.Root.Source(folder), Error: cause(err)})
	}
	for f := range m.files {
		if f.seen.missing {
			continue
		}
		if len(f.seen.failures) == 0 {
			summary.Files++
		}
		for _, warning := range f.seen.warnings {
			summary.Warnings = append(summary.Warnings, m.Root.Source(f.name)+": "+warning)
		}
		summary.BytesIn += f.seen.bytesIn
		summary.BytesOut += f.seen.bytesOut
		if f.seen.hit {
			summary.Hits++
		}
		if f.seen.unsettled() {
			continue
		}
		for _, failure := range f.seen.failures {
			summary.Failures = append(summary.Failures, client.Failure{Path: m.Root.Source(f.name), Variant: failure.variant, Error: failure.cause})
		}
	}
	slices.SortFunc(summary.Failures, func(a, b client.Failure) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Variant, b.Variant))
	})
}

// file returns the entry for name, which it makes if need be. It needs the lock, as does files.
func (m *Mirror) file(name string) *file {
	folder := path.Dir(name)
	if m.folders[folder] == nil {
		m.folders[folder] = map[string]*file{}
	}
	if m.folders[folder][name] == nil {
		m.folders[folder][name] = &file{name: name}
	}
	return m.folders[folder][name]
}

func (m *Mirror) files(yield func(*file) bool) {
	for _, files := range m.folders {
		for _, f := range files {
			if !yield(f) {
				return
			}
		}
	}
}

func (m *Mirror) drop(f *file) {
	folder := path.Dir(f.name)
	delete(m.folders[folder], f.name)
	if len(m.folders[folder]) == 0 {
		delete(m.folders, folder)
	}
}
