package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/shader"
)

// Plan is what a project asks for now.
type Plan struct {
	Targets  []Target
	Failures []client.Failure // For each broken link, and each folder that cannot be listed.
	Hint     string           // What to do, if there are shaders but none is a source.
	Fresh    bool             // Whether no output exists yet.
}

// Plan walks the roots of a new guard. It refuses the whole project if a root
// is missing, if an output is a source, or if two results have one output.
func (g *Guard) Plan() (plan *Plan, err error) {
	if err := g.project.CheckRoots((*Root).check); err != nil {
		return nil, err
	}
	g.surveyed.Do(func() { plan, err = g.survey() })
	return plan, err
}

// survey tells the guard of every source before it claims any output.
func (g *Guard) survey() (plan *Plan, refusal error) {
	plan = &Plan{}
	var passedOver string // A shader that no recipe takes.
	var found []Target
	broken := map[string]bool{}
	for _, root := range g.project.Roots {
		root.walk(".", func(name string, entry fs.DirEntry, err error) {
			targets := root.Targets(name)
			if err == nil && targets == nil {
				if passedOver == "" && shader.IsSource(nil, name) {
					passedOver = name
				}
				return
			}
			if err == nil && !entry.Type().IsRegular() {
				if err = root.look(name); errors.Is(err, ErrNoSource) {
					return
				}
			}
			if err != nil {
				broken[root.Source(name)] = true
				plan.Failures = append(plan.Failures, client.Failure{Path: root.Source(name), Error: files.Cause(err).Error()})
			}
			if entry != nil {
				g.addSource(root.Source(name), files.IsLink(entry.Type()))
				found = append(found, targets...)
			}
		})
	}
	if len(found)+len(plan.Failures) == 0 && passedOver != "" {
		plan.Hint = g.project.Roots[0].hint(passedOver)
	}
	folders := realFolders{}
	for _, t := range found {
		switch err := g.claim(t, folders); {
		case err == nil && (len(broken) == 0 || !broken[t.Source()]):
			plan.Targets = append(plan.Targets, t)
		case err != nil && refusal == nil && !errors.Is(err, errTwin):
			refusal = fmt.Errorf("%s: %w", t, err)
		}
	}
	plan.Fresh = !folders.metFile()
	return plan, refusal
}

func (r *Root) hint(passedOver string) string {
	switch {
	case r.fallback != nil:
		return fmt.Sprintf(`found shader source such as %s, but no recipe takes it: give one compile = ["glslc"], or another compiler`, passedOver)
	case r.takesModules():
		return fmt.Sprintf("found no *.spv file, but shader source such as %s: add --compile glslc to spvd build or spvd watch", passedOver)
	}
	return fmt.Sprintf("found shader source such as %s, but %s knows no such ending: name it in the match of a project's recipe", passedOver, r.recipes[0].command[0])
}

// walk visits, in order, all but the folders below folder, and each folder that cannot be listed.
// It follows no link to a folder, so there are no loops.
func (r *Root) walk(folder string, visit func(name string, entry fs.DirEntry, err error)) {
	entries, err := files.ReadDir(r.Source(folder))
	if err != nil && !files.Absent(err) {
		visit(folder, nil, err)
	}
	for _, entry := range entries {
		if name := path.Join(folder, entry.Name()); !entry.IsDir() || files.IsLink(entry.Type()) {
			visit(name, entry, nil)
		} else if r.WantsFolder(name) {
			r.walk(name, visit)
		}
	}
}

// Files lists the names of all that lies in the root's folders, whether source or not.
func (r *Root) Files() (names []string) {
	r.walk(".", func(name string, _ fs.DirEntry, err error) {
		if err == nil && !isLitter(name) {
			names = append(names, name)
		}
	})
	return names
}

// ErrNoSource is for a name under which a walk would find nothing.
var ErrNoSource = errors.New("file not found")

// Look returns nil if a walk would find a file under the name of a source now.
// Any other error than ErrNoSource is why the source cannot be read.
func (r *Root) Look(name string) error {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if info, err := os.Lstat(r.Source(folder)); err == nil && (!info.IsDir() || files.IsLink(info.Mode())) {
			return ErrNoSource
		}
	}
	return r.look(name)
}

func (r *Root) look(name string) error {
	stamp, err := files.StampOf(r.Source(name))
	if err == nil && stamp.Regular {
		return nil
	} else if err == nil {
		return ErrNoSource
	}
	if target, notLink := os.Readlink(r.Source(name)); notLink == nil {
		return fmt.Errorf("broken link to %s: %s", target, files.Cause(err).Error())
	} else if files.Absent(err) {
		return ErrNoSource
	}
	return files.Cause(err)
}
