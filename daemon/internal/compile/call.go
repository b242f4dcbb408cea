package compile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spvd/spvd/client/files"
)

const launcherName = "spvd-cc"

// call is a program with its arguments, folder and environment.
type call struct {
	name string // As the user wrote it.
	path string // Absolute.
	tool Tool   // Empty if there is no model.
	args []string
	dir  string
	env  []string
}

// newCall finds the program of a command line, passing over links to the launcher and copies of it.
func newCall(words []string, dir string, env []string) (*call, error) {
	if words = withoutLauncher(words); len(words) == 0 {
		return nil, errors.New("no compiler is named")
	}
	if env == nil {
		env = os.Environ()
	}
	c := &call{name: words[0], tool: toolOf(words[0]), args: words[1:], dir: dir, env: env}
	name := filepath.Base(c.name)
	if name != c.name {
		path, err := exec.LookPath(from(dir, c.name))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, files.Cause(errors.Unwrap(err)))
		} else if c.path = path; !isLauncher(path) {
			return c, nil
		}
	}
	for _, folder := range filepath.SplitList(lookup(env, "PATH")) {
		if path, err := exec.LookPath(from(from(dir, folder), name)); err == nil && !isLauncher(path) {
			c.name, c.path = name, path
			return c, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", name, errNotOnPath)
}

// Locate returns the absolute path of the program that a command in dir with the environment env would run.
func Locate(program, dir string, env []string) (string, error) {
	c, err := newCall([]string{program}, dir, env)
	if err != nil {
		return "", err
	}
	return c.path, nil
}

var errNotOnPath = notFound("not found on the PATH")

type notFound string

func (n notFound) Error() string   { return string(n) }
func (notFound) Is(err error) bool { return err == fs.ErrNotExist }

func withoutLauncher(words []string) []string {
	for len(words) > 0 && programName(words[0]) == launcherName {
		words = words[1:]
	}
	return words
}

// isLauncher tells whether the program at path is spvd-cc under another name.
func isLauncher(path string) bool {
	if target, err := os.Readlink(path); err == nil && (programName(target) == launcherName || programName(files.Real(path)) == launcherName) {
		return true
	}
	if isOtherLauncher(path) {
		return true
	}
	self, _ := os.Executable()
	stamp := stamped(path)
	for _, launcher := range []string{self, filepath.Join(filepath.Dir(self), launcherName+filepath.Ext(self))} {
		if own := stamped(launcher); own.Regular && own.Size == stamp.Size {
			content, _ := files.Read(launcher, own.Size)
			return files.Holds(path, content)
		}
	}
	return false
}

// lookup returns the value of a variable in env, or "".
func lookup(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if own, value, _ := strings.Cut(variable, "="); own == name || runtime.GOOS == "windows" && strings.EqualFold(own, name) {
			return value
		}
	}
	return ""
}

// readVariables returns the part of the environment that the compiler itself reads.
func (c *call) readVariables() (variables []string) {
	for _, variable := range c.env {
		if c.tool == Slangc && strings.HasPrefix(variable, "SLANG_") {
			variables = append(variables, variable)
		}
	}
	slices.Sort(variables)
	return variables
}

// absolute returns the path by which "spvd explain" knows a source or an output, or "" for a stream.
func (c *call) absolute(path string) string {
	if path == "" || path == "-" {
		return ""
	}
	path, _ = files.Abs(from(c.dir, path))
	return path
}

// command returns the call's program with these arguments, ready to start.
func (c *call) command(ctx context.Context, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.path, args...)
	command.Dir, command.Env = c.dir, c.env
	if runtime.GOOS != "windows" { // There a batch file would be sought again, by this name.
		command.Args[0] = c.name
	}
	command.WaitDelay = time.Second // A wrapper's children may hold its pipes.
	EndWithParent(command)
	return command
}

// job is a call that is understood, with its sources read.
type job struct {
	*call
	unit   *Unit
	scan   *scan
	places []place
}

// prepare reads all that a call depends on. Its error is a *Bypass; the job then has whatever was learnt until there.
func (c *call) prepare(ctx context.Context, notes string) (*job, error) {
	j := &job{call: c}
	if c.tool == "" {
		return j, &Bypass{otherCompiler, c.name}
	}
	compiler, err := identify(ctx, c, notes)
	if err != nil {
		return j, err
	}
	command, err := parse(compiler, c.args)
	if err != nil {
		return j, err
	}
	j.unit = &Unit{Compiler: *compiler, Arguments: c.args, Dir: c.dir, Environment: c.readVariables(), Command: command}
	if c.tool == Slangc {
		j.scanSlang()
	} else {
		j.scan = scanCommand(command, c.dir, false)
	}
	if command.verbatim {
		j.unit.Dir = j.real(".")
	}
	j.unit.Tree = j.scan.Tree
	j.unit.digest()
	return j, j.scan.err
}

func (j *job) scanSlang() {
	j.scan = scanCommand(j.unit.Command, j.dir, true, filepath.Dir(j.real(j.path)), ".")
	for i := range j.scan.Files {
		file := &j.scan.Files[i]
		file.Path = j.real(file.Path)
		// It takes two names of one file for one module, and for one header under #pragma once.
		file.Links = append(file.Links, Link{To: slices.IndexFunc(j.scan.Files, func(f File) bool { return f.Path == file.Path })})
	}
}

// real returns the real name of a path, and notes that the answer rests on it.
func (j *job) real(path string) string {
	p := place{path, files.Real(from(j.dir, path))}
	j.places = append(j.places, p)
	return p.real
}

// query returns a query that knows the job by its source and output, as far as they can be told.
func (j *job) query() *Query {
	var source, output string
	if j.unit != nil {
		source, output = j.unit.Command.Source, j.unit.Command.output
	} else {
		for i, word := range j.args {
			if stage, language := endings(word); i > 0 && isOneOf(j.args[i-1], "-o -Fo") {
				output = word
			} else if !isOption(word) && source == "" && (stage+language != "" || strings.HasSuffix(word, ".slang")) {
				source = word
			}
		}
	}
	return &Query{Source: j.absolute(source), Output: j.absolute(output)}
}

// count tells the cache of a bypass. Trouble with the cache never fails a build.
func (j *job) count(ctx context.Context, cache Cache, why error) {
	if bypass, ok := errors.AsType[*Bypass](why); ok && cache != nil {
		q := j.query()
		q.Bypass = bypass
		_, _ = cache.Ask(ctx, q)
	}
}
