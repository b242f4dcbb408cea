// Package project is the planner: settings and a tree go in, and targets come out. The settings
// are a command line's or an spvd.toml's. Builds and watches share it, and so its refusals.
package project

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spvd/spvd/client/files"
)

// Root is a folder of sources with the rules for it. It never changes once made.
// Its methods take names relative to Path, with forward slashes.
type Root struct {
	Path string // Absolute, with links resolved.
	Out  string // Likewise; empty if there is no mirror.
	Dir  string // Likewise; where compilers run.
	Poll bool

	include, exclude globs
	outputs          []string // Folders below Path that hold results, not sources.
	recipes          []*recipe
	fallback         *recipe // For a module that no recipe matches.
	inPlace          bool
}

// Folder is what a command line says of one root.
type Folder struct {
	Path, Out string
	Compile   []string // Without it the sources are modules.
	Dir       string   // Where Compile runs.
	Flags     []string // Nil is the default, and empty is no passes.
	Poll      bool
	InPlace   bool // Whether Out may be Path, so that each result replaces its module.
}

// ErrSameFolder is wrapped by the refusal of a folder of modules that is its own mirror.
var ErrSameFolder = errors.New("the results would overwrite their sources")

// Plain returns the project that has one root and one recipe.
func Plain(folder Folder) (*Project, error) {
	only := &recipe{command: folder.Compile, flags: folder.Flags}
	if err := checkCommand(only.command); err != nil {
		return nil, err
	}
	only.variants = []*Variant{only.variant(named{}, nil)}
	root := &Root{Path: files.Real(folder.Path), Dir: files.Real(folder.Dir), Poll: folder.Poll, recipes: []*recipe{only}}
	p := &Project{Roots: []*Root{root}}
	if folder.Out == "" {
		return p, nil
	}
	root.Out = files.Real(folder.Out)
	if root.inPlace = folder.InPlace && files.Fold(root.Out) == files.Fold(root.Path); root.inPlace {
		return p, nil
	}
	return p, root.avoid(root.Out)
}

// avoid keeps the results in the folder out from being taken for sources.
func (r *Root) avoid(out string) error {
	switch name, inside := Below(r.Path, out); {
	case name == "." && r.takesModules():
		return fmt.Errorf("%s: %w", out, ErrSameFolder)
	case inside && name != ".":
		r.outputs = append(r.outputs, files.Fold(name))
	}
	return nil
}

func (r *Root) takesModules() bool {
	return slices.ContainsFunc(r.recipes, func(c *recipe) bool { return c.command == nil }) ||
		!slices.ContainsFunc(r.recipes, func(c *recipe) bool { return c.match == nil })
}

// check returns an error unless the root is a folder now.
func (r *Root) check() error {
	info, err := os.Stat(r.Path)
	switch {
	case files.Absent(err):
		return fmt.Errorf("%s: no such folder", r.Path)
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s: not a folder", r.Path)
	}
	return err
}

// WantsFolder tells whether folder may hold sources.
func (r *Root) WantsFolder(folder string) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		if slices.Contains(r.outputs, files.Fold(folder)) || r.exclude.match(folder) {
			return false
		}
	}
	return true
}

// WantsFile tells whether a file of that name is a source.
func (r *Root) WantsFile(file string) bool { return r.recipeFor(file) != nil }

// recipeFor returns the first recipe that matches file and can use it, or nil if file is no source.
func (r *Root) recipeFor(file string) *recipe {
	if !r.WantsFolder(file) || r.include != nil && !r.include.matchBelow(file) {
		return nil
	}
	matched := false
	for _, c := range r.recipes {
		if c.match == nil || c.match.matchBelow(file) {
			if matched = true; c.takes(file) {
				return c
			}
		}
	}
	if !matched && isModule(file) {
		return r.fallback
	}
	return nil
}

// Source returns the absolute path of file.
func (r *Root) Source(file string) string { return filepath.Join(r.Path, filepath.FromSlash(file)) }

// Feeds tells whether r writes its results where other looks for modules.
func (r *Root) Feeds(other *Root) bool {
	name, inside := Below(other.Path, r.Out)
	return inside && other.WantsFolder(name) && other.takesModules()
}

// Below returns the name of abs relative to folder, if it is that folder or lies in it.
func Below(folder, abs string) (name string, inside bool) {
	name, err := filepath.Rel(folder, abs)
	if err != nil || !filepath.IsLocal(name) {
		return "", false
	}
	return filepath.ToSlash(name), true
}

// RealFolder resolves the folder of a file that may itself be a link.
func RealFolder(abs string) string {
	folder, name := filepath.Split(abs)
	return filepath.Join(files.Real(folder), name)
}
