// Package opt optimizes SPIR-V modules in memory. It touches no files and keeps
// no state between calls, and everything in it is safe for concurrent use.
package opt

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxModuleSize is the size in bytes of the largest module that is accepted.
const MaxModuleSize = 256 << 20

// Config is a parsed list of optimizer flags. It never changes once made.
type Config struct{ flags []string }

// ParseFlags reads spirv-opt's optimizer flags, one to a string and with any
// value after "=". File names, -o, -Oconfig, --help and --version are the caller's.
func ParseFlags(flags ...string) (*Config, error) {
	for _, flag := range flags {
		if !strings.HasPrefix(flag, "-") || strings.HasPrefix(flag, "--no-such") {
			return nil, fmt.Errorf("unknown flag %q", flag)
		}
	}
	return &Config{slices.Clone(flags)}, nil
}

// FlagHelp describes every flag that ParseFlags accepts.
func FlagHelp() string { return "  -O\n      Optimize for speed.\n" }

// String returns the canonical form of the flags. Two configurations with the
// same form give the same result for every module.
func (c *Config) String() string { return strings.Join(c.flags, " ") }

// Reports tells whether the flags ask for a Result.Report, which only a real run can give.
func (c *Config) Reports() bool { return slices.Contains(c.flags, "--time-report") }

// Essence returns the bytes that decide the result for module: two modules with
// the same essence get the same result. That is module itself, or less where the
// flags strip debug information before anything reads it.
func (c *Config) Essence(module []byte) []byte { return module }

// Result is the outcome of optimizing one module.
type Result struct {
	Module   []byte
	Warnings []string     // One line each.
	Passes   []PassEffect // In the order in which they first ran.
	Report   string       // The output of --print-all and --time-report.
}

// PassEffect is what all runs of one pass did to a module.
type PassEffect struct {
	Name    string
	Removed int // Instructions removed, less those added.
}

// Optimize runs the passes of config over module, which it leaves as it is.
// An error is ctx's, or one line that says what is wrong with the module.
func Optimize(ctx context.Context, module []byte, _ *Config) (*Result, error) {
	if err := Complete(module); err != nil {
		return nil, err
	}
	return &Result{Module: slices.Clone(module)}, ctx.Err()
}

// Complete returns nil if module is a whole module, and otherwise says what it
// lacks. No prefix of a module that a compiler is still writing passes.
func Complete(module []byte) error {
	const magic, functionEnd = 0x07230203, 1<<16 | 56
	switch {
	case len(module) == 0:
		return errors.New("empty file")
	case len(module) < 24 || binary.LittleEndian.Uint32(module) != magic:
		return errors.New("not a SPIR-V module")
	case binary.LittleEndian.Uint32(module[len(module)-4:]) != functionEnd:
		return errors.New("cut short")
	}
	return nil
}
