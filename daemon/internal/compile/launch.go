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
	"github.com/spvd/spvd/daemon/internal/compile/shelf"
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
		ctx := context.Background()
		j, err := c.serve(ctx, daemon)
		if err == nil {
			return 0, nil
		}
		j.count(ctx, Remote(daemon), err)
		if failed, ok := errors.AsType[*failure](err); ok && j.replay(failed) {
			return failed.status, nil
		}
	}
	return c.runUntouched()
}

// serve writes and prints what the compiler would, from the shelf or else by asking the daemon.
// After an error it has printed nothing, and the job has whatever was learnt until there.
func (c *call) serve(ctx context.Context, daemon *client.Client) (*job, error) {
	var label shelf.Label
	shelved := shelf.Supported && !daemon.Settings.Verify.On()
	if shelved {
		label = c.label(daemon.Program)
		if effects := c.findPrecedent(daemon.Settings.Dir.Value, label); effects != nil {
			return &job{call: c}, effects.apply()
		}
	}
	cache := Remote(daemon)
	j, err := c.prepare(ctx, cache.Folder())
	if err != nil {
		return j, err
	}
	q := j.query()
	if shelved {
		q.Grounds = j.grounds(label)
	}
	return j, j.ask(ctx, cache, q)
}

func (j *job) ask(ctx context.Context, cache Cache, q *Query) error {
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
	effects, err := j.unit.effectsOf(answer.Product)
	if err != nil {
		return err
	}
	if err = effects.apply(); err == nil && answer.Detail != "" {
		fmt.Fprintf(os.Stderr, "spvd-cc: %q: %s\n", j.unit.Command.Source, answer.Detail)
	}
	return err
}

// replay repeats what a failed run did, if it can.
func (j *job) replay(f *failure) bool {
	if c := j.unit.Command; c.depfile != "" && !c.verbatim && f.depfile != nil && (c.Tool != Glslc || write(c.depfile, f.depfile) != nil) {
		return false
	}
	say(f.stdout, f.stderr)
	return true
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
