// Command spvd optimizes SPIR-V shaders, and runs and controls the daemon that caches the results.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spvd/spvd/cmd/internal/cli"
)

// errReported ends a command with exit code 1 after it has printed its own messages.
var errReported = errors.New("failed")

// usageError is a fault in the command line, and gives exit code 2.
type usageError struct{ error }

func usagef(format string, values ...any) error { return usageError{fmt.Errorf(format, values...)} }

func main() { os.Exit(run()) }

func run() int {
	root := rootCommand()
	started := markStart(root)
	command, err := root.ExecuteC()
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	case misused:
		cli.Printf(os.Stderr, "spvd: %v", err)
		return 2
	case !*started: // Cobra itself refused the command line.
		cli.Printf(os.Stderr, "spvd: %s (see \"%s --help\")", oneLine(err), command.CommandPath())
		return 2
	}
	cli.Printf(os.Stderr, "spvd: %v", err)
	return 1
}
