// Package build makes the results of a tree once, with the planner, the steps and the writer of a watch.
//
// It runs in the client, and sends the daemon only bytes. So it has the user's view of the files, and
// works without a daemon too. It is exported for the spvd command, and may change in any release.
package build

import (
	"errors"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/project"
)

// ProjectFile is the name of a project's settings.
const ProjectFile = project.FileName

// ErrSameFolder is wrapped by the refusal to build modules into their own folder.
var ErrSameFolder = project.ErrSameFolder

// Folder is what a command line says to build.
type Folder struct {
	Path, Out string
	Compile   []string // Without it the sources are modules.
	Flags     []string // Nil is the default, and empty is no passes.
	InPlace   bool     // Whether Out may be Path, so that each result replaces its module.
}

// Build is a plan that has passed every check.
type Build struct {
	Failures []client.Failure // The parts of the tree that cannot be read. The rest can be built.
	Hint     string           // What to do, if there are shaders but none is a source.

	targets []project.Target
	fresh   bool
}

// OfFolder plans the build of a folder. Nothing is written yet.
func OfFolder(folder Folder) (*Build, error) {
	p, err := folder.project()
	if err != nil {
		return nil, err
	}
	return plan(p)
}

func (f Folder) project() (*project.Project, error) {
	return project.Plain(project.Folder{Path: f.Path, Out: f.Out, Compile: f.Compile, Dir: ".", Flags: f.Flags, InPlace: f.InPlace})
}

// OfProject plans the build of a project file. Nothing is written yet.
func OfProject(file string) (*Build, error) {
	file, err := files.Abs(file)
	if err != nil {
		return nil, err
	}
	text, err := project.Read(file)
	if err != nil {
		return nil, err
	}
	p, err := project.Parse(project.RealFolder(file), text)
	if err != nil {
		return nil, err
	}
	return plan(p)
}

func plan(p *project.Project) (*Build, error) {
	plan, err := p.NewGuard(nil).Plan()
	if err != nil {
		return nil, err
	}
	return &Build{plan.Failures, plan.Hint, plan.Targets, plan.Fresh}, p.FindPrograms(nil)
}

// Modules returns the paths of the modules that a build of folder would read.
func Modules(folder string) (paths []string, err error) {
	b, err := OfFolder(Folder{Path: folder})
	if err != nil {
		return nil, err
	} else if len(b.Failures) > 0 {
		return nil, errors.New(b.Failures[0].String())
	}
	for _, t := range b.targets {
		paths = append(paths, t.Source())
	}
	return paths, nil
}

// Size returns the number of results that Run will report.
func (b *Build) Size() int { return len(b.targets) }
