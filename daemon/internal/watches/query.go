package watches

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/mirror"
	"github.com/spvd/spvd/daemon/internal/project"
)

// Status lists every watched root, and any saved watch that could not be resumed.
func (r *Registry) Status() []client.WatchStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	statuses := []client.WatchStatus{}
	for _, w := range r.sorted() {
		var problem string
		if w.problem != nil {
			problem = w.problem.String()
		}
		if w.mirrors == nil {
			statuses = append(statuses, client.WatchStatus{Watch: w.spec, Problem: problem})
		}
		for _, m := range w.mirrors {
			status := m.Status()
			status.Compile, status.Dir = w.spec.Compile, w.spec.Dir
			status.Flags, status.Project, status.Detach, status.Problem = w.spec.Flags, w.spec.Project, w.spec.Detach, problem
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// Sync waits for the watches with a root or project file at, above or below path, or for all if it is empty.
func (r *Registry) Sync(ctx context.Context, path string) (*client.Summary, error) {
	if path == "" {
		return r.sync(ctx, func(*Watch) bool { return true })
	}
	resolved, found := files.Real(path), false
	related := func(other string) bool {
		_, below := project.Below(resolved, other)
		_, above := project.Below(other, resolved)
		return below || above
	}
	summary, err := r.sync(ctx, func(w *Watch) bool {
		wanted := related(w.key()) || slices.ContainsFunc(w.mirrors, func(m *mirror.Mirror) bool { return related(m.Root.Path) })
		found = found || wanted
		return wanted
	})
	if err == nil && !found {
		return nil, fmt.Errorf("%s: %w", path, ErrNotWatched)
	}
	return summary, err
}

func (r *Registry) sync(ctx context.Context, wanted func(*Watch) bool) (*client.Summary, error) {
	for {
		summary := &client.Summary{}
		mirrors, err := r.current(wanted, summary)
		for _, m := range mirrors {
			if err = m.Sync(ctx); err != nil {
				break
			}
			m.Summarize(summary)
		}
		if !errors.Is(err, mirror.ErrClosed) { // Otherwise a watch ended or changed meanwhile.
			return summary, err
		}
	}
}

// current returns the mirrors of the wanted watches as their project
// files are now, and adds the problems with those to summary.
func (r *Registry) current(wanted func(*Watch) bool, summary *client.Summary) ([]*mirror.Mirror, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watches == nil {
		return nil, ErrClosed
	}
	var mirrors []*mirror.Mirror
	for _, w := range r.sorted() {
		if !wanted(w) {
			continue
		}
		if w.spec.Project != "" {
			r.reload(w)
		}
		if w.problem != nil {
			summary.Failures = append(summary.Failures, *w.problem)
		}
		mirrors = append(mirrors, w.mirrors...)
	}
	return mirrors, nil
}

// Get is Mirror.Get for the innermost root that has the file at path.
func (r *Registry) Get(ctx context.Context, path, variant string, defines []string) (result *client.Published, err error) {
	for {
		m, name, err := r.find(project.RealFolder(path))
		if err == nil {
			result, err = m.Get(ctx, name, variant, defines)
		}
		if err == nil {
			return result, nil
		} else if !errors.Is(err, mirror.ErrClosed) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
}

func (r *Registry) find(path string) (innermost *mirror.Mirror, name string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watches == nil {
		return nil, "", ErrClosed
	}
	for _, m := range r.mirrors {
		below, inside := project.Below(m.Root.Path, path)
		if inside && m.Root.WantsFile(below) && (innermost == nil || len(m.Root.Path) > len(innermost.Root.Path)) {
			innermost, name = m, below
		}
	}
	if innermost == nil {
		return nil, "", ErrNotWatched
	}
	return innermost, name, nil
}
