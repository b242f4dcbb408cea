// Package worker is the body of spvd-worker, which keeps one compiler loaded for
// the daemon. It is exported only so that the program can link it.
//
// It reads units from standard input and writes answers to standard output. It
// opens none of the user's sources: the texts that were hashed come with the unit.
package worker

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spvd/spvd/daemon/internal/compile"
)

// A compiler is resident. Its error means that it cannot take commands with these options.
type compiler func(*compile.Unit) (*compile.Answer, error)

// unsure sends one unit to the real program.
var unsure = &compile.Answer{Verdict: compile.Unknown}

// Main serves the daemon until standard input ends.
func Main(args []string) error {
	var load func(*compile.Unit) (compiler, error)
	cleanUp := abandon
	switch {
	case len(args) == 1 && args[0] == compile.ByLibrary:
		load = loadLibrary
	case len(args) == 2 && args[0] == compile.ByPipes:
		b := &batch{folder: args[1]}
		load, cleanUp = b.start, b.stop
	default:
		return errors.New("the daemon runs this program; there is nothing to run by hand")
	}
	units := make(chan *compile.Unit)
	go serve(units, load)
	// Reading goes on during a compile, so that even a compiler that hangs ends with the daemon.
	for {
		var q compile.Query
		if compile.ReadFrame(os.Stdin, &q) != nil || q.Unit == nil {
			cleanUp()
			return nil
		}
		units <- q.Unit
	}
}

func serve(units <-chan *compile.Unit, load func(*compile.Unit) (compiler, error)) {
	runtime.LockOSThread() // glslang keeps its allocator in thread-local storage.
	var resident compiler
	for u := range units {
		var answer *compile.Answer
		var err error
		if resident == nil {
			resident, err = load(u)
		}
		if err == nil {
			answer, err = resident(u)
		}
		if err != nil {
			answer = &compile.Answer{Verdict: compile.Declined, Detail: err.Error()}
		}
		_ = compile.WriteFrame(os.Stdout, answer) // If the daemon has gone, standard input has ended too.
	}
}

func unsupported(option []string) error {
	return fmt.Errorf("it has no model of the option %q", option)
}

// conclude returns the answer for a compile that gave a module, or nil if it failed.
func conclude(module []byte, messages string, routes []compile.Route) *compile.Answer {
	answer := &compile.Answer{Verdict: compile.Compiled, Product: &compile.Product{Module: module, Stderr: []byte(messages), Routes: routes}}
	if module == nil {
		answer.Verdict = compile.Failed
	}
	if module == nil && messages == "" {
		return unsure
	}
	return answer
}
