package watches

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/compile/service"
	"github.com/spvd/spvd/daemon/internal/mirror"
	"github.com/spvd/spvd/daemon/internal/project"
)

// Watch is a watched folder or project. The registry's lock guards it.
type Watch struct {
	registry *Registry
	ctx      context.Context
	cancel   context.CancelCauseFunc
	letSleep func()

	spec     client.Watch
	owner    owner
	holders  int
	approved [][]string      // The only commands that its project file may name.
	text     string          // Of the project file that is in force.
	problem  *client.Failure // Why the latest settings are not in force.

	settings *settings // Nil, like the rest, if none are in force.
	mirrors  []*mirror.Mirror
	hold     *service.Hold
}

func (r *Registry) newWatch(spec client.Watch, o owner) *Watch {
	w := &Watch{registry: r, spec: spec, owner: o}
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
	summary, err := w.registry.sync(ctx, func(other *Watch) bool { return other == w })
	w.registry.mu.Lock()
	defer w.registry.mu.Unlock()
	if err == nil && w.settings != nil && summary.Files+len(summary.Failures) == 0 {
		summary.Hint = w.settings.hint
	}
	return summary, err
}

func (w *Watch) key() string { return w.spec.Project + w.spec.Root }

func (w *Watch) matches(spec client.Watch) bool {
	return w.spec.Out == spec.Out && w.spec.Poll == spec.Poll && w.spec.Dir == spec.Dir &&
		slices.Equal(w.spec.Flags, spec.Flags) && slices.Equal(w.spec.Compile, spec.Compile)
}

// report announces a problem with the watch's settings, once.
func (w *Watch) report(err error) {
	problem := client.Failure{Path: w.key(), Error: err.Error()}
	if mistake, ok := errors.AsType[*project.Error](err); ok {
		problem.Line, problem.Error = mistake.Line, mistake.Cause
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == problem.Path {
		problem.Error = pathErr.Err.Error()
	}
	if w.problem != nil && w.problem.String() == problem.String() {
		return
	}
	w.problem = &problem
	w.registry.Log.Warn("the settings of a watch are not in force", "cause", err)
	w.registry.Announce(client.Event{
		Type: client.Failed, Root: filepath.Dir(problem.Path), Path: filepath.Base(problem.Path),
		Error: problem.Error, Line: problem.Line,
		Diagnostics: []client.Diagnostic{{File: problem.Path, Line: problem.Line, Severity: client.SeverityError, Message: problem.Error}},
	})
}
