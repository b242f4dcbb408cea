// Package bench times real processes: spvd beside spirv-opt on the same modules, and a build with and without spvd.
package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spvd/spvd/cmd/internal/cli"
)

// moduleTimeout ends a tool that hangs on one module.
const moduleTimeout = 2 * time.Minute

// A Plan says what to measure.
type Plan struct {
	Modules   []string // Paths.
	Flags     []string
	Reference Reference
	Spvd      string // The paths of both programs.
	SpvdOpt   string
	Step      func() // Called after each of Steps.
}

// Steps returns how often Run calls Step at most.
func (p *Plan) Steps() int { return 3*len(p.Modules) + 3 }

// A Report compares the tools on the modules that both accept.
type Report struct {
	Reference Reference `json:"reference"`
	Flags     []string  `json:"flags"`
	Cores     int       `json:"cores"`
	Modules   int       `json:"modules"`
	Bytes     int64     `json:"bytes"` // Of the inputs.
	Runs      []Timing  `json:"runs"`  // The first is the reference's.
	Skipped   []Skip    `json:"skipped"`
}

// A Timing is one way of optimizing all the modules.
type Timing struct {
	Command string  `json:"command"`
	Cache   string  `json:"cache"` // "none", "cold" or "warm".
	Seconds float64 `json:"seconds"`
	Speedup float64 `json:"speedup"`
	Bytes   int64   `json:"bytes"` // Of the outputs.
}

// A Skip is a module that counts for neither tool.
type Skip struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// A session has copies of the modules in its scratch folder.
type session struct {
	*Plan
	scratch
	report Report
}

// Run measures plan. It neither reads nor changes the user's cache and settings.
// With no module that both tools accept, the report has no runs.
func Run(ctx context.Context, plan *Plan) (_ *Report, err error) {
	dir, err := newScratch()
	if err != nil {
		return nil, err
	}
	s := &session{plan, dir, Report{Reference: plan.Reference, Flags: plan.Flags, Cores: runtime.GOMAXPROCS(0), Skipped: []Skip{}}}
	defer func() { err = errors.Join(err, s.remove()) }()
	if err := s.timeEachModule(ctx); err != nil {
		return nil, err
	}
	if s.report.Modules > 0 {
		if err := s.timeFolder(ctx); err != nil {
			return nil, err
		}
	}
	for i, run := range s.report.Runs {
		s.report.Runs[i].Speedup = s.report.Runs[0].Seconds / run.Seconds
	}
	return &s.report, nil
}

// timeEachModule starts one process for each module, one at a time, as a build
// would. It leaves the modules that both tools accept in the folder "in".
func (s *session) timeEachModule(ctx context.Context) error {
	if err := os.Mkdir(s.path("in"), 0o700); err != nil {
		return err
	}
	reference := Timing{Command: "spirv-opt", Cache: "none"}
	cold, warm := Timing{Command: "spvd-opt", Cache: "cold"}, Timing{Command: "spvd-opt", Cache: "warm"}
	var accepted []string
	// The tools take turns, so that a change in the machine's load falls on both.
	for i, source := range s.Modules {
		input := s.path("in", strconv.Itoa(i)+".spv")
		module, err := cli.ReadModule(source)
		if err == nil {
			if err := os.WriteFile(input, module, 0o600); err != nil {
				return err
			}
		}
		theirs, ours := reference, cold
		if err == nil {
			err = errors.Join(s.timeModule(ctx, s.Reference.Path, input, &theirs), s.timeModule(ctx, s.SpvdOpt, input, &ours))
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			reason := strings.NewReplacer(input+": ", "", input, source, "\n", "; ").Replace(err.Error())
			s.report.Skipped = append(s.report.Skipped, Skip{source, reason})
			os.Remove(input)
			continue
		}
		reference, cold, accepted = theirs, ours, append(accepted, input)
		s.report.Modules++
		s.report.Bytes += int64(len(module))
	}
	if len(accepted) == 0 {
		return nil
	}
	err := s.expectHits(ctx, func() error {
		for _, input := range accepted {
			if err := s.timeModule(ctx, s.SpvdOpt, input, &warm); err != nil {
				return err
			}
		}
		return nil
	})
	s.report.Runs = append(s.report.Runs, reference, cold, warm)
	return err
}

// timeModule adds one run of a program with spirv-opt's command line to total.
func (s *session) timeModule(ctx context.Context, program, input string, total *Timing) error {
	ctx, cancel := context.WithTimeoutCause(ctx, moduleTimeout, fmt.Errorf("not done within %v", moduleTimeout))
	defer cancel()
	output := s.path("out.spv")
	defer os.Remove(output)
	if err := s.time(ctx, total, program, slices.Concat(s.Flags, []string{input, "-o", output})); err != nil {
		return err
	}
	info, err := os.Stat(output)
	if err != nil {
		return fmt.Errorf("%s: wrote no output", total.Command)
	}
	total.Bytes += info.Size()
	return nil
}

// timeFolder optimizes all modules with one command.
func (s *session) timeFolder(ctx context.Context) error {
	in, out := s.path("in"), s.path("out")
	timeOne := func(command, cache string, arguments []string) error {
		run := Timing{Command: command, Cache: cache}
		if err := s.time(ctx, &run, s.Spvd, arguments); err != nil {
			return err
		}
		outputs, err := os.ReadDir(out)
		for _, output := range outputs {
			if info, err := output.Info(); err == nil {
				run.Bytes += info.Size()
			}
		}
		s.report.Runs = append(s.report.Runs, run)
		return errors.Join(err, os.RemoveAll(out))
	}
	if err := s.dropCache(); err != nil {
		return err
	}
	if err := timeOne("spvd opt -j 1", "none", slices.Concat([]string{"opt", "-j", "1"}, s.Flags, []string{in, "-o", out})); err != nil {
		return err
	}
	build := append([]string{"build", in, "--out", out, "--"}, s.Flags...)
	if err := timeOne("spvd build", "cold", build); err != nil {
		return err
	}
	return s.expectHits(ctx, func() error { return timeOne("spvd build", "warm", build) })
}

// time runs a program, and adds the time that it took to total.
func (s *session) time(ctx context.Context, total *Timing, program string, arguments []string) error {
	defer s.Step()
	cmd := s.command(ctx, program, arguments)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	began := time.Now()
	err := cmd.Run()
	total.Seconds += time.Since(began).Seconds()
	if err == nil {
		return nil
	}
	if said, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n"); ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if said != "" {
		err = errors.New(strings.TrimPrefix(said, total.Command+": "))
	}
	return fmt.Errorf("%s: %w", total.Command, err)
}

// expectHits makes sure that a warm run is one: without a daemon, the clients would optimize by themselves.
func (s *session) expectHits(ctx context.Context, run func() error) error {
	before, err := s.counters(ctx)
	if err != nil {
		return err
	}
	if err := run(); err != nil {
		return err
	}
	after, err := s.counters(ctx)
	if err != nil {
		return err
	}
	if hits := after.Hits - before.Hits; hits != int64(s.report.Modules) {
		return fmt.Errorf("only %d of %d modules were hits in a warm run", hits, s.report.Modules)
	}
	return nil
}
