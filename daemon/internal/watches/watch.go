package watches

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/mirror"
	"github.com/spvd/spvd/daemon/internal/project"
)

// Watch is a watched folder or project. The registry's lock guards it.
type Watch struct {
	registry *Registry
	ctx      context.Context
	cancel   context.CancelCauseFunc
	letSleep func()

	spec    client.Watch
	holders int
	mirrors []*mirror.Mirror
	text    string          // Of the project file that is in force.
	problem *client.Failure // Why the latest settings are not in force.
}

func (r *Registry) newWatch(spec client.Watch, text string) *Watch {
	w := &Watch{registry: r, spec: spec, text: text}
	w.ctx, w.cancel = context.WithCancelCause(context.Background())
	return w
}

// Context ends with the watch, and has the reason as its cause.
func (w *Watch) Context() context.Context { return w.ctx }

// Covers tells whether event is about one of the watch's roots or its project file.
func (w *Watch) Covers(event client.Event) bool {
	w.registry.mu.Lock()
	defer w.registry.mu.Unlock()
	return event.Type == client.Resync || event.Source() == w.spec.Project ||
		slices.ContainsFunc(w.mirrors, func(m *mirror.Mirror) bool { return m.Root.Path == event.Root })
}

// Progress counts the files that are known so far, and those that are done.
func (w *Watch) Progress() (progress client.WatchProgress) {
	w.registry.mu.Lock()
	defer w.registry.mu.Unlock()
	for _, m := range w.mirrors {
		status := m.Status()
		progress.Total += status.Files
		progress.Done += status.Files - status.Waiting
	}
	return progress
}

// Sync is Registry.Sync for this watch alone.
func (w *Watch) Sync(ctx context.Context) (*client.Summary, error) {
	return w.registry.sync(ctx, func(other *Watch) bool { return other == w })
}

func (w *Watch) key() string { return w.spec.Project + w.spec.Root }

func (w *Watch) matches(spec client.Watch) bool {
	return w.spec.Out == spec.Out && w.spec.Poll == spec.Poll && slices.Equal(w.spec.Flags, spec.Flags)
}

// roots returns the roots that the watch's settings describe, if check accepts each.
func (w *Watch) roots(check func(*project.Root) error) ([]*project.Root, error) {
	if w.spec.Project != "" {
		return projectRoots(w.spec.Project, w.text, check)
	}
	root, err := project.Plain(w.spec.Root, w.spec.Out, w.spec.Flags, w.spec.Poll)
	if err == nil {
		err = check(root)
	}
	if err != nil {
		return nil, err
	}
	return []*project.Root{root}, nil
}

func projectRoots(file, text string, check func(*project.Root) error) ([]*project.Root, error) {
	p, err := project.Parse(file, text)
	if err == nil {
		err = p.Check(check)
	}
	if err != nil {
		return nil, err
	}
	return p.Roots, nil
}

// report announces a problem with the watch's settings, once.
func (w *Watch) report(err error) {
	problem := client.Failure{Path: w.key(), Error: err.Error()}
	if mistake, ok := errors.AsType[*project.Error](err); ok {
		problem.Line, problem.Error = mistake.Line, mistake.Cause
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == problem.Path {
		problem.Error = pathErr.Err.Error()
	}
	if w.problem != nil && *w.problem == problem {
		return
	}
	w.problem = &problem
	services := w.registry.services
	services.Log.Warn("the settings of a watch are not in force", "cause", err)
	services.Announce(client.Event{
		Type: client.Failed, Root: filepath.Dir(problem.Path), Path: filepath.Base(problem.Path),
		Error: problem.Error, Line: problem.Line,
	})
}

// follow applies edits to a project file. Unlike a module, part of one can look
// whole, and would delete outputs. So a text counts once it has been read twice.
func (r *Registry) follow(w *Watch, file string) {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	var previous string
	for {
		select {
		case <-w.ctx.Done():
			return
		case <-ticker.C:
		}
		text, _ := project.Read(file)
		r.mu.Lock()
		if text == previous && (text != w.text || w.problem != nil) && w.ctx.Err() == nil {
			r.reload(w)
		}
		r.mu.Unlock()
		previous = text
	}
}

// reload puts the project file in force if it is good, and otherwise keeps the old settings.
func (r *Registry) reload(w *Watch) {
	text, err := project.Read(w.spec.Project)
	if err == nil && text == w.text && w.mirrors != nil {
		w.problem = nil
		return
	}
	var roots []*project.Root
	if err == nil {
		roots, err = projectRoots(w.spec.Project, text, func(root *project.Root) error { return r.admit(root, w) })
	}
	if err != nil {
		w.report(err)
		return
	}
	w.text, w.problem = text, nil
	r.setRoots(w, roots)
	if w.spec.Detach {
		if err := r.save(w.key(), w); err != nil {
			r.services.Log.Warn("a project was reloaded", "cause", err)
		}
	}
}
