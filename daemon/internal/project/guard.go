package project

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spvd/spvd/client/files"
)

// Guard refuses an output that is a source of its project, or the output of another result.
// It is safe for concurrent use.
//
// Its tables only say where to look. A tree changes under a watch, so
// the file system must confirm each entry before that refuses anything.
type Guard struct {
	project  *Project
	others   iter.Seq[*Guard]
	surveyed sync.Once

	mu         sync.Mutex
	links      map[string][]string // The sources that are links, by the place that they lead to.
	identities map[files.ID]string // The sources, for hard links and second mounts,
	unknown    []string            // but for these, which nothing has needed a look at yet.
	outputs    map[string][]Target // By place.
}

// placeOf returns the one name of where path leads.
func placeOf(path string) string { return files.Fold(files.Real(path)) }

// NewGuard returns a guard that walks the project when it is first asked. It also
// refuses the outputs that the guards of other projects hold, unless others is nil.
func (p *Project) NewGuard(others iter.Seq[*Guard]) *Guard {
	return &Guard{project: p, others: others, links: map[string][]string{}, identities: map[files.ID]string{}, outputs: map[string][]Target{}}
}

// Claim returns nil if the output of t may be written now.
func (g *Guard) Claim(t Target) error {
	g.surveyed.Do(func() { _, _ = g.survey() }) // Each target that the survey refuses is refused again here.
	if info, err := os.Lstat(t.Source()); err == nil {
		g.addSource(t.Source(), files.IsLink(info.Mode()))
	}
	return g.claim(t, realFolders{})
}

// Release forgets the claim of the source file to an output, and tells whether that may be deleted.
func (g *Guard) Release(root *Root, file, output string) bool {
	g.surveyed.Do(func() { _, _ = g.survey() })
	resolved, stamp := realFolders{}.resolve(output)
	place := files.Fold(resolved)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.outputs[place] = slices.DeleteFunc(g.outputs[place], func(t Target) bool { return t.Root == root && t.Name == file })
	if len(g.outputs[place]) == 0 {
		delete(g.outputs, place)
	}
	return g.sourceAt(resolved, stamp) == ""
}

func (g *Guard) addSource(source string, isLink bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unknown = append(g.unknown, source)
	if isLink {
		if place := placeOf(source); !slices.Contains(g.links[place], source) {
			g.links[place] = append(g.links[place], source)
		}
	}
}

// errTwin is for a second name of a file that is optimized in place, which once is enough for.
var errTwin = errors.New("it is a link to another source")

func (g *Guard) claim(t Target, folders realFolders) error {
	output := t.Output()
	if output == "" {
		return nil
	}
	resolved, stamp := folders.resolve(output)
	place := files.Fold(resolved)
	rival, taken := g.rivalAt(place, t)
	if g.others != nil {
		for other := range g.others {
			if !taken {
				rival, taken = other.rivalAt(place, t)
			}
		}
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(g.outputs[place], t) {
		g.outputs[place] = append(g.outputs[place], t)
	}
	if t.Root.inPlace && taken {
		return errTwin
	} else if t.Root.inPlace {
		return nil
	}
	if victim := g.sourceAt(resolved, stamp); victim != "" {
		return fmt.Errorf("its output %s would overwrite the source %s", output, victim)
	} else if taken {
		return fmt.Errorf("its output %s is also that of %s", output, rival)
	}
	return nil
}

// rivalAt returns a target other than t whose output is at place.
func (g *Guard) rivalAt(place string, t Target) (Target, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, rival := range g.outputs[place] {
		if rival != t && !errors.Is(rival.Root.Look(rival.Name), ErrNoSource) && placeOf(rival.Output()) == place {
			return rival, true
		}
	}
	return Target{}, false
}

// sourceAt returns the source that a write to resolved would change or create, if any. It needs the lock.
func (g *Guard) sourceAt(resolved string, stamp *files.Stamp) string {
	for _, root := range g.project.Roots {
		// A result's name ends in ".spv". Only a link leads to any other, which may be an include.
		if name, inside := Below(root.Path, resolved); inside && (root.WantsFile(name) || !isModule(name) && root.WantsFolder(name)) {
			return resolved
		}
	}
	place := files.Fold(resolved)
	for _, link := range g.links[place] {
		if placeOf(link) == place {
			return link
		}
	}
	if stamp == nil {
		return ""
	}
	for _, source := range g.unknown {
		if found, err := files.StampOf(source); err == nil {
			g.identities[found.ID()] = source
		}
	}
	g.unknown = nil
	if source, ok := g.identities[stamp.ID()]; ok {
		if found, err := files.StampOf(source); err == nil && found.ID() == stamp.ID() {
			return source
		}
	}
	return ""
}

// realFolders saves a walk from resolving the same folder for each output.
type realFolders map[string]*realFolder

type realFolder struct {
	path    string
	exists  bool
	metFile bool // Whether resolve has found anything in it.
}

func (f realFolders) metFile() bool {
	for _, folder := range f {
		if folder.metFile {
			return true
		}
	}
	return false
}

// resolve returns where path leads, and the stamp of the file there, if there is one.
func (f realFolders) resolve(path string) (resolved string, stamp *files.Stamp) {
	spelled, name := filepath.Split(path)
	folder, known := f[spelled]
	if !known {
		_, err := os.Stat(spelled)
		folder = &realFolder{path: files.Real(spelled), exists: err == nil}
		f[spelled] = folder
	}
	if resolved = filepath.Join(folder.path, name); !folder.exists {
		return resolved, nil
	}
	info, err := os.Lstat(resolved)
	if err != nil {
		return resolved, nil
	}
	if folder.metFile = true; files.IsLink(info.Mode()) {
		resolved = files.Real(resolved)
	}
	if found, err := files.StampOf(resolved); err == nil && found.Number != 0 { // Some file systems number no file.
		stamp = &found
	}
	return resolved, stamp
}
