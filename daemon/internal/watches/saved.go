package watches

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/state"
)

// savedTable has a savedWatch for each detached watch, by its key.
const savedTable = "watches"

// savedWatch is stored as gob, which unlike JSON keeps names that are not UTF-8.
// Its tags are for the list of format 1, which had only the fields that have one.
type savedWatch struct {
	Root    string   `json:"root"`
	Out     string   `json:"out"`
	Flags   []string `json:"flags"`
	Poll    bool     `json:"poll"`
	Project string   `json:"project"`
	Text    string   `json:"text"` // The project's last good settings, which outlast a bad edit.

	Compile  []string    `json:"-"`
	Dir      string      `json:"-"`
	Commands [][]string  `json:"-"`
	Env      []string    `json:"-"`
	Team     engine.Team `json:"-"`
	Umask    fs.FileMode `json:"-"`
	HasUmask bool        `json:"-"`
}

func (w *Watch) saved() savedWatch {
	s := savedWatch{
		Root: w.spec.Root, Out: w.spec.Out, Flags: w.spec.Flags, Poll: w.spec.Poll, Project: w.spec.Project, Text: w.text,
		Compile: w.spec.Compile, Dir: w.spec.Dir, Commands: w.approved, Env: lasting(w.owner.env), Team: w.owner.team,
	}
	if w.owner.umask != nil {
		s.Umask, s.HasUmask = *w.owner.umask, true
	}
	return s
}

func (r *Registry) resumed(s savedWatch) *Watch {
	w := r.newWatch(s.spec(), owner{env: resumedEnv(s.Env), team: s.Team})
	w.text, w.approved = s.Text, s.Commands
	if s.HasUmask {
		w.owner.umask = &s.Umask
	}
	return w
}

func (s savedWatch) spec() client.Watch {
	return client.Watch{Root: s.Root, Out: s.Out, Flags: s.Flags, Poll: s.Poll, Compile: s.Compile, Dir: s.Dir, Project: s.Project, Detach: true}
}

func (s savedWatch) change() state.Change {
	var value bytes.Buffer
	_ = gob.NewEncoder(&value).Encode(s) // It has no type that gob refuses.
	return state.Change{Table: savedTable, Key: s.Project + s.Root, Value: value.Bytes()}
}

func (r *Registry) loadSaved() (all []savedWatch) {
	for key, value := range r.State.Load(savedTable) {
		var s savedWatch
		if err := gob.NewDecoder(bytes.NewReader(value)).Decode(&s); err != nil {
			r.Log.Error("a saved watch is damaged", "path", key, "cause", err)
			continue
		}
		all = append(all, s)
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
			Version int          `json:"version"`
			Watches []savedWatch `json:"watches"`
		}
		ours = json.Unmarshal(data, &list) == nil && list.Version == 1 && list.Watches != nil
		for _, s := range list.Watches {
			ours = ours && filepath.IsAbs(s.Project+s.Root)
			changes = append(changes, s.change())
		}
		if !ours {
			r.Log.Warn("this is no list of watches, and is left alone", "file", path)
		}
		return changes, ours
	})
}
