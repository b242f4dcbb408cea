package watches

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/publish"
)

// settings are those of a watch, ready to be put in force.
type settings struct {
	project *project.Project
	guard   *project.Guard
	hint    string // That of its plan.
}

// approve lets w run the commands of its project file as the user saw it, which without approved is as it
// is now. A client that begins its watch again for a new daemon thus approves nothing new.
// It returns the texts to try, the present one first.
func (w *Watch) approve(approved []byte) (texts []string, err error) {
	text, err := project.Read(w.spec.Project)
	if err != nil {
		return nil, err
	}
	if texts = []string{text}; approved != nil {
		if text, err = project.Decode(w.spec.Project, approved); err != nil {
			return nil, err
		}
	}
	if p, err := project.Parse(w.spec.Project, text); err == nil {
		w.approved = p.Commands()
	}
	return slices.Compact(append(texts, text)), nil
}

// parse returns the settings of w, given the text of its project file if it has one.
func (w *Watch) parse(text string) (_ *settings, err error) {
	var p *project.Project
	if spec := w.spec; spec.Project == "" {
		if err = project.CheckFlags(spec.Flags); err == nil {
			p, err = project.Plain(project.Folder{Path: spec.Root, Out: spec.Out, Compile: spec.Compile, Dir: spec.Dir, Flags: spec.Flags, Poll: spec.Poll})
		}
	} else if p, err = project.Parse(spec.Project, text); err == nil {
		err = p.CheckCommands(func(command []string) error {
			if project.HasCommand(w.approved, command) {
				return nil
			}
			return fmt.Errorf(`the watch was not started with the command %q: if you trust it, run "spvd watch" again`, strings.Join(command, " "))
		})
	}
	if err != nil {
		return nil, err
	}
	return &settings{project: p, guard: p.NewGuard(w.registry.guardsBeside(w.key()))}, nil
}

// admit is parse for settings that are new. It checks them against
// the tree and the other watches, and makes their mirror folders.
func (w *Watch) admit(text string) (*settings, error) {
	s, err := w.parse(text)
	if err != nil {
		return nil, err
	}
	if err := s.project.CheckRoots(w.checkNeighbours); err != nil {
		return nil, err
	}
	plan, err := s.guard.Plan()
	if err != nil {
		return nil, err
	}
	if err := s.project.FindPrograms(w.owner.env); err != nil {
		return nil, err
	}
	s.hint = plan.Hint
	return s, s.project.CheckRoots(func(root *project.Root) error {
		if root.Out == "" {
			return nil
		} else if _, err := os.Stat(root.Out); err != nil {
			_ = publish.DropLedger(w.registry.State, root.Path, root.Out) // It is about a folder that is gone.
		}
		return publish.Writer{Umask: w.owner.umask}.MakeFolder(root.Out)
	})
}

func (w *Watch) checkNeighbours(root *project.Root) error {
	for other, m := range w.registry.mirrors {
		switch {
		case other.key() == w.key():
		case m.Root.Path == root.Path:
			return fmt.Errorf("%s: watched already; unwatch %s first", root.Path, other.key())
		case m.Root.Out == root.Out && root.Out != "":
			return fmt.Errorf("%s: it is the mirror of %s already", root.Out, m.Root.Path)
		case root.Feeds(m.Root) && m.Root.Feeds(root):
			return fmt.Errorf("%s: this watch and that of %s would each write among the other's sources", root.Path, m.Root.Path)
		}
	}
	return nil
}

// follow applies edits to a project file. Unlike a module, part of one can look
// whole, and would delete outputs. So a text counts once it has been read twice.
func (r *Registry) follow(w *Watch, file string) {
	const period = 200 * time.Millisecond
	var previous string
	var retry time.Time // For settings that were refused. A try may walk the tree, so its share of the time is bounded.
	for {
		select {
		case <-w.ctx.Done():
			return
		case <-time.After(period):
		}
		text, _ := project.Read(file)
		r.mu.Lock()
		if began := time.Now(); text != previous {
			retry = began
		} else if (text != w.text || w.problem != nil) && began.After(retry) && w.ctx.Err() == nil {
			r.reload(w)
			retry = began.Add(50 * time.Since(began))
		}
		r.mu.Unlock()
		previous = text
	}
}

// reload puts the project file in force if it is good, and otherwise keeps the old settings.
func (r *Registry) reload(w *Watch) {
	text, err := project.Read(w.spec.Project)
	if err == nil && text == w.text && w.settings != nil {
		w.problem = nil
		return
	}
	var s *settings
	if err == nil {
		s, err = w.admit(text)
	}
	if err != nil {
		w.report(err)
		return
	}
	w.text, w.problem = text, nil
	r.enforce(w, s)
	if w.spec.Detach {
		if err := r.save(w.saved().change()); err != nil {
			r.Log.Warn("a project was reloaded", "cause", err)
		}
	}
}
