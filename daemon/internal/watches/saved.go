package watches

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/state"
)

// savedTable has a savedWatch for each detached watch, by its key.
const savedTable = "watches"

// listedWatch is all that format 1 kept of a watch.
type listedWatch struct {
	Root    string   `json:"root"`
	Out     string   `json:"out"`
	Flags   []string `json:"flags,omitempty"`
	Poll    bool     `json:"poll"`
	Project string   `json:"project"`
	Text    string   `json:"text"` // The project's last good settings, which outlast a bad edit.
}

// savedWatch is stored as JSON. That cannot hold names that are not UTF-8, so every text is percent-encoded.
type savedWatch struct {
	listedWatch
	Compile  []string     `json:"compile,omitempty"`
	Dir      string       `json:"dir"`
	Commands [][]string   `json:"commands,omitempty"`
	Env      []string     `json:"env,omitempty"`
	Team     string       `json:"team"`
	Umask    *fs.FileMode `json:"umask"`
}

// recoded returns a copy of s in which code has been applied to every text.
func (s savedWatch) recoded(code func(string) string) savedWatch {
	for _, text := range []*string{&s.Root, &s.Out, &s.Project, &s.Text, &s.Dir, &s.Team} {
		*text = code(*text)
	}
	s.Commands = slices.Clone(s.Commands)
	lists := []*[]string{&s.Flags, &s.Compile, &s.Env}
	for i := range s.Commands {
		lists = append(lists, &s.Commands[i])
	}
	for _, list := range lists {
		*list = slices.Clone(*list)
		for i, text := range *list {
			(*list)[i] = code(text)
		}
	}
	return s
}

func (w *Watch) saved() savedWatch {
	return savedWatch{
		listedWatch: listedWatch{Root: w.spec.Root, Out: w.spec.Out, Flags: w.spec.Flags, Poll: w.spec.Poll, Project: w.spec.Project, Text: w.text},
		Compile:     w.spec.Compile, Dir: w.spec.Dir, Commands: w.approved, Env: lasting(w.owner.env), Team: w.owner.team.Place, Umask: w.owner.umask,
	}
}

func (r *Registry) resumed(s savedWatch) *Watch {
	w := r.newWatch(s.spec(), owner{env: resumedEnv(s.Env), team: engine.Team{Place: s.Team}, umask: s.Umask})
	w.text, w.approved = s.Text, s.Commands
	return w
}

func (s savedWatch) spec() client.Watch {
	return client.Watch{Root: s.Root, Out: s.Out, Flags: s.Flags, Poll: s.Poll, Compile: s.Compile, Dir: s.Dir, Project: s.Project, Detach: true}
}

func (s savedWatch) change() state.Change {
	value, _ := json.Marshal(s.recoded(url.PathEscape))
	return state.Change{Table: savedTable, Key: s.Project + s.Root, Value: value}
}

func (r *Registry) loadSaved() (all []savedWatch) {
	for key, value := range r.State.Load(savedTable) {
		var s savedWatch
		if err := json.Unmarshal(value, &s); err != nil {
			r.Log.Error("a saved watch is damaged", "path", key, "cause", err)
			continue
		}
		all = append(all, s.recoded(func(escaped string) string {
			text, _ := url.PathUnescape(escaped) // The state has checked it.
			return text
		}))
	}
	return all
}

func (r *Registry) save(change state.Change) error {
	if err := r.State.Save(change); err != nil {
		return fmt.Errorf("cannot save the list of watches: %w", err)
	}
	return nil
}

// adoptList moves the watches of format 1, which were one JSON file, into the state.
func (r *Registry) adoptList(dir string) error {
	path := filepath.Join(dir, "watches.json")
	return r.State.Adopt(path, func(data []byte) (changes []state.Change, ours bool) {
		var list struct {
			Version int           `json:"version"`
			Watches []listedWatch `json:"watches"`
		}
		ours = json.Unmarshal(data, &list) == nil && list.Version == 1 && list.Watches != nil
		for _, s := range list.Watches {
			ours = ours && filepath.IsAbs(s.Project+s.Root)
			changes = append(changes, savedWatch{listedWatch: s}.change())
		}
		if !ours {
			r.Log.Warn("this is no list of watches, and is left alone", "file", path)
		}
		return changes, ours
	})
}
