// Command spvd-worker keeps a shader compiler loaded for the spvd daemon, which
// starts and ends it. It is a program of its own because it links the C library,
// and because a compiler may crash.
package main

import (
	"fmt"
	"os"

	"github.com/spvd/spvd/daemon/worker"
)

func main() {
	if err := worker.Main(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "spvd-worker:", err)
		os.Exit(1)
	}
}
