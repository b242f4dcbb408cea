// Package watcher tells an observer which files below a folder may have changed, and
// which files in single folders elsewhere.
//
// The system's events are only hints that make this quick. What makes it complete is
// scanning: of each folder that a hint names, of everything after hints were lost, and
// of everything now and then. Links to folders are not followed, so there are no loops.
package watcher

import (
	"context"
	"errors"
	"log/slog"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/spvd/spvd/client/files"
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

	// Changed reports on the folders given to Add, spelled as they were given. A name is that of
	// an entry with an event, and Changed must then be quick. No name means that anything
	// in the folder may have changed, or the folder itself: its files must be compared.
	Changed func(folder, name string)
}

// A routine scan follows the last one after a pause that grows with the time that took,
// which bounds its share of one core: a tenth when polling, otherwise a hundredth.
const (
	tick                      = 200 * time.Millisecond
	pollPause, pollFactor     = tick, 10
	safetyPause, safetyFactor = 2 * time.Second, 100
)

// Watcher follows one tree, and any number of single folders.
type Watcher struct {
	Options
	observer  Observer
	open      opener
	singles   singles
	listening sync.WaitGroup // The notifiers' goroutines.
	hinted    chan struct{}
	rescans   chan chan struct{}
	stopped   chan struct{}

	mu      sync.Mutex
	hints   map[string]bool // Names that appeared or vanished, and may be folders.
	polling string          // Why events do not suffice; empty while they do.

	// Only the scanning goroutine uses these.
	notifier    notifier // Nil if there are no events to be had.
	folders     map[string]bool
	identity    files.Stamp // Of the root, when it was last watched.
	nextScan    time.Time
	safetyPause time.Duration
}

// New returns a watcher that does nothing until Run.
func New(options Options, observer Observer) *Watcher {
	return &Watcher{
		Options:     options,
		observer:    observer,
		open:        openNotifier,
		singles:     singles{wanted: map[string]bool{}, suspect: map[string]bool{}, known: map[string]*single{}},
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
	w.openTreeNotifier()
	defer w.closeNotifiers()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	w.scanAll(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.hinted:
			w.scanHinted(ctx)
			w.tendSingles(hintedOnly)
		case done := <-w.rescans:
			w.scanAll(ctx)
			if ctx.Err() == nil {
				close(done)
			}
		case now := <-ticker.C:
			if w.scanIsDue(now) || w.rootReplaced() {
				w.scanAll(ctx)
			} else if now.After(w.singles.nextLook) {
				w.tendSingles(lookAtEach)
			}
		}
	}
}

// scanIsDue puts a routine scan off, for a while, as long as looking at files would be in a writer's way.
func (w *Watcher) scanIsDue(now time.Time) bool {
	const longestDelay = 30 * time.Second
	if w.notifier != nil && w.notifier.busy() {
		return now.After(w.nextScan.Add(longestDelay))
	}
	return now.After(w.nextScan)
}

// ErrStopped is the error of a Rescan that the end of Run cut short.
var ErrStopped = errors.New("the watch has ended")

// Rescan returns after a scan of the whole tree and of the single folders that began after the call.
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

func (w *Watcher) openTreeNotifier() {
	if w.Poll {
		w.setPolling("asked for")
		return
	}
	var err error
	if w.notifier, err = w.open(listener{tree: w.Root, event: w.note, lost: w.catchUp, running: &w.listening}); err != nil {
		w.setPolling(explainLimit(err))
	}
}

func (w *Watcher) closeNotifiers() {
	for _, n := range []notifier{w.notifier, w.singles.notifier} {
		if n != nil {
			n.close()
		}
	}
	w.listening.Wait()
}

// note does as little as it can for each event, because the kernel's queue is short.
func (w *Watcher) note(absolute string, what change) {
	name, err := filepath.Rel(w.Root, absolute)
	if err != nil {
		return
	}
	if watchesTrees {
		w.noteInTree(name, what)
	}
	name = filepath.ToSlash(name)
	if watchesTrees && !w.reaches(path.Dir(name)) {
		return
	}
	if w.WantsFile(name) {
		w.observer.Touched(name)
	}
	if what != written {
		w.hint(name)
	}
}

// reaches tells whether a scan would enter folder.
func (w *Watcher) reaches(folder string) bool {
	return folder == "." || w.reaches(path.Dir(folder)) && w.WantsFolder(folder)
}

func (w *Watcher) catchUp(cause error) {
	w.Log.Info("events were lost; scanning again", "root", w.Root, "cause", cause)
	if watchesTrees {
		w.doubtSingles()
	}
	w.hint(".")
}

func (w *Watcher) hint(name string) {
	w.mu.Lock()
	w.hints[name] = true
	w.mu.Unlock()
	w.wake()
}

func (w *Watcher) wake() {
	select {
	case w.hinted <- struct{}{}:
	default:
	}
}
