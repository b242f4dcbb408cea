package main

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt/reduce"
)

const reduceAbout = `Shrink a module for as long as a test finds it interesting.
The test gets the path of a module as its last argument, and exits with 0 if that is interesting.
OUT always holds the smallest module so far, so an interrupted run loses nothing.`

func reduceCommand() *cobra.Command {
	var t tester
	var output string
	var jobs int
	command := &cobra.Command{
		Use:   "reduce IN -o OUT -- TEST [ARGS]",
		Short: "Shrink a module while a test finds it interesting",
		Long:  reduceAbout,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.ArgsLenAtDash() != 1:
				return usagef(`name one input, then "--" and the test`)
			case jobs < 1:
				return usagef("-j needs a number above 0, not %d", jobs)
			}
			if err := t.setCommand(args[1:]); err != nil {
				return err
			}
			return runReduce(cmd, &t, args[0], output, jobs)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&output, "output", "o", "", "keep the smallest module in `OUT`")
	flags.IntVarP(&jobs, "jobs", "j", 1, "run `N` tests at a time; the result is the same")
	t.addFlags(flags)
	_ = command.MarkFlagRequired("output")
	return command
}

func runReduce(cmd *cobra.Command, t *tester, input, output string, jobs int) error {
	module, err := cli.ReadModule(input)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	began := time.Now()
	summary := func(r reduce.Result) string {
		return fmt.Sprintf("%d -> %d bytes, %s, %v",
			len(module), len(r.Module), english.Plural(r.Tests, "test", ""), time.Since(began).Round(100*time.Millisecond))
	}
	var saved []byte
	var saveErr error
	save := func(r reduce.Result) error {
		if !bytes.Equal(r.Module, saved) {
			saved, saveErr = r.Module, cli.WriteFile(output, r.Module)
		}
		return saveErr
	}
	result, err := reduce.Reduce(ctx, module, t.test, reduce.Options{Jobs: jobs, Progress: func(r reduce.Result) error {
		if t.status("%s", summary(r)); isStream(output) {
			return nil
		}
		return save(r)
	}})
	t.finish()
	if result.Module != nil {
		if err := save(result); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, summary(result))
	}
	if err != nil {
		return t.explain(input, "the input", err)
	}
	return nil
}

// isStream tells whether what is written to path cannot be replaced.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}
