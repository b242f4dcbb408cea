// A run on one small module would notice the system call for each label on a memory mapping, and
// the goroutine that follows changes in the number of cores. Every command counts those once, at its start.
//go:debug decoratemappings=0
//go:debug updatemaxprocs=0

// Command spvd optimizes SPIR-V shaders, and runs and controls the daemon that caches the results.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	_ "github.com/spvd/spvd/cmd/internal/roomystack"
)

// errReported ends a command with exit code 1 after it has printed its own messages.
var errReported = errors.New("failed")

// usageError is a fault in the command line, and gives exit code 2.
type usageError struct{ error }

func usagef(format string, values ...any) error { return usageError{fmt.Errorf(format, values...)} }

func main() { os.Exit(run()) }

// execute also tells whether a command was run. A build may run "spvd opt" for each
// shader, and that reads its own arguments, so it is spared the making of the other commands.
func execute() (command *cobra.Command, started bool, err error) {
	if len(os.Args) > 1 && os.Args[1] == "opt" {
		command = optCommand()
		command.SetContext(context.Background())
		return command, true, command.RunE(command, os.Args[2:])
	}
	root := rootCommand()
	accepted := markStart(root)
	command, err = root.ExecuteC()
	return command, *accepted, err
}

func run() int {
	command, started, err := execute()
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	case misused:
		cli.Printf(os.Stderr, "spvd: %v", err)
		return 2
	case !started: // Cobra itself refused the command line.
		cli.Printf(os.Stderr, "spvd: %s (see \"%s --help\")", oneLine(err), command.CommandPath())
		return 2
	}
	cli.Printf(os.Stderr, "spvd: %v", err)
	return 1
}
