package compile

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spvd/spvd/client/files"
)

const maxOutput = 1 << 30

// failure is a run of the real program that refused its source, and wrote no output.
type failure struct {
	status         int
	stdout, stderr []byte
	depfile        []byte // glslc writes one even then.
}

func (*failure) Error() string { return compileFailed }

func (*failure) Unwrap() error { return &Bypass{Reason: compileFailed} }

// run has the real program compile the job's unit, without optimizing. Its error
// is a *failure, or a *Bypass if the result cannot be vouched for. With a *Bypass
// there may be a product all the same, which must not be stored.
func (j *job) run(ctx context.Context) (*Product, error) {
	c := j.unit.Command
	args, output, depfile := c.bare, c.output, c.depfile
	if !c.verbatim {
		scratch, err := os.MkdirTemp("", "spvd-cc-")
		if err != nil {
			return nil, &Bypass{unwritable, err.Error()}
		}
		defer os.RemoveAll(scratch)
		output, depfile = filepath.Join(scratch, "out"+filepath.Ext(c.output)), filepath.Join(scratch, "depfile")
		args = c.scratchArguments(output, depfile)
	} else if old := stamped(from(j.dir, output)); old.Stamp != (files.Stamp{}) && !old.Regular {
		return nil, &Bypass{unknownOutput, output + " cannot be read back"}
	}

	var stdout, stderr bytes.Buffer
	command := j.command(ctx, args)
	command.Stdout, command.Stderr = &stdout, &stderr
	links := j.scan.linkTimes()
	err := command.Run()
	p := &Product{Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}
	written, readErr := files.Read(from(j.dir, output), maxOutput)
	var rule []byte
	if depfile != "" {
		rule, _ = files.Read(from(j.dir, depfile), maxOutput) // If there is none, it will not match.
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && ctx.Err() == nil && (c.verbatim || readErr != nil) {
		return nil, &failure{exit.ExitCode(), p.Stdout, p.Stderr, rule}
	} else if err != nil {
		return nil, &Bypass{compileFailed, err.Error()}
	}

	p.Took = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	var ok bool
	if p.Module, ok = c.moduleIn(written, &p.Manners); !ok || c.verbatim && bytes.Contains(append(p.Stdout, p.Stderr...), []byte("Failed to open file")) {
		return nil, &Bypass{unknownOutput, "it is not a module in a known form"}
	}
	p.CRLF = bytes.HasSuffix(rule, []byte("\r\n"))
	switch name := c.Source + p.newline(); {
	case c.Tool == Glslang && string(p.Stdout) == name && len(p.Stderr) == 0:
		p.Stdout, p.Echo = nil, EchoOnStdout
	case c.Tool == Glslang && string(p.Stderr) == name && len(p.Stdout) == 0:
		p.Stderr, p.Echo = nil, EchoOnStderr
	}
	return p, j.vouch(p, output, rule, depfile != "", links)
}

// vouch checks that the real program read the unit and nothing else, and gives p its routes.
func (j *job) vouch(p *Product, output string, rule []byte, hasRule bool, links string) error {
	if path := j.scan.changed(); path != "" {
		return &Bypass{editedMeanwhile, path}
	} else if links != j.scan.linkTimes() {
		return &Bypass{editedMeanwhile, "a link"}
	} else if !j.unit.Compiler.Unchanged() {
		return &Bypass{editedMeanwhile, j.path}
	}
	if hasRule {
		target := output
		if j.tool == Glslc {
			target = j.unit.Command.target
		}
		head := j.unit.Command.model().escape(target) + ":"
		list := bytes.TrimPrefix(rule, []byte(head))
		if j.tool != Slangc {
			list = bytes.TrimPrefix(list, []byte(" "+j.unit.Command.model().escape(j.unit.Command.Source)))
		}
		p.Routes = j.unit.routesIn(string(list))
		if ours, _ := j.unit.rule(target, p); !slices.Equal(sortedWords(ours), sortedWords(rule)) {
			return &Bypass{unknownInclude, "the compiler's depfile differs from the scan"}
		}
	}
	return nil
}

func sortedWords(text []byte) []string { return slices.Sorted(strings.FieldsSeq(string(text))) }

// obtain returns the cache's answer to q, after a run of the real program if the cache asks for one.
func obtain(ctx context.Context, cache Cache, q *Query) (*Answer, error) {
	answer, err := cache.Ask(ctx, q)
	if err != nil || answer.Verdict != Unknown {
		return answer, err
	}
	if q.Made, err = q.Run(ctx); err != nil {
		return nil, err
	}
	return cache.Ask(ctx, q)
}
