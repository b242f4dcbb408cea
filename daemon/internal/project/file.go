package project

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// FileName is the name by which commands find a project file.
const FileName = "spvd.toml"

const maxFileSize = 1 << 20

// document is the form of spvd.toml.
type document struct {
	Roots   []rootTable   `toml:"root"`
	Recipes []recipeTable `toml:"recipe"`
}

type rootTable struct {
	Path    string   `toml:"path"`
	Out     string   `toml:"out"`
	Include []string `toml:"include"`
	Exclude []string `toml:"exclude"`
	Poll    bool     `toml:"poll"`
}

type recipeTable struct {
	Match    []string            `toml:"match"`
	Flags    *[]string           `toml:"flags"` // Nil is the default, and empty is no passes.
	Variants map[string][]string `toml:"variants"`
}

// Error is a mistake in a project file.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }

// Project is a parsed project file.
type Project struct {
	Roots []*Root
	file  string
	lines lineIndex
}

// Read returns the text of a project file.
func Read(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if len(text) > maxFileSize {
		return "", fmt.Errorf("%s: larger than 1 MiB", file)
	}
	return string(text), err
}

// Parse reads text as the project file at the absolute path file.
func Parse(file, text string) (*Project, error) {
	var doc document
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&doc); err != nil {
		return nil, locate(file, err)
	}
	p := &Project{file: file, lines: indexLines(text)}
	if len(doc.Roots) == 0 {
		return nil, p.errorf("", "a project needs at least one [[root]]")
	}
	var recipes []recipe
	for i, table := range append(doc.Recipes, recipeTable{}) {
		recipe, err := p.parseRecipe(fmt.Sprint("recipe.", i), table)
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, recipe)
	}
	for i, table := range doc.Roots {
		root, err := p.parseRoot(fmt.Sprint("root.", i), table)
		if err != nil {
			return nil, err
		}
		root.recipes = recipes
		p.Roots = append(p.Roots, root)
	}
	for i, writer := range p.Roots {
		for _, reader := range p.Roots {
			if err := reader.avoid(writer.Out); err != nil {
				return nil, p.errorf(fmt.Sprintf("root.%d.out", i), "%v", err)
			}
		}
	}
	return p, nil
}

// Check returns an error at the line of the first root for which check does.
func (p *Project) Check(check func(*Root) error) error {
	for i, root := range p.Roots {
		if err := check(root); err != nil {
			return p.errorf(fmt.Sprintf("root.%d.path", i), "%v", err)
		}
	}
	return nil
}

func (p *Project) parseRoot(key string, table rootTable) (*Root, error) {
	if table.Path == "" || table.Out == "" {
		return nil, p.errorf(key, "a [[root]] needs a path and an out")
	}
	root := &Root{Path: p.resolve(table.Path), Out: p.resolve(table.Out), Poll: table.Poll}
	if slices.ContainsFunc(p.Roots, func(other *Root) bool { return other.Path == root.Path }) {
		return nil, p.errorf(key+".path", "%q is a root already", table.Path)
	}
	if slices.ContainsFunc(p.Roots, func(other *Root) bool { return other.Out == root.Out }) {
		return nil, p.errorf(key+".out", "%q is the out of another root", table.Out)
	}
	var err error
	if root.include, err = p.parseGlobs(key+".include", table.Include); err != nil {
		return nil, err
	}
	root.exclude, err = p.parseGlobs(key+".exclude", table.Exclude)
	return root, err
}

func (p *Project) resolve(folder string) string {
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(filepath.Dir(p.file), folder)
	}
	return Resolve(folder)
}

// parseGlobs follows .gitignore: a pattern with no slash inside it matches at any depth.
func (p *Project) parseGlobs(key string, patterns []string) (globs, error) {
	var parsed globs
	for i, pattern := range patterns {
		glob := strings.TrimSuffix(pattern, "/")
		switch {
		case glob == "" || !doublestar.ValidatePattern(glob):
			return nil, p.errorf(fmt.Sprint(key, ".", i), "%q is not a valid glob", pattern)
		case strings.HasPrefix(glob, "!"):
			return nil, p.errorf(fmt.Sprint(key, ".", i), "%q: globs have no negation; use exclude, or an earlier recipe", pattern)
		case !strings.Contains(glob, "/"):
			glob = "**/" + glob
		}
		parsed = append(parsed, strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"))
	}
	return parsed, nil
}

var variantName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_-]+$`) })

func (p *Project) parseRecipe(key string, table recipeTable) (recipe, error) {
	match, err := p.parseGlobs(key+".match", table.Match)
	if err != nil {
		return recipe{}, err
	}
	flags := DefaultFlags
	if table.Flags != nil {
		flags = *table.Flags
	}
	plain, err := p.parseVariant(key+".flags", "", flags)
	if err != nil {
		return recipe{}, err
	}
	variants := []Variant{plain}
	for _, name := range slices.Sorted(maps.Keys(table.Variants)) {
		key := key + ".variants." + name
		if !variantName().MatchString(name) {
			return recipe{}, p.errorf(key, "variant %q: a name has only letters, digits, - and _", name)
		}
		// A variant's flags go first, so that the recipe's passes see its constants.
		variant, err := p.parseVariant(key, name, slices.Concat(table.Variants[name], flags))
		if err != nil {
			return recipe{}, err
		}
		variants = append(variants, variant)
	}
	return recipe{match, variants}, nil
}

func (p *Project) parseVariant(key, name string, flags []string) (Variant, error) {
	variant, err := newVariant(name, flags)
	if err == nil {
		return variant, nil
	}
	for i := range flags { // The shortest list that fails ends in the flag to blame.
		if _, prefixErr := newVariant(name, flags[:i+1]); prefixErr != nil {
			key = fmt.Sprint(key, ".", i)
			break
		}
	}
	return Variant{}, p.errorf(key, "%v", err)
}

func (p *Project) errorf(key, format string, args ...any) error {
	return &Error{p.file, p.lines.find(key), fmt.Sprintf(format, args...)}
}

func locate(file string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return &Error{file, line, fmt.Sprintf("unknown key %q", strings.Join(first.Key(), "."))}
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return &Error{file, line, strings.TrimPrefix(syntax.Error(), "toml: ")}
	}
	return fmt.Errorf("%s: %w", file, err)
}
