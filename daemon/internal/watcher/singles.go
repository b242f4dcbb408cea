package watcher

import (
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/spvd/spvd/client/files"
)

// singles are the folders that are watched without what lies below them. The system watches
// each under its real path, since it would report two spellings of one folder under the first.
type singles struct {
	mu        sync.Mutex
	wanted    map[string]bool     // By the user's spelling: whether it is new since it was last tended.
	suspect   map[string]bool     // Real paths whose watches may be gone, or have lost events.
	spellings map[string][]string // By real path. Replaced, never changed.
	realRoot  string
	pending   bool // Whether wanted or suspect has news.

	// Only the scanning goroutine uses these.
	notifier notifier
	known    map[string]*single
	nextLook time.Time
}

type single struct {
	real     string
	identity files.Stamp
	polled   bool // It gives no events.
}

// Add watches one folder, given by an absolute path, without those below it. It need not
// exist. Changed is called without a name once the watch is in place, when the folder appears,
// goes or is replaced, and in every scan. Add never blocks, and adding twice is adding once.
func (w *Watcher) Add(folder string) {
	s := &w.singles
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, wanted := s.wanted[folder]; !wanted {
		s.wanted[folder], s.pending = true, true
		w.wake()
	}
}

// Drop undoes Add. A few more reports may follow.
func (w *Watcher) Drop(folder string) {
	s := &w.singles
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.wanted, folder)
	s.pending = true
	w.wake()
}

func (w *Watcher) noteSingle(path string, what change) {
	s := &w.singles
	s.mu.Lock()
	folders := s.spellings[filepath.Dir(path)]
	if what != written && s.spellings[path] != nil { // A new folder may get the old one's identity.
		s.suspect[path], s.pending = true, true
		w.wake()
	}
	s.mu.Unlock()
	for _, folder := range folders {
		w.Changed(folder, filepath.Base(path))
	}
}

// noteInTree passes on an event of the tree's own watch, which serves the single folders inside it.
func (w *Watcher) noteInTree(name string, what change) {
	w.singles.mu.Lock()
	root := w.singles.realRoot
	w.singles.mu.Unlock()
	w.noteSingle(filepath.Join(root, name), what)
}

func (w *Watcher) doubtSingles() {
	s := &w.singles
	s.mu.Lock()
	defer s.mu.Unlock()
	for path := range s.spellings {
		s.suspect[path], s.pending = true, true
	}
	w.wake()
}

type diligence int

const (
	hintedOnly diligence = iota // Tend the folders that are new or suspect.
	lookAtEach                  // Also those that were replaced, or give no events.
	reportEach
)

// tendSingles brings the system's watches in line with the wanted folders, and only then reports.
func (w *Watcher) tendSingles(how diligence) {
	s, start := &w.singles, time.Now()
	s.mu.Lock()
	if !s.pending && (how == hintedOnly || len(s.wanted) == 0) {
		s.mu.Unlock()
		return
	}
	wanted, suspect := maps.Clone(s.wanted), s.suspect
	for folder := range s.wanted {
		s.wanted[folder] = false
	}
	s.suspect, s.pending = map[string]bool{}, false
	s.mu.Unlock()

	maps.DeleteFunc(s.known, func(folder string, _ *single) bool { _, kept := wanted[folder]; return !kept })
	for folder, isNew := range wanted {
		if old := s.known[folder]; isNew || suspect[old.real] || how != hintedOnly {
			if now, _ := files.StampOf(folder); isNew || suspect[old.real] || !now.SameFile(old.identity) {
				s.known[folder] = &single{real: files.Real(folder), identity: now}
				suspect[s.known[folder].real] = true
			}
		}
	}
	w.rewatchSingles(suspect)
	for folder, known := range s.known {
		if suspect[known.real] || how == reportEach || how == lookAtEach && known.polled {
			w.Changed(folder, "")
		}
	}
	if how != hintedOnly {
		s.nextLook = time.Now().Add(pollFactor * time.Since(start))
	}
}

// rewatchSingles drops the watches that are not needed, and renews those of the suspect real paths.
func (w *Watcher) rewatchSingles(suspect map[string]bool) {
	s := &w.singles
	spellings := map[string][]string{}
	for folder, known := range s.known {
		spellings[known.real] = append(spellings[known.real], folder)
	}
	realRoot := files.Real(w.Root)
	s.mu.Lock()
	previous := s.spellings
	s.spellings, s.realRoot = spellings, realRoot
	s.mu.Unlock()

	for path := range previous {
		if s.notifier != nil && (spellings[path] == nil || suspect[path]) {
			s.notifier.unwatch(path)
		}
	}
	for path := range suspect {
		if folders := spellings[path]; folders != nil {
			polled := s.known[folders[0]].identity.Folder && !w.watchSingle(path, realRoot)
			for _, folder := range folders {
				s.known[folder].polled = polled
			}
		}
	}
}

// watchSingle tells whether the folder at a real path will give events.
func (w *Watcher) watchSingle(path, realRoot string) bool {
	if w.Poll || onNetwork(path) {
		return false
	}
	// On Windows a watch of its own would keep the user from renaming the folders above it.
	if inside, err := filepath.Rel(realRoot, path); watchesTrees && err == nil && filepath.IsLocal(inside) {
		return w.Polling() == ""
	}
	var err error
	if s := &w.singles; s.notifier == nil {
		s.notifier, err = w.open(listener{event: w.noteSingle, lost: func(error) { w.doubtSingles() }, running: &w.listening})
	}
	if err == nil {
		err = w.singles.notifier.watch(path)
	}
	if err != nil && !Absent(err) {
		w.Log.Warn("polling", "folder", path, "reason", explainLimit(err))
	}
	return err == nil
}
