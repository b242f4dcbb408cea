// Package watcher tells an observer which files below a folder may have changed.
//
// The system's events are only hints that make this quick. What makes it complete is
// scanning: of each folder that a hint names, of everything after hints were lost, and
// of everything now and then. Links to folders are not followed, so there are no loops.
package watcher

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Observer receives names that are relative to the root, with forward slashes; the
// root itself is ".". Touched is called at the same time as the other two.
type Observer interface {
	// Touched reports an event for a file. It must be quick.
	Touched(file string)
	// Listed reports the wanted files that a folder holds now, or why it cannot be read.
	Listed(folder string, files []string, err error)
	// Scanned ends a scan, with every folder that exists. The map is only lent.
	Scanned(folders map[string]bool)
}

// Options describes the tree to watch.
type Options struct {
	Root        string // Absolute. It need not exist.
	WantsFile   func(file string) bool
	WantsFolder func(folder string) bool
	Poll        bool // Do without the system's events.
	Log         *slog.Logger
}

// A routine scan follows the last one after a pause that grows with the time that took,
// which bounds its share of one core: a tenth when polling, otherwise a hundredth.
const (
	tick                      = 200 * time.Millisecond
	pollPause, pollFactor     = tick, 10
	safetyPause, safetyFactor = 2 * time.Second, 100
)

// Watcher follows one tree.
type Watcher struct {
	Options
	observer Observer
	notifier *fsnotify.Watcher  // Nil if there are no events to be had.
	add      func(string) error // The notifier's Add.
	hinted   chan struct{}
	rescans  chan chan struct{}
	stopped  chan struct{}

	mu      sync.Mutex
	hints   map[string]bool // Names that appeared or vanished, and may be folders.
	polling string          // Why events do not suffice; empty while they do.

	// Only the scanning goroutine uses these.
	folders     map[string]bool
	identity    os.FileInfo // Of the root, when it was last watched.
	nextScan    time.Time
	safetyPause time.Duration
}

// New returns a watcher that does nothing until Run.
func New(options Options, observer Observer) *Watcher {
	return &Watcher{
		Options:     options,
		observer:    observer,
		hinted:      make(chan struct{}, 1),
		rescans:     make(chan chan struct{}),
		stopped:     make(chan struct{}),
		hints:       map[string]bool{},
		folders:     map[string]bool{},
		safetyPause: safetyPause,
	}
}

// Run scans the tree and then follows it until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	defer close(w.stopped)
	if w.openNotifier() {
		var draining sync.WaitGroup
		draining.Go(w.drain)
		defer draining.Wait()
		defer w.notifier.Close()
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	w.scanAll(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.hinted:
			w.scanHinted(ctx)
		case done := <-w.rescans:
			w.scanAll(ctx)
			if ctx.Err() == nil {
				close(done)
			}
		case now := <-ticker.C:
			if now.After(w.nextScan) || w.rootReplaced() {
				w.scanAll(ctx)
			}
		}
	}
}

// ErrStopped is the error of a Rescan that the end of Run cut short.
var ErrStopped = errors.New("the watch has ended")

// Rescan returns after a scan of the whole tree that began after the call.
func (w *Watcher) Rescan(ctx context.Context) error {
	done := make(chan struct{})
	for rescans := w.rescans; ; rescans = nil {
		select {
		case rescans <- done:
		case <-done:
			return nil
		case <-w.stopped:
			return ErrStopped
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Polling says why the watcher polls, and is empty if it does not.
func (w *Watcher) Polling() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.polling
}

func (w *Watcher) setPolling(reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if reason != "" && reason != w.polling {
		w.Log.Warn("polling", "root", w.Root, "reason", reason)
	}
	w.polling = reason
}

func (w *Watcher) openNotifier() bool {
	if w.Poll {
		w.setPolling("asked for")
		return false
	}
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		w.setPolling(explainLimit(err))
		return false
	}
	w.notifier = notifier
	if w.add == nil {
		w.add = notifier.Add
	}
	return true
}

// drain does as little as it can for each event, because the kernel's queue is short.
// It must not call the notifier, which holds its lock while it reports an error.
func (w *Watcher) drain() {
	for {
		select {
		case event, open := <-w.notifier.Events:
			if !open {
				return
			}
			w.note(event)
		case err, open := <-w.notifier.Errors:
			if !open {
				return
			}
			w.Log.Info("events were lost; scanning again", "root", w.Root, "cause", err)
			w.hint(".")
		}
	}
}

func (w *Watcher) note(event fsnotify.Event) {
	name, err := filepath.Rel(w.Root, event.Name)
	if err != nil {
		return
	}
	name = filepath.ToSlash(name)
	if w.WantsFile(name) {
		w.observer.Touched(name)
	}
	if event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
		w.hint(name)
	}
}

func (w *Watcher) hint(name string) {
	w.mu.Lock()
	w.hints[name] = true
	w.mu.Unlock()
	select {
	case w.hinted <- struct{}{}:
	default:
	}
}
