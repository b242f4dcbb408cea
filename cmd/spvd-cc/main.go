// A process this short has no use for the runtime's care of GOMAXPROCS or its labels on memory.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command spvd-cc runs a shader compiler through the spvd daemon's cache, as
// ccache does for C. It prints nothing that the compiler would not.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/daemon/launcher"
)

const usage = `Usage: spvd-cc COMPILER [ARGUMENTS]

Runs glslc, glslang or slangc through spvd's cache, and any other program as it is.
A link to spvd-cc that is named after a compiler runs the next one on the PATH.
"spvd stats" counts hits and misses, and "spvd explain SOURCE" gives the reason for one.
`

func main() {
	words := os.Args[1:]
	if name := filepath.Base(os.Args[0]); !strings.HasPrefix(strings.ToLower(name), "spvd-cc") {
		words = append([]string{name}, words...)
	} else if len(words) == 1 && (words[0] == "--help" || words[0] == "-h") {
		fmt.Print(usage)
		return
	} else if len(words) == 0 || strings.HasPrefix(words[0], "-") {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(1)
	}
	daemon, _ := client.New() // Without settings there is no cache, and the compiler just runs.
	status, err := launcher.Run(daemon, words)
	if err != nil {
		cli.Printf(os.Stderr, "spvd-cc: %v", err)
	}
	os.Exit(status)
}
