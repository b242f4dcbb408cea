// Package opt optimizes SPIR-V modules in memory. It touches no files and keeps
// no state between calls, and everything in it is safe for concurrent use.
package opt

import (
	"context"

	"github.com/spvd/spvd/opt/internal/pipeline"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// MaxModuleSize is the size in bytes of the largest module that is accepted.
const MaxModuleSize = spirv.MaxModuleSize

// Config is a parsed list of optimizer flags. It never changes once made.
type Config struct{ plan *pipeline.Plan }

// ParseFlags reads spirv-opt's optimizer flags, one to a string and with any
// value after "=". File names, -o, -Oconfig, --help and --version are the caller's.
func ParseFlags(flags ...string) (*Config, error) {
	plan, err := pipeline.Parse(flags)
	if err != nil {
		return nil, err
	}
	return &Config{plan}, nil
}

// FlagHelp describes every flag that ParseFlags accepts.
func FlagHelp() string { return pipeline.Help() }

// String returns the canonical form of the flags. Two configurations with the
// same form give the same result for every module.
func (c *Config) String() string { return c.plan.String() }

// Reports tells whether the flags ask for a Result.Report, which only a real run can give.
func (c *Config) Reports() bool { return c.plan.Reports() }

// Essence returns the bytes that decide the result for module: two modules with
// the same essence get the same module and warnings. That is module itself, or
// less where the flags strip debug information before anything reads it.
func (c *Config) Essence(module []byte) []byte { return c.plan.Essence(module) }

// Result is the outcome of optimizing one module.
type Result struct {
	Module   []byte
	Warnings []string     // One line each.
	Passes   []PassEffect // In the order in which they first ran.
	Report   string       // The output of --print-all and --time-report.

	run *pipeline.Result
}

// Release lets a later call reuse the memory of Module, which must not be read again.
// It is optional, and spares a loop over many modules most of its fresh memory.
func (r *Result) Release() {
	if r.run != nil {
		r.run.Release()
	}
	r.Module = nil
}

// PassEffect is what all runs of one pass did to a module.
type PassEffect struct {
	Name    string
	Removed int // Instructions removed, less those added.
}

// Optimize runs the passes of config over module, which it leaves as it is.
// An error is ctx's, or one line that says what is wrong with the module.
// A module that the optimizer cannot work on comes back unchanged, with a warning.
func Optimize(ctx context.Context, module []byte, config *Config) (*Result, error) {
	run, err := config.plan.Run(ctx, module)
	if err != nil {
		return nil, err
	}
	result := &Result{Module: run.Module, Warnings: run.Warnings, Report: run.Report, Passes: make([]PassEffect, len(run.Tallies)), run: run}
	for i, effect := range run.Tallies {
		result.Passes[i] = PassEffect{effect.Pass, effect.Removed}
	}
	return result, nil
}

// Complete returns nil if module is a whole module, and otherwise says what it
// lacks. No prefix of a module that a compiler is still writing passes.
func Complete(module []byte) error {
	binary, err := spirv.Parse(nil, module)
	if err != nil {
		return err
	}
	return binary.Complete()
}
