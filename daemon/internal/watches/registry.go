// Package watches holds a daemon's watches: it starts and ends their mirrors,
// follows their project files, and saves the detached ones for the next daemon.
package watches

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/compile/service"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/mirror"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/publish"
	"github.com/spvd/spvd/daemon/internal/state"
)

var (
	// ErrNotWatched is wrapped by the error for a path that no watch covers.
	ErrNotWatched = errors.New("not watched")
	// ErrClosed is the error of calls that meet Close.
	ErrClosed = errors.New("the daemon has stopped")
)

// Daemon is what watches need from the daemon.
type Daemon struct {
	Engine     *engine.Engine
	Compiler   *service.Service
	State      *state.State
	Announce   func(client.Event)
	KeepAwake  func() (release func()) // Each watch holds it while it lasts.
	Workers    int
	JobTimeout time.Duration // Zero for none.
	Log        *slog.Logger
}

// Registry is safe for concurrent use.
type Registry struct {
	Daemon

	mu      sync.Mutex
	watches map[string]*Watch // By root or project file; nil once closed.

	guardsMu sync.Mutex                // Jobs take it, and the holder of mu may be waiting for them.
	guards   map[string]*project.Guard // By the key of their watch.
}

// Open resumes the saved watches. dir is the cache folder.
func Open(dir string, daemon Daemon) *Registry {
	r := &Registry{Daemon: daemon, watches: map[string]*Watch{}, guards: map[string]*project.Guard{}}
	if err := errors.Join(publish.AdoptLedgers(r.State, dir), r.adoptList(dir)); err != nil {
		r.Log.Error("cannot take over the watches of an earlier version", "cause", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, saved := range r.loadSaved() {
		// The tree is not checked: it may be on a disk that is yet to come, and the guard refuses each overlap.
		w := r.resumed(saved)
		s, err := w.parse(w.text)
		if err != nil { // A watch that this build cannot run stays listed, and says why.
			w.report(err)
		}
		r.begin(w, s)
	}
	var open []*publish.Ledger
	for _, m := range r.mirrors {
		open = append(open, m.Ledger)
	}
	if err := publish.DropOldLedgers(r.State, open); err != nil {
		r.Log.Warn("cannot forget old mirrors", "cause", err)
	}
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
// Its results go to no other team tier than team.
func (r *Registry) Add(request client.WatchRequest, team engine.Team) (*Watch, error) {
	spec, err := normalize(request.Watch)
	if err != nil {
		return nil, err
	}
	w := r.newWatch(spec, owner{request.Env, request.Umask, team})
	texts := []string{""}
	if spec.Project != "" {
		if texts, err = w.approve(request.Approved); err != nil {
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
		return old, r.join(old, w)
	}
	// Only new flags or a new command for the same detached mirror are taken as a wish to replace it.
	if old != nil && (old.holders > 0 || !spec.Detach || old.spec.Out != spec.Out) {
		return nil, fmt.Errorf("%s: watched already with other settings; unwatch it first", w.key())
	}
	var s *settings
	for _, w.text = range texts {
		if s, err = w.admit(w.text); err == nil {
			break
		}
	}
	if err == nil && spec.Detach {
		err = r.save(w.saved().change())
	}
	if err != nil {
		return nil, err
	}
	if old != nil {
		r.end(old, errors.New("its settings were replaced"))
	}
	w.holders = 1
	r.begin(w, s)
	return w, nil
}

func normalize(spec client.Watch) (client.Watch, error) {
	switch {
	case spec.Project != "" && (spec.Root+spec.Out+spec.Dir != "" || len(spec.Flags)+len(spec.Compile) > 0 || spec.Poll):
		return spec, errors.New("a project takes its settings from its file")
	case filepath.IsAbs(spec.Project):
		spec.Project = project.RealFolder(spec.Project)
		return spec, nil
	case !filepath.IsAbs(spec.Root) || !filepath.IsAbs(cmp.Or(spec.Out, spec.Root)) || !filepath.IsAbs(cmp.Or(spec.Dir, spec.Root)):
		return spec, errors.New("a watch needs a root or a project, and absolute paths")
	}
	spec.Root = files.Real(spec.Root)
	if spec.Out != "" {
		spec.Out = files.Real(spec.Out)
	}
	if len(spec.Compile) > 0 {
		spec.Dir = files.Real(cmp.Or(spec.Dir, spec.Root))
	} else if spec.Compile, spec.Dir = nil, ""; len(spec.Flags) == 0 {
		spec.Flags = project.DefaultFlags
	}
	if len(spec.Flags) == 0 {
		spec.Flags = nil
	}
	return spec, project.CheckFlags(spec.Flags)
}

// join lets the client of the watch twin hold w, which from now on works for that client.
func (r *Registry) join(w, twin *Watch) error {
	for _, command := range twin.approved {
		if !project.HasCommand(w.approved, command) {
			w.approved = append(w.approved, command)
		}
	}
	if w.settings != nil && len(w.settings.project.Commands()) == 0 {
		w.owner.env = twin.owner.env // No compiler has seen the old one.
	}
	if !w.owner.like(twin.owner) {
		w.owner = twin.owner
		r.enforce(w, w.settings)
	}
	if twin.spec.Detach || w.spec.Detach {
		if err := r.save(w.saved().change()); err != nil {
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
	root := files.Real(path)
	for _, key := range []string{root, project.RealFolder(path), filepath.Join(root, project.FileName)} {
		if w := r.watches[key]; w != nil {
			if w.spec.Detach {
				if err := r.save(state.Change{Table: savedTable, Key: key}); err != nil {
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

// guardsBeside yields the guards of all watches but the one with the given key.
func (r *Registry) guardsBeside(key string) func(func(*project.Guard) bool) {
	return func(yield func(*project.Guard) bool) {
		r.guardsMu.Lock()
		defer r.guardsMu.Unlock()
		for other, guard := range r.guards {
			if other != key && !yield(guard) {
				return
			}
		}
	}
}

// The methods below need the lock.

func (r *Registry) begin(w *Watch, s *settings) {
	r.watches[w.key()] = w
	w.letSleep = r.KeepAwake()
	r.enforce(w, s)
	if w.spec.Project != "" {
		go r.follow(w, w.spec.Project)
	}
}

// enforce replaces the mirrors of w by those of s, which may be nil. The ledgers carry over what the old ones published.
func (r *Registry) enforce(w *Watch, s *settings) {
	for _, m := range w.mirrors {
		m.Close()
	}
	if w.hold != nil {
		w.hold.Release()
	}
	w.settings, w.mirrors, w.hold = s, nil, nil
	r.guardsMu.Lock()
	if delete(r.guards, w.key()); s != nil {
		r.guards[w.key()] = s.guard
	}
	r.guardsMu.Unlock()
	if s == nil {
		return
	}
	w.hold = r.Compiler.Hold()
	for _, root := range s.project.Roots {
		ledger := publish.OpenLedger(r.State, root.Path, root.Out, r.Log)
		w.mirrors = append(w.mirrors, mirror.Start(root, ledger, r.services(w.owner, s.guard, w.hold)))
	}
}

func (r *Registry) end(w *Watch, why error) {
	w.cancel(why)
	r.enforce(w, nil)
	w.letSleep()
	delete(r.watches, w.key())
}

// discard ends a watch for good. The ledger of a mirror folder stays, so
// that the next watch can delete the outputs of sources that go in between.
func (r *Registry) discard(w *Watch) {
	mirrors := w.mirrors
	r.end(w, errors.New("it was unwatched"))
	for _, m := range mirrors {
		if m.Root.Out != "" {
			m.ForgetOnDemand()
		} else {
			_ = publish.DropLedger(r.State, m.Root.Path, "") // Or else it goes when it is old.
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
