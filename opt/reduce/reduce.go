// Package reduce helps to explain a shader that makes something fail. Reduce finds a small
// module that still does, and Bisect the optimizer's rewrite with which the failure begins.
// Both learn what fails from a function of the caller's, and touch no files or processes.
package reduce

import (
	"context"
	"errors"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
)

// Test tells whether a module is interesting: whether it shows the failure. It must leave
// the bytes as they are. It is never asked about the same bytes twice, and an error ends the search.
type Test func(ctx context.Context, module []byte) (interesting bool, err error)

// ErrNotInteresting says that the test rejects the module from which the search must start.
var ErrNotInteresting = errors.New("not interesting")

// Options are the settings of Reduce. The zero value runs one test at a time.
type Options struct {
	// Jobs is how many tests may run at once. It does not change the resulting module.
	Jobs int
	// Progress, if set, gets the best result so far: once the input has proved
	// interesting, and then after each batch of tests. An error ends the search.
	Progress func(Result) error
}

// Result is the smallest interesting module that has been found.
type Result struct {
	Module []byte
	Tests  int // How often the test has run.
}

// Reduce shrinks module for as long as test finds it interesting. A valid module stays valid,
// but what it computes changes freely, and it may come to use undefined values or never end.
//
// If an error or ctx ends the search after the input has proved interesting,
// the best result so far comes with the error.
func Reduce(ctx context.Context, module []byte, test Test, options Options) (Result, error) {
	s := &search{oracle: newOracle(test), m: new(ir.Module), best: slices.Clone(module)}
	if err := s.m.Decode(module); err != nil {
		return Result{}, err
	}
	if err := s.m.Verify(); err != nil {
		return Result{}, err
	}
	if interesting, err := s.ask(ctx, s.best); err != nil {
		return Result{}, err
	} else if !interesting {
		return Result{}, ErrNotInteresting
	}
	for {
		if options.Progress != nil {
			if err := options.Progress(s.result()); err != nil {
				return s.result(), err
			}
		}
		if more, err := s.step(ctx, max(options.Jobs, 1)); !more || err != nil {
			return s.result(), err
		}
	}
}
