package compile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
)

// The exit statuses of shells, for a program that does not run.
const (
	statusCannotRun = 126
	statusNotFound  = 127
)

// Launch is spvd-cc: it does what the compiler's command line in words would do,
// through the daemon if that is not nil. It returns the exit status, and an
// error only if the compiler could not be started.
func Launch(daemon *client.Client, words []string) (int, error) {
	dir, err := os.Getwd()
	if err != nil {
		return statusCannotRun, err
	}
	c, err := newCall(words, dir, os.Environ())
	if errors.Is(err, fs.ErrNotExist) {
		return statusNotFound, err
	} else if err != nil {
		return statusCannotRun, err
	}
	if daemon != nil && !daemon.Settings.Disable.On() {
		ctx, cache := context.Background(), Remote(daemon)
		j, err := c.prepare(ctx, cache.Folder())
		if err == nil {
			if err = j.serve(ctx, cache); err == nil {
				return 0, nil
			}
		}
		j.count(ctx, cache, err)
		if failed, ok := errors.AsType[*failure](err); ok && j.replay(failed) {
			return failed.status, nil
		}
	}
	return c.runUntouched()
}

// serve writes and prints what the compiler would. After an error it has printed nothing.
func (j *job) serve(ctx context.Context, cache Cache) error {
	q := j.query()
	q.Unit, q.Optimize, q.Run = j.unit, true, j.runAndTidy
	answer, err := obtain(ctx, cache, q)
	switch {
	case err != nil:
		return err
	case answer.Verdict == Declined:
		return &Bypass{optimizerDeclined, answer.Detail}
	case answer.Verdict != Compiled:
		return &Bypass{Reason: compileFailed}
	}

	c, p := j.unit.Command, answer.Product
	stdout, stderr := c.streams(p)
	if c.depfile != "" {
		if rule, ok := j.unit.rule(c.target, p); !ok {
			return &Bypass{unknownInclude, "the stored result has other includes"}
		} else if err := write(c.depfile, rule); err != nil {
			return err
		}
	}
	if output := c.render(p.Module, p.Manners); c.Tool == Glslc && c.output == "-" {
		if _, err := os.Stdout.Write(output); err != nil {
			return &Bypass{unwritable, err.Error()}
		}
	} else if err := write(c.output, output); err != nil {
		return err
	}
	if say(stdout, stderr); answer.Detail != "" {
		fmt.Fprintf(os.Stderr, "spvd-cc: %q: %s\n", c.Source, answer.Detail)
	}
	return nil
}

// replay repeats what a failed run did, if it can.
func (j *job) replay(f *failure) bool {
	if c := j.unit.Command; c.depfile != "" && !c.verbatim && f.depfile != nil && (c.Tool != Glslc || write(c.depfile, f.depfile) != nil) {
		return false
	}
	say(f.stdout, f.stderr)
	return true
}

// write leaves it to the real program to say, in its own words, why a file cannot be written.
func write(path string, content []byte) error {
	if err := (files.Writer{Streams: true}).Write(path, content); err != nil {
		return &Bypass{unwritable, err.Error()}
	}
	return nil
}

// say prints a compiler's messages, and like the compiler does not mind if nobody listens.
// Where both streams are one pipe, a C program's standard output comes last, when it exits.
func say(stdout, stderr []byte) {
	if len(stderr) > 0 {
		_, _ = os.Stderr.Write(stderr)
	}
	if len(stdout) > 0 {
		_, _ = os.Stdout.Write(stdout)
	}
}

// runAndTidy is run, but a signal that ends this process first ends the compiler and removes its files.
func (j *job) runAndTidy(ctx context.Context) (*Product, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	signals, caught := make(chan os.Signal, 1), make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		caught <- <-signals
		cancel()
	}()
	p, err := j.run(ctx)
	signal.Stop(signals)
	close(signals)
	if s, ok := (<-caught).(syscall.Signal); ok {
		os.Exit(endBy(s))
	}
	return p, err
}

// runUntouched runs the call as a shell would.
func (c *call) runUntouched() (int, error) {
	command := c.command(context.Background(), c.args)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = "", os.Stdin, os.Stdout, os.Stderr
	if err := command.Run(); command.ProcessState == nil {
		return statusCannotRun, fmt.Errorf("%s: %w", c.path, files.Cause(err))
	} else if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return endBy(status.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}
