package project

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spvd/spvd/daemon/internal/shader"
)

// Target is one result: a source, the steps that make a module of it, and where that goes.
type Target struct {
	Root *Root
	Name string // Of the source, below the root.
	*Variant
}

// Variant is one of the results that a recipe makes of each source. It never changes once made.
type Variant struct {
	// ID tells the results of a source apart: the name of a project's variant,
	// then the defines that a permutation adds to it. It is empty for the plain result.
	ID      string
	Defines []string // NAME=VALUE, by name.
	// OnDemand marks a permutation that only a client has asked for. It has no output file.
	OnDemand bool

	recipe *recipe
	base   named
	suffix string // What the name of its output has before ".spv".
}

// variant returns base with more defines, which replace its own of the same names.
func (c *recipe) variant(base named, more defines) *Variant {
	all := base.defines.with(more...)
	added := slices.DeleteFunc(slices.Clone(all), func(define string) bool { return slices.Contains(base.defines, define) })
	v := &Variant{ID: strings.TrimSpace(base.name + " " + added.label()), Defines: all, recipe: c, base: base, suffix: added.suffix()}
	if base.name != "" {
		v.suffix = "." + base.name + v.suffix
	}
	return v
}

// Targets returns the results that the project lists for a file: none if it is no source.
func (r *Root) Targets(file string) (targets []Target) {
	if c := r.recipeFor(file); c != nil {
		for _, v := range c.variants {
			targets = append(targets, Target{r, file, v})
		}
	}
	return targets
}

// ErrNoVariant is wrapped by the error for a variant that a source does not have.
var ErrNoVariant = errors.New("not found")

// Find returns the result of the source file that has the given ID, or the named variant with more defines.
func (r *Root) Find(file, id string, more []string) (Target, error) {
	c := r.recipeFor(file)
	if c == nil {
		return Target{}, ErrNoSource
	}
	base, added, ok := c.parseID(id)
	if !ok {
		return Target{}, fmt.Errorf("variant %q %w", id, ErrNoVariant)
	}
	for _, define := range more {
		if err := checkDefine(define); err != nil {
			return Target{}, err
		} else if c.command == nil {
			return Target{}, errors.New("a module takes no defines: it is compiled already")
		}
	}
	wanted := c.variant(base, added.with(more...))
	if listed := slices.IndexFunc(c.variants, func(v *Variant) bool { return v.ID == wanted.ID }); listed >= 0 {
		return Target{r, file, c.variants[listed]}, nil
	}
	wanted.OnDemand = true
	return Target{r, file, wanted}, nil
}

// parseID is the inverse of how variant makes an ID.
func (c *recipe) parseID(id string) (base named, added defines, ok bool) {
	name, rest, _ := strings.Cut(id, " ")
	if i := slices.IndexFunc(c.named, func(n named) bool { return n.name == name }); i >= 0 {
		base, id = c.named[i], rest
	}
	added, ok = parseLabel(id)
	return base, added, ok && (c.command != nil || len(added) == 0)
}

// Compiled tells whether the source is text for a compiler, and not a module.
func (v *Variant) Compiled() bool { return v.recipe.command != nil }

// Flags returns the optimizer's flags, given those that a compiler's own -O stood for.
// A variant's go first, so that the passes see its constants.
func (v *Variant) Flags(ofCompiler []string) []string {
	flags := v.recipe.flags
	if flags == nil && len(ofCompiler) == 0 {
		flags = DefaultFlags
	}
	return slices.Concat(v.base.flags, ofCompiler, flags)
}

// Source returns the absolute path of the source.
func (t Target) Source() string { return t.Root.Source(t.Name) }

// Job returns what a compiler is to do for a target that is Compiled.
func (t Target) Job() shader.Job { return t.Root.Job(t.recipe.command, t.Name, t.Defines) }

// Job returns the job that runs command on a file of the root.
func (r *Root) Job(command []string, file string, defines []string) shader.Job {
	source := r.Source(file)
	if name, inside := Below(r.Dir, source); inside { // Debug information then suits every checkout.
		source = filepath.FromSlash(name)
	}
	return shader.Job{Command: command, Dir: r.Dir, Source: source, Defines: defines}
}

// OutputName returns the name of the result below the root's Out, or "" if it has no file.
func (t Target) OutputName() string {
	if t.Root.Out == "" || t.OnDemand {
		return ""
	}
	return strings.TrimSuffix(t.Name, moduleEnding) + t.suffix + moduleEnding
}

// Output returns the absolute path of the result, or "" if it has no file.
func (t Target) Output() string { return t.Root.Output(t.OutputName()) }

// Output returns the absolute path for an OutputName.
func (r *Root) Output(name string) string {
	if name == "" || r.Out == "" {
		return ""
	}
	return filepath.Join(r.Out, filepath.FromSlash(name))
}

func (t Target) String() string {
	if t.ID == "" {
		return t.Source()
	}
	return t.Source() + " (" + t.ID + ")"
}
