// A process this short has no use for the runtime's care of GOMAXPROCS or its labels on memory.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command spvd-opt is a drop-in for spirv-opt that asks the spvd daemon for each
// result. Whatever the daemon cannot do, it hands to "spvd opt".
package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/cmd/internal/cli"
)

var (
	errReported = errors.New("spvd opt failed") // And has said why.
	errDisabled = errors.New("the cache is disabled")
)

func main() {
	err := run(os.Args[1:])
	if err != nil {
		if !errors.Is(err, errReported) {
			cli.Printf(os.Stderr, "spvd-opt: %v", err)
		}
		os.Exit(1)
	}
}

func run(arguments []string) error {
	args, err := cli.Parse(arguments)
	if err != nil {
		return err
	}
	if args.Help || args.Version {
		return runWithoutDaemon(arguments, os.Stdin)
	}
	input, output, err := args.Files()
	if err != nil {
		return err
	}
	module, err := cli.ReadModule(input)
	if err != nil {
		return err
	}
	runInstead := func() error {
		source := input
		if info, err := os.Stat(input); err != nil || !info.Mode().IsRegular() {
			source = "-" // A pipe cannot be read twice.
		}
		return runWithoutDaemon(slices.Concat(args.Flags, []string{source, "-o", output}), bytes.NewReader(module))
	}
	if slices.Contains(args.Flags, "--print-all") || slices.Contains(args.Flags, "--time-report") {
		return runInstead() // Only a real run has something to report.
	}

	result, err := askDaemon(input, module, args.Flags)
	const badFlags = 400
	if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Status == badFlags {
		return args.Locate(err)
	} else if refused && !errors.Is(err, client.ErrUnavailable) {
		return cli.FileError(cli.InputName(input), err)
	} else if errors.Is(err, errDisabled) {
		return runInstead()
	} else if err != nil {
		mentionCache(err.Error() + "; optimizing without the cache")
		return runInstead()
	}
	for _, warning := range result.Warnings {
		cli.Printf(os.Stderr, "spvd-opt: warning: %s: %s", cli.InputName(input), warning)
	}
	return cli.WriteFile(output, result.Module)
}

func askDaemon(input string, module []byte, flags []string) (*client.Result, error) {
	daemon, err := client.New()
	if err != nil {
		return nil, err
	} else if daemon.Settings.Disable.On() {
		return nil, errDisabled
	}
	daemon.Notify = mentionCache
	job := client.Job{Flags: flags, Module: module}
	if input != "-" {
		job.Path, _ = files.Abs(input) // Only "spvd explain" needs it.
	}
	return daemon.Optimize(context.Background(), job)
}

func runWithoutDaemon(arguments []string, stdin io.Reader) error {
	program := client.FindProgram()
	if program == "" {
		return errors.New("there is no spvd beside this program or on the PATH")
	}
	command := exec.Command(program, append([]string{"opt"}, arguments...)...)
	command.Stdin, command.Stdout, command.Stderr = stdin, os.Stdout, os.Stderr
	err := command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return errReported
	} else if err != nil {
		return cli.FileError(program, err)
	}
	return nil
}

func mentionCache(message string) { cli.WarnOnTerminal("spvd-opt: warning: %s", message) }
