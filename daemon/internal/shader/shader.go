// Package shader compiles one source of a build or a watch: through the cache if spvd
// knows the compiler, and otherwise by running the whole command that the user gave.
package shader

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/opt"
)

// In a whole command, these stand for the source and for the module.
const inMark, outMark = "{in}", "{out}"

// Placeholders tells which of {in} and {out} a command has.
func Placeholders(command []string) (in, out bool) {
	has := func(mark string) bool {
		return slices.ContainsFunc(command, func(word string) bool { return strings.Contains(word, mark) })
	}
	return has(inMark), has(outMark)
}

func isWhole(command []string) bool {
	in, _ := Placeholders(command)
	return in
}

// endings are those of shaders in any language, but not of what they include.
var endings = strings.Fields(".vert .frag .comp .geom .tesc .tese .mesh .task .rgen .rint .rahit .rchit .rmiss .rcall .hlsl .slang .wgsl")

// IsSource tells by its name whether a file is a source for command or, if that is nil, for some compiler.
func IsSource(command []string, name string) bool {
	if command == nil || isWhole(command) {
		return slices.Contains(endings, path.Ext(strings.TrimSuffix(name, ".glsl")))
	}
	return compile.IsSource(command, name)
}

// Job asks for the module of one source.
type Job struct {
	Command []string // A known compiler and its options, or a whole command.
	Dir     string   // Absolute; where it runs.
	Source  string   // Absolute, or from Dir.
	Defines []string
}

// Result is the outcome of a Job. A failure has all but the first three fields.
type Result struct {
	Module []byte
	Flags  []string // The optimizer's flags that the command's own -O stands for. They have not been applied.
	Cached bool

	Inputs      []compile.Input // All that was read or sought in vain, the source first.
	Diagnostics []client.Diagnostic
}

// ErrRefused is wrapped by the error for a mistake that the compiler found at some line.
// The same inputs will give it again.
var ErrRefused = errors.New("does not compile")

// Compile runs job in the environment env. The cache may be nil. The result never is.
func Compile(ctx context.Context, cache compile.Cache, env []string, job Job) (*Result, error) {
	if strings.HasPrefix(job.Source, "-") {
		job.Source = "." + string(filepath.Separator) + job.Source
	}
	var compiled *compile.Result
	var err error
	if isWhole(job.Command) {
		compiled, err = runWhole(ctx, env, job)
	} else {
		compiled, err = compile.Compile(ctx, cache, compile.Request{Command: job.Command, Dir: job.Dir, Env: env, Source: job.Source, Defines: job.Defines})
	}
	result := &Result{Inputs: compiled.Inputs, Diagnostics: job.diagnostics(compiled.Messages)}
	if err != nil {
		return result, job.explain(err, compiled.Messages, result)
	}
	result.Module, result.Flags = compiled.Module, compiled.Flags
	result.Cached = compiled.Cache == client.Hit || compiled.Cache == client.RemoteHit
	return result, nil
}

// CompileWithin is Compile with a time limit, unless that is zero.
func CompileWithin(ctx context.Context, limit time.Duration, cache compile.Cache, env []string, job Job) (*Result, error) {
	if limit == 0 {
		return Compile(ctx, cache, env, job)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := Compile(limited, cache, env, job)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("not compiled within %v (the setting job_timeout)", limit)
	}
	return result, err
}

// explain makes sure that a failure has an error among its diagnostics, and returns the first as one line.
func (job Job) explain(err error, messages string, result *Result) error {
	first := slices.IndexFunc(result.Diagnostics, func(d client.Diagnostic) bool { return d.Severity == client.SeverityError })
	if first < 0 {
		if said := strings.Join(strings.Fields(messages), " "); said != "" {
			err = fmt.Errorf("%w: %.1000s", err, said)
		}
		result.Diagnostics = append(result.Diagnostics, client.Diagnostic{File: job.locate(job.Source), Severity: client.SeverityError, Message: err.Error()})
		return err
	}
	mistake := result.Diagnostics[first]
	if mistake.Line == 0 || !errors.Is(err, compile.ErrFailed) {
		return errors.New(mistake.Message)
	}
	return fmt.Errorf("%w: %s:%d: %s", ErrRefused, filepath.Base(mistake.File), mistake.Line, mistake.Message)
}

// runWhole runs a compiler that spvd has no model of. Its inputs are a guess, so nothing is cached.
func runWhole(ctx context.Context, env []string, job Job) (*compile.Result, error) {
	result := &compile.Result{Inputs: compile.Scan(job.Dir, job.Source, compile.IncludeFolders(job.Command))}
	scratch, err := os.MkdirTemp("", "spvd-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)
	output := filepath.Join(scratch, "module.spv") // Some compilers choose their format by this ending.

	var command []string
	fill := strings.NewReplacer(inMark, job.Source, outMark, output)
	for _, word := range job.Command {
		command = append(command, fill.Replace(word))
	}
	for _, define := range job.Defines {
		command = append(command, "-D"+define)
	}
	if result.Messages, err = compile.Run(ctx, command, job.Dir, env); err != nil {
		return result, err
	}
	if result.Module, err = files.Read(output, opt.MaxModuleSize); err != nil {
		return result, fmt.Errorf("%s wrote no module to %s: %w", job.Command[0], outMark, files.Cause(err))
	}
	return result, nil
}
