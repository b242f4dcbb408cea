package mirror

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/project"
)

// graph says which targets use which inputs, and under which names the inputs are watched.
// It is not saved: each job names its inputs anew, also when its result is a hit.
type graph struct {
	inputs   map[string]*input              // By path, as a compiler spells it.
	watched  map[string]map[string][]*input // The texts, by the folder and the folded name of each place.
	suspects map[*input]bool                // Texts that are due for a look.
	suspense chan struct{}                  // Wakes inspect.
}

func newGraph() graph {
	return graph{map[string]*input{}, map[string]map[string][]*input{}, map[*input]bool{}, make(chan struct{}, 1)}
}

// use makes t a user of the input at path. A look that follows misses no change.
func (m *Mirror) use(t *target, path string, text bool) *input {
	m.mu.Lock()
	defer m.mu.Unlock()
	in := m.inputs[path]
	if in == nil {
		in = &input{path: path, text: text, users: map[*target]bool{}}
		m.inputs[path] = in
	}
	if !in.users[t] {
		in.users[t], t.uses = true, append(t.uses, in)
	}
	return in
}

// placesOf returns where events about path come from: its own entry and, for a link, its target's.
func placesOf(path string) []string {
	return slices.Compact([]string{project.RealFolder(path), files.Real(path)})
}

// changed is the watcher's word on a folder that holds texts. Without a name it is about them all.
func (m *Mirror) changed(folder, name string) {
	m.mu.Lock()
	inputs := slices.Clone(m.watched[folder][files.Fold(name)])
	if name == "" {
		inputs = slices.Concat(slices.Collect(maps.Values(m.watched[folder]))...)
	}
	m.mu.Unlock()
	for _, in := range inputs {
		if name != "" {
			m.suspect(in)
		} else if seen, _ := m.look(in, nil); !seen.doubt.IsZero() { // Its users take the doubt on, and Sync waits for them.
			m.mu.Lock()
			m.alert(in, nil)
			m.unlockAndDispatch()
		}
	}
}

// suspect has a text looked at soon. Only a change then reaches its users, who may be thousands.
func (m *Mirror) suspect(in *input) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.suspectLocked(in)
}

func (m *Mirror) suspectLocked(in *input) {
	if len(in.users) == 0 {
		return
	}
	m.suspects[in] = true
	select {
	case m.suspense <- struct{}{}:
	default:
	}
}

func (m *Mirror) inspect() {
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.suspense:
		}
		m.mu.Lock()
		suspects := m.suspects
		m.suspects = map[*input]bool{}
		m.mu.Unlock()
		for in := range suspects {
			m.look(in, nil)
		}
	}
}

// The methods below need the lock.

// alert queues the users of in but one, and cancels the jobs that they are running.
func (m *Mirror) alert(in *input, except *target) {
	for t := range in.users {
		if t == except {
			continue
		}
		if t.supersede != nil {
			t.supersede()
		}
		m.enqueue(t, edited)
	}
}

// keepInputs ends every use by t but those in keep, and forgets the inputs that no one uses then.
func (m *Mirror) keepInputs(t *target, keep []use) {
	kept := make(map[*input]bool, len(keep))
	for _, u := range keep {
		kept[u.input] = true
	}
	t.uses = slices.DeleteFunc(t.uses, func(in *input) bool {
		if kept[in] {
			return false
		}
		if delete(in.users, t); len(in.users) == 0 {
			m.place(in, nil)
			delete(m.inputs, in.path)
		}
		return true
	})
}

// place has in watched at the given places, and no others.
func (m *Mirror) place(in *input, places []string) {
	for _, place := range places {
		if folder, name := filepath.Dir(place), files.Fold(filepath.Base(place)); !slices.Contains(in.places, place) {
			if m.watched[folder] == nil {
				m.watched[folder] = map[string][]*input{}
				m.watcher.Add(folder)
			}
			m.watched[folder][name] = append(m.watched[folder][name], in)
			m.suspectLocked(in) // An event since its look has found no one.
		}
	}
	for _, place := range in.places {
		if folder, name := filepath.Dir(place), files.Fold(filepath.Base(place)); !slices.Contains(places, place) {
			names := m.watched[folder]
			i := slices.Index(names[name], in)
			if names[name] = slices.Delete(names[name], i, i+1); len(names[name]) == 0 {
				delete(names, name)
			}
			if len(names) == 0 {
				delete(m.watched, folder)
				m.watcher.Drop(folder)
			}
		}
	}
	in.places = places
}
