package watcher

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spvd/spvd/client/files/systest"
)

// recorder notes how each file was reported.
type recorder struct {
	touched, listed sync.Map
	changed         sync.Map   // Of single folders: an entry's path, or the folder's.
	stall           sync.Mutex // Held to keep events from being read.
}

func (r *recorder) Touched(file string) {
	r.stall.Lock()
	defer r.stall.Unlock()
	r.touched.Store(file, true)
}

func (r *recorder) Listed(_ string, files []string, _ error) {
	for _, file := range files {
		r.listed.Store(file, true)
	}
}

func (r *recorder) Changed(folder, name string) { r.changed.Store(filepath.Join(folder, name), true) }

func (r *recorder) Scanned(map[string]bool) {}

// startWatcher returns once the first scan is done. Only events and polling lead to another.
func startWatcher(t *testing.T, prepare func(*Watcher)) (*Watcher, *recorder) {
	r := &recorder{}
	w := New(Options{
		Root:        t.TempDir(),
		WantsFile:   func(name string) bool { return strings.HasSuffix(name, ".spv") },
		WantsFolder: func(string) bool { return true },
		Log:         slog.New(slog.DiscardHandler),
		Changed:     r.Changed,
	}, r)
	w.safetyPause = time.Hour
	prepare(w)
	ctx, cancel := context.WithCancel(context.Background())
	go w.Run(ctx)
	t.Cleanup(func() {
		cancel()
		<-w.stopped
	})
	must(t, w.Rescan(ctx))
	return w, r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, w *Watcher, name string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(w.abs(name)), 0o777))
	must(t, os.WriteFile(w.abs(name), []byte("x"), 0o666))
}

// eventually tells whether condition comes to hold, and calls meanwhile between looks.
func eventually(condition func() bool, meanwhile func()) bool {
	for began := time.Now(); time.Since(began) < 30*time.Second; time.Sleep(time.Millisecond) {
		if condition() {
			return true
		}
		meanwhile()
	}
	return false
}

// await waits for name to be in one of the sets.
func await(t *testing.T, name string, meanwhile func(), sets ...*sync.Map) {
	t.Helper()
	has := func(set *sync.Map) bool {
		_, ok := set.Load(name)
		return ok
	}
	if !eventually(func() bool { return slices.ContainsFunc(sets, has) }, meanwhile) {
		t.Fatalf("%s was not reported", name)
	}
}

func awaitEvent(t *testing.T, w *Watcher, r *recorder, name string) {
	t.Helper()
	await(t, name, func() { create(t, w, name) }, &r.touched)
}

func TestFilesInNewFoldersAreNotMissed(t *testing.T) {
	w, r := startWatcher(t, func(w *Watcher) {
		if systest.UnderWine() { // It now and then gives no events from a new folder.
			w.safetyPause = safetyPause
		}
	})
	name := func(i int) string { return fmt.Sprintf("%d/a/b/%d.spv", i/3, i) }
	for i := range 300 {
		create(t, w, name(i))
	}
	for i := range 300 {
		await(t, name(i), func() {}, &r.touched, &r.listed)
	}
}

func TestMovedFoldersGiveEventsUnderTheirNewNames(t *testing.T) {
	systest.NotUnderWine(t, "goes on reporting the files of a moved folder under their old names")
	w, r := startWatcher(t, func(*Watcher) {})
	for round := range 50 {
		awaitEvent(t, w, r, fmt.Sprintf("a/sub/%d.spv", round))
		awaitEvent(t, w, r, fmt.Sprintf("b/sub/%d.spv", round))
		must(t, os.Rename(w.abs("a"), w.abs("swap")))
		must(t, os.Rename(w.abs("b"), w.abs("a")))
		must(t, os.Rename(w.abs("swap"), w.abs("b")))
	}
}

// followed is a notifier that tells the test of each watch that it has made.
type followed struct {
	notifier
	watching func(folder string)
}

func (f followed) watch(folder string) error {
	defer f.watching(folder)
	return f.notifier.watch(folder)
}

func TestAFolderThatMovesBeforeItIsListedGivesEvents(t *testing.T) {
	systest.NotUnderWine(t, "goes on reporting the files of a moved folder under their old names")
	w, r := startWatcher(t, func(w *Watcher) {
		create(t, w, "old/sub/first.spv")
		w.open = func(l listener) (notifier, error) {
			n, err := openNotifier(l)
			return followed{n, func(folder string) {
				if folder == w.abs("old/sub") {
					_ = os.Rename(w.abs("old"), w.abs("new")) // If this fails, so does the wait for the listing.
				}
			}}, err
		}
	})
	await(t, "new/sub/first.spv", func() {}, &r.listed)
	awaitEvent(t, w, r, "new/sub/second.spv")
}

func TestReplacedRootGivesEventsAgain(t *testing.T) {
	w, r := startWatcher(t, func(w *Watcher) { w.Root = filepath.Join(w.Root, "parent", "root") })
	awaitEvent(t, w, r, "made.spv")
	must(t, os.RemoveAll(w.Root))
	awaitEvent(t, w, r, "recreated.spv")
	must(t, os.Rename(filepath.Dir(w.Root), filepath.Dir(w.Root)+".old"))
	awaitEvent(t, w, r, "moved.spv")
}

// refusing is a notifier whose watches fail when the test says so.
type refusing struct {
	notifier
	refusal func() error
}

func (r refusing) watch(folder string) error {
	if err := r.refusal(); err != nil {
		return err
	}
	return r.notifier.watch(folder)
}

func refuseWatches(w *Watcher, refusal func() error) {
	w.open = func(l listener) (notifier, error) {
		n, err := openNotifier(l)
		return refusing{n, refusal}, err
	}
}

func TestRootThatReturnsBetweenWatchingAndListing(t *testing.T) {
	var gone atomic.Bool
	w, r := startWatcher(t, func(w *Watcher) {
		refuseWatches(w, func() error {
			if gone.Swap(false) {
				return fs.ErrNotExist
			}
			return nil
		})
	})
	gone.Store(true)
	w.hint(".")
	if !eventually(func() bool { return !gone.Load() }, func() {}) {
		t.Fatal("the root was not watched anew")
	}
	awaitEvent(t, w, r, "later.spv")
}

func TestNoWatchesLeft(t *testing.T) {
	var exhausted atomic.Bool
	w, r := startWatcher(t, func(w *Watcher) {
		refuseWatches(w, func() error {
			if exhausted.Load() {
				return syscall.ENOSPC
			}
			return nil
		})
	})
	exhausted.Store(true)
	for _, name := range []string{"sub/first.spv", "sub/second.spv", "sub/third.spv"} {
		create(t, w, name)
		await(t, name, func() {}, &r.listed)
	}
	if reason := w.Polling(); !strings.Contains(reason, "fs.inotify.max_user_watches") {
		t.Errorf("polling because %q", reason)
	}
	exhausted.Store(false)
	if !eventually(func() bool { return w.Polling() == "" }, func() {}) {
		t.Fatalf("still polling because %q", w.Polling())
	}
	awaitEvent(t, w, r, "fourth.spv")
	if !watchesTrees { // Only then has the folder a watch of its own.
		awaitEvent(t, w, r, "sub/fourth.spv")
	}
}
