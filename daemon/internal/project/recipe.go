package project

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/daemon/internal/shader"
	"github.com/spvd/spvd/opt"
)

const moduleEnding = ".spv"

// DefaultFlags apply where neither the user nor a compiler's -O gives any.
var DefaultFlags = []string{"-O"}

// recipe says what to make of the files that it matches.
type recipe struct {
	match    globs    // Nil matches every file.
	command  []string // Nil if its sources are modules.
	flags    []string // Nil is the default, and empty is no passes.
	named    []named
	variants []*Variant
}

// named is a variant as a project file gives it. The zero value stands for the plain result.
type named struct {
	name    string
	flags   []string
	defines defines
}

func isModule(file string) bool { return strings.HasSuffix(file, moduleEnding) }

// takes tells whether a file that the recipe matches is of a kind that it can use.
func (c *recipe) takes(file string) bool {
	if c.command == nil || isModule(file) {
		return c.command == nil && isModule(file)
	}
	return !isLitter(file) && (shader.IsSource(c.command, file) || c.match.nameEnding(file))
}

// isLitter knows the files that keep a source's ending: the locks of Emacs, and the forks of macOS.
func isLitter(file string) bool {
	name := path.Base(file)
	return strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._")
}

func checkCommand(command []string) error {
	switch in, out := shader.Placeholders(command); {
	case command == nil || in && out:
		return nil
	case len(command) == 0 || command[0] == "":
		return errors.New("the command to compile with names no program")
	case in || out:
		return fmt.Errorf("the command of %s needs both {in} and {out}", command[0])
	case !compile.Knows(command[0]):
		return fmt.Errorf("spvd does not know the options of %s: give its whole command, with {in} and {out}", command[0])
	}
	return nil
}

// CheckFlags refuses optimizer flags that a watch or a project cannot use.
func CheckFlags(flags []string) error {
	config, err := opt.ParseFlags(flags...)
	if err == nil && config.Reports() {
		return errors.New(`--print-all and --time-report describe a real run: use "spvd opt"`)
	}
	return err
}

// Commands lists the commands that the project runs.
func (p *Project) Commands() (commands [][]string) {
	for _, c := range p.Roots[0].recipes { // All roots have the same.
		if c.command != nil && !HasCommand(commands, c.command) {
			commands = append(commands, c.command)
		}
	}
	return commands
}

// FindPrograms returns an error at the line of the first command whose program the environment env lacks.
func (p *Project) FindPrograms(env []string) error {
	return p.CheckCommands(func(command []string) error {
		_, err := compile.Locate(command[0], p.Roots[0].Dir, env)
		return err
	})
}

// CheckCommands returns an error at the line of the first command for which check does.
func (p *Project) CheckCommands(check func(command []string) error) error {
	for i, c := range p.Roots[0].recipes {
		if c.command != nil {
			if err := check(c.command); err != nil {
				return p.errorf(fmt.Sprintf("recipe.%d.compile", i), "%w", err)
			}
		}
	}
	return nil
}

// HasCommand tells whether command is among commands, word for word.
func HasCommand(commands [][]string, command []string) bool {
	return slices.ContainsFunc(commands, func(other []string) bool { return slices.Equal(other, command) })
}
