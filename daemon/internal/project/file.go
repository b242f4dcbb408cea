package project

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spvd/spvd/client/files"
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

// Error is a mistake in a project file.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }

// Project is the settings of a build or a watch.
type Project struct {
	Roots []*Root
	file  string // Empty if the settings are a command line's.
	lines lineIndex
}

// Read returns the text of a project file.
func Read(file string) (string, error) {
	saved, err := files.Read(file, 2*maxFileSize+2) // UTF-16 takes twice the room.
	if errors.Is(err, files.ErrTooLarge) {
		return "", fmt.Errorf("%s: larger than 1 MiB", file)
	} else if err != nil {
		return "", err
	}
	return Decode(file, saved)
}

// Decode returns the text in the bytes of a project file.
func Decode(file string, saved []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if len(text) > maxFileSize {
		return "", fmt.Errorf("%s: larger than 1 MiB", file)
	}
	return string(text), err
}

// Parse reads text as the project file at the absolute path file.
func Parse(file, text string) (*Project, error) {
	var doc document
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().EnableUnmarshalerInterface().Decode(&doc); err != nil {
		return nil, locate(file, err)
	}
	p := &Project{file: file, lines: indexLines(text)}
	if len(doc.Roots) == 0 {
		return nil, p.errorf("", "a project needs at least one [[root]]")
	}
	var recipes []*recipe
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
		root.recipes, root.fallback = recipes[:len(doc.Recipes)], recipes[len(doc.Recipes)]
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

// CheckRoots returns an error at the line of the first root for which check does.
func (p *Project) CheckRoots(check func(*Root) error) error {
	for i, root := range p.Roots {
		if err := check(root); err != nil {
			return p.errorf(fmt.Sprintf("root.%d.path", i), "%w", err)
		}
	}
	return nil
}

func (p *Project) parseRoot(key string, table rootTable) (*Root, error) {
	if table.Path == "" || table.Out == "" {
		return nil, p.errorf(key, "a [[root]] needs a path and an out")
	}
	root := &Root{Path: p.resolve(table.Path), Out: p.resolve(table.Out), Dir: p.resolve("."), Poll: table.Poll}
	if slices.ContainsFunc(p.Roots, func(other *Root) bool { return files.Fold(other.Path) == files.Fold(root.Path) }) {
		return nil, p.errorf(key+".path", "%q is a root already", table.Path)
	}
	if slices.ContainsFunc(p.Roots, func(other *Root) bool { return files.Fold(other.Out) == files.Fold(root.Out) }) {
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
		beside, _ := filepath.Split(p.file)
		folder = beside + folder // Join would drop a link before "..".
	}
	return files.Real(folder)
}

// errorf places an error at the line of key, if the settings are a file's.
func (p *Project) errorf(key, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if p.file == "" {
		return err
	}
	return &Error{p.file, p.lines.find(key), err.Error()}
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
