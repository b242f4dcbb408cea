package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spvd/spvd/client"
)

// A Build is a user's own build of shaders.
type Build struct {
	Command []string
	Clean   []string // If not nil, it runs before each build, and is not timed.
	Spvd    string   // The path of spvd, which has the other programs beside it.
	Step    func()   // Called after each of the BuildRuns.
}

// BuildRuns is how often a build is timed: bare, cold and warm.
const BuildRuns = 3

// A BuildTiming is one run of a build. The counts are of compiles, and of modules given to spirv-opt.
type BuildTiming struct {
	Cache    string  `json:"cache"` // "none", "cold" or "warm".
	Seconds  float64 `json:"seconds"`
	Speedup  float64 `json:"speedup"`
	Hits     int64   `json:"hits"`
	Misses   int64   `json:"misses"`
	Bypassed int64   `json:"bypassed"`
}

// Timing returns the run's time and speed, for printing.
func (t BuildTiming) Timing() Timing { return Timing{Seconds: t.Seconds, Speedup: t.Speedup} }

// standIns maps the tools that a build may call by name to the programs that take their place.
var standIns = map[string]string{
	"glslc": "spvd-cc", "glslang": "spvd-cc", "glslangValidator": "spvd-cc", "slangc": "spvd-cc", "spirv-opt": "spvd-opt",
}

var errUnreached = errors.New("the build ran no shader through spvd: it must start from clean each time " +
	"(see --clean), and call spvd-cc or find its compiler on the PATH")

// RunBuild times a build without spvd, with an empty cache, and with a full one.
func RunBuild(ctx context.Context, b *Build) (runs []BuildTiming, err error) {
	s, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.remove()) }()
	if err := s.installStandIns(b.Spvd); err != nil {
		return nil, err
	}
	var before client.Counters
	// The bare run is first, so that a build which remembers where it found its compiler finds the real one.
	for _, cache := range [BuildRuns]string{"none", "cold", "warm"} {
		run, setting := BuildTiming{Cache: cache}, "SPVD_DISABLE=true"
		if cache != "none" {
			setting = "PATH=" + s.path("bin") + string(filepath.ListSeparator) + os.Getenv("PATH")
		}
		if b.Clean != nil {
			if _, err := s.timeBuild(ctx, b.Clean, "SPVD_DISABLE=true"); err != nil {
				return nil, err
			}
		}
		if run.Seconds, err = s.timeBuild(ctx, b.Command, setting); err != nil {
			return nil, err
		}
		if cache != "none" {
			after, _ := s.counters(ctx) // If no daemon has started, nothing was counted.
			if run.count(before, after); run.Hits+run.Misses+run.Bypassed == 0 {
				return nil, errUnreached
			}
			before = after
		}
		runs = append(runs, run)
		runs[len(runs)-1].Speedup = runs[0].Seconds / run.Seconds
		b.Step()
	}
	return runs, nil
}

// count takes the compiler's counters if any have moved, since those of the optimizer then count the same shaders again.
func (t *BuildTiming) count(before, after client.Counters) {
	t.Hits, t.Misses = after.CompileHits-before.CompileHits, after.CompileMisses-before.CompileMisses
	if t.Bypassed = after.CompileBypassed - before.CompileBypassed; t.Hits+t.Misses+t.Bypassed == 0 {
		t.Hits, t.Misses = after.Hits-before.Hits, after.Misses-before.Misses
	}
}

// installStandIns fills the folder "bin" with copies, which unlike links can be made on every system.
func (s scratch) installStandIns(spvd string) error {
	copies := map[string]string{"spvd": "spvd", "spvd-worker": "spvd-worker"}
	for tool, program := range standIns {
		if _, err := exec.LookPath(tool); err == nil {
			copies[tool] = program
		}
	}
	if err := os.Mkdir(s.path("bin"), 0o700); err != nil {
		return err
	}
	for name, program := range copies {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(spvd), program+filepath.Ext(spvd)))
		if err != nil {
			return err
		} else if err := os.WriteFile(s.path("bin", name+filepath.Ext(spvd)), content, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// timeBuild runs a command with one more variable. What it prints is shown only if it fails.
func (s scratch) timeBuild(ctx context.Context, words []string, variable string) (seconds float64, err error) {
	cmd := s.command(ctx, words[0], words[1:])
	cmd.Env = append(cmd.Env, variable)
	began := time.Now()
	output, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	} else if err != nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return 0, fmt.Errorf("%s: %w: %s", words[0], err, strings.Join(lines[max(0, len(lines)-3):], "; "))
	}
	return time.Since(began).Seconds(), nil
}
