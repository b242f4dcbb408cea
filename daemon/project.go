package daemon

import (
	"path/filepath"

	"github.com/spvd/spvd/daemon/internal/project"
)

// ProjectFile is the name of a project's settings.
const ProjectFile = project.FileName

// Target is one result that a project asks for.
type Target struct {
	Source, Output string // Absolute paths.
	Flags          []string
}

// ProjectTargets returns what a watch of a project file would publish now, so that it can be
// built without a daemon. Each of skipped is about a folder or file that is left out.
func ProjectTargets(file string) (targets []Target, skipped []error, err error) {
	if file, err = filepath.Abs(file); err != nil {
		return nil, nil, err
	}
	text, err := project.Read(file)
	if err != nil {
		return nil, nil, err
	}
	p, err := project.Parse(file, text)
	if err == nil {
		err = p.Check((*project.Root).Check)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, root := range p.Roots {
		for name, err := range root.Sources {
			if err != nil {
				skipped = append(skipped, err)
				continue
			}
			for _, variant := range root.Variants(name) {
				targets = append(targets, Target{root.Source(name), root.Output(name, variant.Name), variant.Flags})
			}
		}
	}
	return targets, skipped, nil
}
