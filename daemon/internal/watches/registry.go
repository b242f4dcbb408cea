// Package watches holds a daemon's watches: it starts and ends their mirrors,
// follows their project files, and saves the detached ones for the next daemon.
package watches

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/mirror"
	"github.com/spvd/spvd/daemon/internal/project"
)

var (
	// ErrNotWatched is wrapped by the error for a path that no watch covers.
	ErrNotWatched = errors.New("not watched")
	// ErrClosed is the error of calls that meet Close.
	ErrClosed = errors.New("the daemon has stopped")
)

// Registry is safe for concurrent use.
type Registry struct {
	dir       string
	services  mirror.Services
	keepAwake func() (release func())

	mu      sync.Mutex
	watches map[string]*Watch // By root or project file; nil once closed.
	list    savedList
}

// Open resumes the watches that were saved in dir. Each watch holds keepAwake while it lasts.
func Open(dir string, services mirror.Services, keepAwake func() (release func())) *Registry {
	r := &Registry{dir: dir, services: services, keepAwake: keepAwake, watches: map[string]*Watch{}}
	r.list.path = filepath.Join(dir, "watches.json")
	_ = os.Mkdir(filepath.Join(dir, "ledgers"), 0o700) // A mirror says so if it cannot write its own.
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entry := range r.list.load(services.Log) {
		// A watch that this build cannot run stays listed, and says why.
		w := r.newWatch(entry.spec(), entry.Text)
		roots, err := w.roots(func(root *project.Root) error { return r.checkOverlap(root, w) })
		if err != nil {
			w.report(err)
		}
		r.begin(w, roots)
	}
	r.dropOldLedgers()
	return r
}

// Close ends all watches. The detached ones stay saved.
func (r *Registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.watches {
		r.end(w, ErrClosed)
	}
	r.watches = nil
}

