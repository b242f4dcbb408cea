// Package project decides which files below a folder are optimized, with
// which flags and to where: for a plain command line, and from an spvd.toml.
package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/spvd/spvd/opt"
)

const extension = ".spv"

// Root is a folder of modules with the rules for it. It never changes once made.
// Its methods take names relative to Path, with forward slashes.
type Root struct {
	Path string // Absolute, with links resolved.
	Out  string // Likewise; empty if there is no mirror.
	Poll bool

	include, exclude globs
	outputs          []string // Folders below Path that hold results, not sources.
	recipes          []recipe // The last one matches every file.
}

type recipe struct {
	match    globs
	variants []Variant // The plain one first.
}

// Variant is one result to make of a file.
type Variant struct {
	Name   string // Empty for the plain result.
	Flags  []string
	Config *opt.Config
}

func outputName(file, variant string) string {
	if variant == "" {
		return file
	}
	return strings.TrimSuffix(file, extension) + "." + variant + extension
}

// DefaultFlags apply where none are given.
var DefaultFlags = []string{"-O"}

func newVariant(name string, flags []string) (Variant, error) {
	config, err := opt.ParseFlags(flags...)
	if err == nil && config.Reports() {
		err = errors.New(`--print-all and --time-report describe a real run: use "spvd opt"`)
	}
	return Variant{name, flags, config}, err
}

// Plain returns the root that applies flags to every module below folder.
func Plain(folder, out string, flags []string, poll bool) (*Root, error) {
	variant, err := newVariant("", flags)
	if err != nil {
		return nil, err
	}
	root := &Root{Path: Resolve(folder), Poll: poll, recipes: []recipe{{variants: []Variant{variant}}}}
	if out != "" {
		root.Out = Resolve(out)
	}
	return root, root.avoid(root.Out)
}

// avoid keeps the results in the folder out from being taken for sources.
func (r *Root) avoid(out string) error {
	name, inside := Below(r.Path, out)
	if name == "." {
		return fmt.Errorf("%s: the results would overwrite their sources", out)
	}
	if inside {
		r.outputs = append(r.outputs, name)
	}
	return nil
}

// Check returns an error unless the root is a folder now.
func (r *Root) Check() error {
	info, err := os.Stat(r.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: no such folder", r.Path)
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s: not a folder", r.Path)
	}
	return err
}

// WantsFolder tells whether folder may hold sources.
func (r *Root) WantsFolder(folder string) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		if slices.Contains(r.outputs, folder) || r.exclude.match(folder) {
			return false
		}
	}
	return true
}

// WantsFile tells whether file is a source.
func (r *Root) WantsFile(file string) bool {
	return strings.HasSuffix(file, extension) && r.WantsFolder(file) && (r.include == nil || r.include.matchBelow(file))
}

// IsSource tells whether the resolved absolute path is one that this root reads.
func (r *Root) IsSource(abs string) bool {
	name, inside := Below(r.Path, abs)
	return inside && r.WantsFile(name)
}

// Feeds tells whether r writes its results where other looks for sources.
func (r *Root) Feeds(other *Root) bool {
	name, inside := Below(other.Path, r.Out)
	return inside && other.WantsFolder(name)
}

// Variants returns the results to make of a source, the plain one first.
func (r *Root) Variants(file string) []Variant {
	first := slices.IndexFunc(r.recipes, func(c recipe) bool { return c.match == nil || c.match.matchBelow(file) })
	return r.recipes[first].variants
}

// Conflict returns an error if the result of file would have the name of another file's variant.
func (r *Root) Conflict(file string) error {
	stem := strings.TrimSuffix(file, extension)
	owner := strings.TrimSuffix(stem, path.Ext(stem)) + extension
	for _, variant := range r.Variants(owner)[1:] {
		if outputName(owner, variant.Name) == file {
			return fmt.Errorf("its name is that of the variant %q of %s: rename one of them", variant.Name, owner)
		}
	}
	return nil
}

// Source returns the absolute path of file.
func (r *Root) Source(file string) string { return filepath.Join(r.Path, filepath.FromSlash(file)) }

// Output returns the absolute path of a result of file, or "" if there is no mirror.
func (r *Root) Output(file, variant string) string {
	if r.Out == "" {
		return ""
	}
	return filepath.Join(r.Out, filepath.FromSlash(outputName(file, variant)))
}

// Overwrites tells whether to replace output would change a source,
// which links or a root inside its own mirror can bring about.
func (r *Root) Overwrites(file, output string) bool {
	if output = ResolveFolder(output); r.IsSource(output) {
		return true
	}
	_, notLink := os.Readlink(r.Source(file))
	return notLink == nil && Resolve(r.Source(file)) == output
}

// Sources yields the name of each source that there is now, or an error for what must be left out.
func (r *Root) Sources(yield func(string, error) bool) {
	_ = filepath.WalkDir(r.Path, func(abs string, entry fs.DirEntry, err error) error {
		name, _ := Below(r.Path, abs)
		switch {
		case err != nil:
		case entry.IsDir() && !r.WantsFolder(name):
			return fs.SkipDir
		case !r.WantsFile(name) || !isFile(abs):
			return nil
		case r.Overwrites(name, r.Output(name, "")):
			err = fmt.Errorf("%s: its output %s is a source", abs, r.Output(name, ""))
		case r.Conflict(name) != nil:
			err = fmt.Errorf("%s: %w", abs, r.Conflict(name))
		}
		if !yield(name, err) {
			return fs.SkipAll
		}
		return nil
	})
}

func isFile(abs string) bool {
	info, err := os.Stat(abs)
	return err == nil && info.Mode().IsRegular()
}

// globs are valid patterns, each matched against a whole name.
type globs []string

func (g globs) match(name string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// matchBelow lets a pattern that names a folder stand for all that is in it.
func (g globs) matchBelow(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if g.match(name) {
			return true
		}
	}
	return false
}

// Resolve follows the links in as much of an absolute path as exists.
func Resolve(abs string) string {
	abs = filepath.Clean(abs)
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	}
	if parent := filepath.Dir(abs); parent != abs {
		return filepath.Join(Resolve(parent), filepath.Base(abs))
	}
	return abs
}

// ResolveFolder resolves the folder of a file that may itself be a link.
func ResolveFolder(abs string) string {
	return filepath.Join(Resolve(filepath.Dir(abs)), filepath.Base(abs))
}

// Below returns the name of abs relative to folder, if it is that folder or lies in it.
func Below(folder, abs string) (name string, inside bool) {
	name, err := filepath.Rel(folder, abs)
	if err != nil || !filepath.IsLocal(name) {
		return "", false
	}
	return filepath.ToSlash(name), true
}
