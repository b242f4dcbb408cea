package build

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/shader"
)

// Suggestion is the settings that suit a folder, for a project file in the working folder.
type Suggestion struct {
	Commands [][]string // A recipe for each. With none, the sources are modules.
	Headers  []string   // Files below the folder that have a source's ending, but serve only as includes.
	Notes    []string   // What the user should know of it.
}

// compilers are tried in this order. Each gets the files that it knows and no earlier one has taken.
var compilers = [][]string{{"glslc"}, {"glslang", "-V"}, {"glslangValidator", "-V"}, {"slangc", "-target", "spirv"}}

// Suggest finds the shaders below a folder, and commands that compile them. It tries
// those, through the daemon unless that is nil. The folder's Compile, if set, is the one to use.
func Suggest(ctx context.Context, daemon *client.Client, folder Folder) (*Suggestion, error) {
	// Any compiler stands in here, so that the folder may be its own mirror.
	listing, err := Folder{Path: folder.Path, Out: folder.Out, Compile: compilers[0]}.project()
	if err != nil {
		return nil, err
	}
	root, s := listing.Roots[0], &Suggestion{}
	names := root.Files()
	shaders := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !shader.IsSource(nil, name) })
	candidates := compilers
	if folder.Compile != nil {
		p, err := folder.project()
		if err == nil {
			err = p.FindPrograms(nil)
		}
		if err != nil {
			return nil, err
		}
		candidates, shaders = [][]string{folder.Compile}, names
	} else if len(shaders) > 0 && !slices.ContainsFunc(shaders, func(name string) bool { return !slices.Contains(names, name+".spv") }) {
		s.Notes = append(s.Notes, `Each shader has a module beside it, so the project takes those. To compile them, use "spvd init --compile glslc".`)
		return s, nil
	}

	for _, command := range candidates {
		var sources []string
		if _, err := compile.Locate(command[0], root.Dir, nil); err == nil {
			shaders = slices.DeleteFunc(shaders, func(name string) bool {
				if shader.IsSource(command, name) {
					sources = append(sources, name)
				}
				return shader.IsSource(command, name)
			})
		}
		if len(sources) > 0 || folder.Compile != nil {
			s.add(ctx, trial{cacheOf(daemon), root}, command, sources, folder.Compile == nil)
		}
	}
	if folder.Compile == nil && len(shaders) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("No compiler on the PATH takes %s by its ending: install glslc, or give a recipe its compile.", shaders[0]))
	}
	return s, nil
}

// add makes a recipe of command. If it may, it adds the include folders and the Vulkan version that the sources need.
func (s *Suggestion) add(ctx context.Context, t trial, command, sources []string, mayChange bool) {
	folders, included := findIncludes(t.root, sources)
	if mayChange {
		for _, folder := range folders {
			command = append(slices.Clone(command), "-I"+folder)
		}
	}
	failed := t.failures(ctx, command, sources)
	s.Headers = append(s.Headers, slices.DeleteFunc(failed.names(), func(name string) bool { return !included[t.root.Source(name)] })...)
	failed = slices.DeleteFunc(failed, func(f client.Failure) bool { return included[t.root.Source(f.Path)] })

	base := command
	for _, version := range []string{"vulkan1.1", "vulkan1.2", "vulkan1.3"} {
		newer := append(slices.Clone(base), "--target-env", version)
		if base[0] == "glslc" {
			newer = append(slices.Clone(base), "--target-env="+version)
		}
		if mayChange && base[0] != "slangc" {
			if still := t.failures(ctx, newer, failed.names()); len(still) < len(failed) {
				command, failed = newer, still
			}
		}
	}
	s.Commands = append(s.Commands, command)
	if len(failed) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%d of the %d sources for %s may need defines or options: %v", len(failed), len(sources), command[0], failed[0]))
	}
}

// trial compiles sources and throws the modules away.
type trial struct {
	cache compile.Cache
	root  *project.Root
}

// failures have paths below the root, in order.
type failures []client.Failure

func (f failures) names() (names []string) {
	for _, failure := range f {
		names = append(names, failure.Path)
	}
	return names
}

func (t trial) failures(ctx context.Context, command, sources []string) (failed failures) {
	var mu sync.Mutex
	inParallel(runtime.GOMAXPROCS(0), sources, func(_ *bytes.Buffer, name string) {
		if _, err := shader.Compile(ctx, t.cache, nil, t.root.Job(command, name, nil)); err != nil {
			mu.Lock()
			defer mu.Unlock()
			failed = append(failed, client.Failure{Path: name, Error: err.Error()})
		}
	})
	slices.SortFunc(failed, func(a, b client.Failure) int { return strings.Compare(a.Path, b.Path) })
	return failed
}
