package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt/reduce"
)

const defaultTestTimeout = time.Minute

// tester runs the user's test program for reduce and bisect.
type tester struct {
	command []string
	timeout time.Duration
	verbose bool

	mu         sync.Mutex
	rejection  error // Why the test last said no.
	timeouts   int
	showStatus bool
}

func (t *tester) addFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&t.timeout, "timeout", defaultTestTimeout, "end a test and its children after this `time`, or with 0 never")
	flags.BoolVarP(&t.verbose, "verbose", "v", false, "show the output of the test")
}

func (t *tester) setCommand(command []string) error {
	switch {
	case len(command) == 0:
		return usagef(`no test: name one after "--"`)
	case t.timeout < 0:
		return usagef("--timeout cannot be negative")
	}
	t.command, t.showStatus = command, !t.verbose && term.IsTerminal(int(os.Stderr.Fd()))
	return nil
}

// test is a reduce.Test. A program that crashes or runs out of time has said no.
func (t *tester) test(ctx context.Context, module []byte) (interesting bool, err error) {
	file, err := os.CreateTemp("", "spvd-*.spv")
	if err != nil {
		return false, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(module)
	if err := errors.Join(err, file.Close()); err != nil {
		return false, err
	}
	limited := ctx
	if t.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, t.timeout)
		defer cancel()
	}
	program := exec.CommandContext(limited, t.command[0], slices.Concat(t.command[1:], []string{file.Name()})...)
	if t.verbose {
		program.Stdout, program.Stderr = os.Stderr, os.Stderr
	}
	cancelWithChildren(program)
	err = program.Run()

	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err == nil:
		return true, nil
	case ctx.Err() != nil:
		return false, ctx.Err()
	case limited.Err() != nil:
		t.timeouts++
		t.rejection = fmt.Errorf("still running after --timeout=%v", t.timeout)
	case program.ProcessState == nil:
		return false, fmt.Errorf("cannot run the test: %w", err)
	default:
		t.rejection = err
	}
	return false, nil
}

// explain words the error that ended a search, which started from what subject names.
func (t *tester) explain(input, subject string, err error) error {
	if errors.Is(err, reduce.ErrNotInteresting) {
		err = fmt.Errorf("%s is not interesting: the test must exit with 0 (%w)", subject, t.rejection)
	} else if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	return fmt.Errorf("%s: %w", cli.InputName(input), err)
}

// status rewrites the line of progress on a terminal.
func (t *tester) status(format string, values ...any) {
	if t.showStatus {
		fmt.Fprintf(os.Stderr, "\r%-60s\r", fmt.Sprintf(format, values...))
	}
}

// finish clears the line of progress, and warns if the clock has decided any verdicts.
func (t *tester) finish() {
	if t.status(""); t.timeouts > 0 {
		cli.Printf(os.Stderr, "spvd: warning: %d of the tests ran out of time, and counted as not interesting", t.timeouts)
	}
}