// Add begins a watch, or joins an equal one. Unless it is detached, it ends with its last Release.
func (r *Registry) Add(spec client.Watch) (*Watch, error) {
	spec, err := normalize(spec)
	if err != nil {
		return nil, err
	}
	w := r.newWatch(spec, "")
	if spec.Project != "" {
		if w.text, err = project.Read(spec.Project); err != nil {
			return nil, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watches == nil {
		return nil, ErrClosed
	}
	old := r.watches[w.key()]
	if old != nil && old.matches(spec) {
		return old, r.join(old, spec.Detach)
	}
	// Only new flags for the same detached mirror are taken as a wish to replace it.
	if old != nil && (old.holders > 0 || !spec.Detach || old.spec.Out != spec.Out) {
		return nil, fmt.Errorf("%s: watched already with other settings; unwatch it first", w.key())
	}
	roots, err := w.roots(func(root *project.Root) error { return r.admit(root, old) })
	if err == nil && spec.Detach {
		err = r.save(w.key(), w)
	}
	if err != nil {
		return nil, err
	}
	if old != nil {
		r.end(old, errors.New("its settings were replaced"))
	}
	w.holders = 1
	r.begin(w, roots)
	return w, nil
}

func normalize(spec client.Watch) (client.Watch, error) {
	switch {
	case spec.Project != "" && (spec.Root != "" || spec.Out != "" || len(spec.Flags) > 0 || spec.Poll):
		return spec, errors.New("a project takes its settings from its file")
	case filepath.IsAbs(spec.Project):
		spec.Project = project.ResolveFolder(spec.Project)
		return spec, nil
	case !filepath.IsAbs(spec.Root) || spec.Out != "" && !filepath.IsAbs(spec.Out):
		return spec, errors.New("a watch needs a root or a project, and absolute paths")
	}
	spec.Root = project.Resolve(spec.Root)
	if spec.Out != "" {
		spec.Out = project.Resolve(spec.Out)
	}
	if len(spec.Flags) == 0 {
		spec.Flags = project.DefaultFlags
	}
	return spec, nil
}

func (r *Registry) join(w *Watch, detach bool) error {
	if detach && !w.spec.Detach {
		if err := r.save(w.key(), w); err != nil {
			return err
		}
		w.spec.Detach = true
	}
	w.holders++
	return nil
}

// Release undoes one Add.
func (r *Registry) Release(w *Watch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.holders--; w.holders == 0 && !w.spec.Detach && r.watches[w.key()] == w {
		r.discard(w)
	}
}

// Remove ends the watch of a root or project file.
func (r *Registry) Remove(path string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	root := project.Resolve(path)
	for _, key := range []string{root, project.ResolveFolder(path), filepath.Join(root, project.FileName)} {
		if w := r.watches[key]; w != nil {
			if w.spec.Detach {
				if err := r.save(key, nil); err != nil {
					return err
				}
			}
			r.discard(w)
			return nil
		}
	}
	for w, m := range r.mirrors {
		if m.Root.Path == root {
			return fmt.Errorf("%s: %w by itself, but as a root of %s", path, ErrNotWatched, w.key())
		}
	}
	return fmt.Errorf("%s: %w", path, ErrNotWatched)
}

// The methods below need the lock.

// admit checks that root can be watched beside all watches but one, and makes its mirror folder.
func (r *Registry) admit(root *project.Root, except *Watch) error {
	if err := root.Check(); err != nil {
		return err
	}
	if err := r.checkOverlap(root, except); err != nil || root.Out == "" {
		return err
	}
	if _, err := os.Stat(root.Out); err != nil {
		os.Remove(r.ledgerPath(root)) // It is about a folder that is gone.
	}
	return os.MkdirAll(root.Out, 0o777)
}

func (r *Registry) checkOverlap(root *project.Root, except *Watch) error {
	for w, m := range r.mirrors {
		switch {
		case w == except:
		case m.Root.Path == root.Path:
			return fmt.Errorf("%s: watched already; unwatch %s first", root.Path, w.key())
		case m.Root.Out == root.Out && root.Out != "":
			return fmt.Errorf("%s: it is the mirror of %s already", root.Out, m.Root.Path)
		case root.Feeds(m.Root) && m.Root.Feeds(root):
			return fmt.Errorf("%s: this watch and that of %s would each write among the other's sources", root.Path, m.Root.Path)
		}
	}
	return nil
}

func (r *Registry) begin(w *Watch, roots []*project.Root) {
	r.watches[w.key()] = w
	w.letSleep = r.keepAwake()
	r.setRoots(w, roots)
	if w.spec.Project != "" {
		go r.follow(w, w.spec.Project)
	}
}

// setRoots replaces the mirrors of w. The ledgers carry over what the old ones published.
func (r *Registry) setRoots(w *Watch, roots []*project.Root) {
	for _, m := range w.mirrors {
		m.Close()
	}
	w.mirrors = nil
	for _, root := range roots {
		w.mirrors = append(w.mirrors, mirror.Start(root, r.ledgerPath(root), r.services))
	}
}

func (r *Registry) end(w *Watch, why error) {
	w.cancel(why)
	r.setRoots(w, nil)
	w.letSleep()
	delete(r.watches, w.key())
}

// discard ends a watch for good. The ledger of a mirror folder stays, so
// that the next watch can delete the outputs of sources that go in between.
func (r *Registry) discard(w *Watch) {
	mirrors := w.mirrors
	r.end(w, errors.New("it was unwatched"))
	for _, m := range mirrors {
		if m.Root.Out == "" {
			os.Remove(r.ledgerPath(m.Root))
		}
	}
}

func (r *Registry) sorted() []*Watch {
	var watches []*Watch
	for _, key := range slices.Sorted(maps.Keys(r.watches)) {
		watches = append(watches, r.watches[key])
	}
	return watches
}

func (r *Registry) mirrors(yield func(*Watch, *mirror.Mirror) bool) {
	for _, w := range r.watches {
		for _, m := range w.mirrors {
			if !yield(w, m) {
				return
			}
		}
	}
}

// save writes the list of detached watches as it will be with w, or with nothing, under key.
func (r *Registry) save(key string, w *Watch) error {
	entries := []savedWatch{}
	for _, other := range r.sorted() {
		if other.spec.Detach && other.key() != key {
			entries = append(entries, other.saved())
		}
	}
	if w != nil {
		entries = append(entries, w.saved())
	}
	if err := r.list.store(entries); err != nil {
		return fmt.Errorf("cannot save the list of watches: %w", err)
	}
	return nil
}

func (r *Registry) ledgerPath(root *project.Root) string {
	return filepath.Join(r.dir, "ledgers", fmt.Sprintf("%016x", xxhash.Sum64String(root.Path+"\x00"+root.Out)))
}

// dropOldLedgers bounds what is kept for folders that no one watches any more.
// It runs once the saved watches have started, which renews their ledgers.
func (r *Registry) dropOldLedgers() {
	const lifetime = 90 * 24 * time.Hour
	entries, _ := os.ReadDir(filepath.Join(r.dir, "ledgers"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > lifetime {
			os.Remove(filepath.Join(r.dir, "ledgers", entry.Name()))
		}
	}
}
