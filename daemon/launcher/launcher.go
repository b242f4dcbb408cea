// Package launcher is the body of spvd-cc. It is exported only so that the program can link it.
package launcher

import (
	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/compile"
)

// Run does what the compiler's command line in words would do, through the daemon
// if that is not nil. It returns the exit status, and an error only if the
// compiler could not be started.
func Run(daemon *client.Client, words []string) (int, error) { return compile.Launch(daemon, words) }
