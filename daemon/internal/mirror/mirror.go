// Package mirror keeps the results for one root up to date: it knows what is dirty, and who depends on what.
//
// Nothing is inferred from the kind or order of file events. An event or a scan only
// raises a doubt; a job then looks at what is on disk and makes one result match it.
package mirror

import (
	"context"
	"log/slog"
	"path"
	"sync"
	"sync/atomic"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/publish"
	"github.com/spvd/spvd/daemon/internal/shader"
	"github.com/spvd/spvd/daemon/internal/watcher"
	"github.com/spvd/spvd/store"
)

// Services is what a mirror needs from its watch and the daemon.
type Services struct {
	Compile  func(ctx context.Context, who engine.Caller, job shader.Job) (*shader.Result, error)
	Optimize func(ctx context.Context, who engine.Caller, module []byte, flags []string) (engine.Result, error)
	Recall   func(store.Key) ([]byte, bool) // The module of an earlier Optimize, if still cached.
	Announce func(client.Event)
	Guard    *project.Guard
	Writer   publish.Writer
	Workers  int // How many jobs of a scan may run at once.
	Log      *slog.Logger
}

// ErrClosed is the error of a call that Close cut short.
var ErrClosed = watcher.ErrStopped

// Mirror is safe for concurrent use.
type Mirror struct {
	Root   *project.Root
	Ledger *publish.Ledger

	services Services
	delays   delays
	watcher  *watcher.Watcher
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	lastEdit atomic.Pointer[reflection] // Of the result that changed last, which the next save is likely to change again.

	mu          sync.Mutex
	folders     map[string]map[string]source // By folder and then by whole name.
	unreadable  map[string]error             // By folder.
	scannedOnce bool
	queue
	graph
}

// source holds the targets of one file, by their IDs.
type source map[string]*target

// Start begins to follow root. The ledger has what earlier mirrors of the same folders published.
func Start(root *project.Root, ledger *publish.Ledger, services Services) *Mirror {
	return start(root, ledger, services, defaultDelays)
}

func start(root *project.Root, ledger *publish.Ledger, services Services, delays delays) *Mirror {
	services.Writer.Ledger = ledger
	m := &Mirror{
		Root:       root,
		Ledger:     ledger,
		services:   services,
		delays:     delays,
		folders:    map[string]map[string]source{},
		unreadable: map[string]error{},
		graph:      newGraph(),
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	// If a source went while no one watched, the first scan will miss it.
	for name, record := range ledger.All() {
		if m.known(name.Source) == nil {
			m.source(name.Source)
		}
		t := m.target(name)
		if record.Is(publish.OnDemand) && record.Is(publish.Good) {
			t.plan, _ = root.Find(name.Source, name.Variant, nil)
		}
	}
	m.watcher = watcher.New(watcher.Options{
		Root:        root.Path,
		WantsFile:   root.WantsFile,
		WantsFolder: root.WantsFolder,
		Changed:     m.changed,
		Poll:        root.Poll,
		Log:         services.Log,
	}, observer{m})
	m.running.Go(func() { m.watcher.Run(m.ctx) })
	m.running.Go(m.inspect)
	return m
}

// Close stops the mirror and waits for its jobs. The outputs stay.
func (m *Mirror) Close() {
	m.mu.Lock()
	m.cancel() // Under the lock, so that no job starts after it.
	m.mu.Unlock()
	m.running.Wait()
	m.Ledger.Close()
}

// ForgetOnDemand makes sure that a later mirror does not follow the permutations that clients asked this closed one for.
func (m *Mirror) ForgetOnDemand() {
	for name, record := range m.Ledger.All() {
		if record.Is(publish.OnDemand) {
			m.Ledger.Put(name, publish.Record{})
		}
	}
	m.Ledger.Flush()
}

// The methods below need the lock.

// source returns the targets of a file, after adding any that the project lists and that are not there.
func (m *Mirror) source(name string) source {
	for _, plan := range m.Root.Targets(name) {
		m.target(publish.Name{Source: name, Variant: plan.ID}).plan = plan
	}
	return m.known(name)
}

func (m *Mirror) known(name string) source { return m.folders[path.Dir(name)][name] }

// target returns the entry for a result, which it makes if need be.
func (m *Mirror) target(name publish.Name) *target {
	folder := path.Dir(name.Source)
	if m.folders[folder] == nil {
		m.folders[folder] = map[string]source{}
	}
	if m.folders[folder][name.Source] == nil {
		m.folders[folder][name.Source] = source{}
	}
	targets := m.folders[folder][name.Source]
	if targets[name.Variant] == nil {
		targets[name.Variant] = &target{name: name}
	}
	return targets[name.Variant]
}

func (m *Mirror) targets(yield func(*target) bool) {
	for _, sources := range m.folders {
		for _, targets := range sources {
			for _, t := range targets {
				if !yield(t) {
					return
				}
			}
		}
	}
}

func (m *Mirror) drop(t *target) {
	folder := path.Dir(t.name.Source)
	sources := m.folders[folder]
	if delete(sources[t.name.Source], t.name.Variant); len(sources[t.name.Source]) == 0 {
		delete(sources, t.name.Source)
	}
	if len(sources) == 0 {
		delete(m.folders, folder)
	}
	m.keepInputs(t, nil)
}
