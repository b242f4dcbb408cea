package compile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
)

// ErrFailed says that the compiler refused the source. The result's Messages say why.
var ErrFailed = errors.New(compileFailed)

// Request asks for one source to be compiled into memory.
type Request struct {
	Command []string // The program and its options, without input and output.
	Dir     string   // The absolute working folder.
	Env     []string // Nil stands for this process's.
	Source  string   // Absolute, or from Dir.
	Defines []string // Each is NAME=VALUE.
}

// Result is what came of a Request.
type Result struct {
	Module   []byte         // As the compiler writes it, but without the work of Flags.
	Flags    []string       // The optimizer flags that the command's -O or -Os stands for.
	Cache    client.Outcome // Empty if the cache was bypassed.
	Messages string         // Warnings or errors, with paths that start at the request's Dir.
	Inputs   []Input        // The source first.
}

// Compile answers a request through cache, which may be nil, or else by the real
// program. There is always a result: after an error too, it has the inputs.
func Compile(ctx context.Context, cache Cache, r Request) (*Result, error) {
	result := &Result{}
	c, err := newCall(r.words(), r.Dir, r.Env)
	if err != nil {
		result.Inputs = r.scan()
		return result, err
	}
	notes := ""
	if cache != nil {
		notes = cache.Folder()
	}
	j, why := c.prepare(ctx, notes)
	if j.scan != nil {
		result.Inputs = j.scan.inputs()
	} else {
		result.Inputs = r.scan()
	}
	q := &Query{}
	q.Source, _ = files.Abs(from(r.Dir, r.Source))
	if why == nil && j.unit.Command.verbatim {
		why = &Bypass{unknownOption, "-gV puts the name of the output into the module"}
	} else if why == nil {
		why = j.fill(ctx, cache, *q, result)
	}
	if ctx.Err() != nil {
		return result, ctx.Err()
	} else if bypass, ok := errors.AsType[*Bypass](why); ok && cache != nil {
		q.Bypass = bypass
		_, _ = cache.Ask(ctx, q) // It is only counted.
	}
	if errors.Is(why, ErrFailed) {
		return result, why
	} else if failed, ok := errors.AsType[*failure](why); ok {
		result.Messages = string(failed.stdout) + string(failed.stderr)
		return result, ErrFailed
	} else if result.Module != nil {
		return result, nil
	}
	return result, j.runAsGiven(ctx, result)
}

// placeholder is the output in a request's command line, until a run names another.
const placeholder = "module.spv"

func (r Request) words() []string {
	words := slices.Clone(r.Command)
	for _, define := range r.Defines {
		words = append(words, "-D"+define)
	}
	source := r.Source
	if isOption(source) {
		source = "./" + source
	}
	if command := withoutLauncher(words); len(command) > 0 && toolOf(command[0]) == Slangc {
		// Its options hold for the file before them.
		return slices.Concat(command[:1], []string{source}, command[1:], []string{"-o", placeholder})
	}
	return append(words, source, "-o", placeholder)
}

// scan finds the inputs of a command that is not understood.
func (r Request) scan() []Input {
	folders := IncludeFolders(r.Command)
	inputs := Scan(r.Dir, r.Source, folders)
	for _, word := range r.Command { // A preamble may include files too.
		links, _ := includesIn([]byte(strings.TrimPrefix(word, "-P")))
		for _, link := range links {
			for _, folder := range append([]string{".", filepath.Dir(r.Source)}, folders...) {
				inputs = append(inputs, Scan(r.Dir, filepath.Join(folder, link.Name), folders)...)
			}
		}
	}
	return inputs
}

// fill gives result the job's module. There may be one in spite of an error, which then says why it was not stored.
func (j *job) fill(ctx context.Context, cache Cache, q Query, result *Result) (err error) {
	q.Unit, q.Paraphrase, q.Run = j.unit, true, j.run
	var answer *Answer
	if cache != nil {
		answer, err = obtain(ctx, cache, &q)
	}
	if _, ran := errors.AsType[*Bypass](err); answer == nil && !ran && q.Made == nil && ctx.Err() == nil {
		q.Made, err = j.run(ctx) // There is no daemon to be had.
	}
	p := q.Made
	if err == nil && answer != nil {
		if p, result.Cache = answer.Product, answer.Cache; answer.Verdict == Failed {
			result.Messages = string(p.Stderr)
			return ErrFailed
		}
	}
	if p != nil {
		result.Module, result.Flags, result.Messages = p.Module, j.unit.Command.Flags, string(p.Stdout)+string(p.Stderr)
	}
	return err
}

// runAsGiven runs a request's own command, levels of optimization included.
func (j *job) runAsGiven(ctx context.Context, result *Result) error {
	scratch, err := os.MkdirTemp("", "spvd-cc-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	args, output := slices.Clone(j.args), filepath.Join(scratch, placeholder)
	args[len(args)-1] = output
	result.Messages, err = j.output(ctx, args)
	if slices.Contains(args, strings.TrimRight(result.Messages, "\r\n")) { // glslang names its source.
		result.Messages = ""
	}
	if err != nil {
		return err
	} else if result.Module, err = files.Read(output, maxOutput); err != nil {
		return fmt.Errorf("%s wrote no module", j.name)
	}
	return nil
}

// Run runs any command in dir, and returns all that it printed. If it exits with a failure, the error is ErrFailed.
func Run(ctx context.Context, command []string, dir string, env []string) (messages string, err error) {
	c, err := newCall(command, dir, env)
	if err != nil {
		return "", err
	}
	return c.output(ctx, c.args)
}

func (c *call) output(ctx context.Context, args []string) (string, error) {
	messages, err := c.command(ctx, args).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ctx.Err() != nil {
		err = ctx.Err()
	} else if ok && exit.Exited() {
		err = ErrFailed
	} else if err != nil {
		err = fmt.Errorf("%s: %w", c.name, files.Cause(err))
	}
	return string(messages), err
}
