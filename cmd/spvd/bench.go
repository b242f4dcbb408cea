package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/cmd/internal/bench"
	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/daemon/build"
)

func benchCommand() *cobra.Command {
	var asJSON bool
	var chart, reference string
	var own bench.Build
	cmd := &cobra.Command{
		Use:   "bench {--build COMMAND | DIR [-- FLAGS]}",
		Short: "Time your own build with and without spvd, or compare with spirv-opt",
		Long: `With --build, run your own clean build three times: without spvd, with an empty
cache and with a full one. Compilers that it finds on the PATH are switched for it.

With DIR, run spvd and the spirv-opt on the PATH over every *.spv below it, and
print time and size side by side. FLAGS go to both, and default to -O.

The runs have a temporary cache of their own, and use none of your settings.`,
		Example: `  spvd bench --build 'make -j8 shaders' --clean 'make clean'
  spvd bench shaders --svg bench.svg -- -Os`,
		RunE: func(cmd *cobra.Command, arguments []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM) // So that its daemon and files go too.
			defer stop()
			if own.Command != nil && len(arguments) == 0 {
				return benchBuild(ctx, &own, asJSON)
			} else if own.Command != nil || own.Clean != nil {
				return usagef("bench takes a folder, or --build with the whole command in one argument")
			}
			folders, flags, err := optimizerFlags(cmd, arguments)
			if err != nil {
				return err
			}
			if len(folders) != 1 {
				return usagef("bench takes one folder")
			}
			report, err := runBench(ctx, folders[0], flags, reference)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(report)
			} else {
				err = printBench(report)
			}
			if err == nil && chart != "" {
				err = cli.WriteFile(chart, report.Chart())
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&chart, "svg", "", "also draw a chart in `FILE`")
	cmd.Flags().StringVar(&reference, "spirv-opt", "", "compare with `PROGRAM`, not the spirv-opt on the PATH")
	commandFlag(cmd, &own.Command, "build", "time `COMMAND`, which builds your shaders")
	commandFlag(cmd, &own.Clean, "clean", "run `COMMAND` before each build, without timing it")
	cmd.MarkFlagsMutuallyExclusive("build", "svg")
	cmd.MarkFlagsMutuallyExclusive("build", "spirv-opt")
	return cmd
}

func benchBuild(ctx context.Context, b *bench.Build, asJSON bool) (err error) {
	if b.Spvd, err = client.Executable(); err != nil {
		return err
	}
	progress := newBar(bench.BuildRuns)
	b.Spvd, b.Step = files.Real(b.Spvd), progress.advance
	runs, err := bench.RunBuild(ctx, b)
	progress.clear()
	if err != nil {
		return err
	} else if asJSON {
		return printJSON(map[string][]bench.BuildTiming{"runs": runs})
	}
	var t table
	t.row("build", "time", "speed", "hits", "misses", "bypassed")
	t.row("bare", runs[0].Timing().Time(), runs[0].Timing().Speed())
	for _, run := range runs[1:] {
		t.row(run.Cache, run.Timing().Time(), run.Timing().Speed(), humanize.Comma(run.Hits), humanize.Comma(run.Misses), humanize.Comma(run.Bypassed))
	}
	return t.print()
}

func runBench(ctx context.Context, folder string, flags []string, reference string) (_ *bench.Report, err error) {
	if flags == nil {
		flags = []string{"-O"}
	}
	plan := &bench.Plan{Flags: flags}
	if _, err := os.Stat(folder); err != nil {
		return nil, cli.FileError(folder, err)
	} else if plan.Modules, err = build.Modules(folder); err != nil {
		return nil, err
	} else if len(plan.Modules) == 0 {
		return nil, fmt.Errorf("%s: holds no *.spv file", folder)
	}
	for i, module := range plan.Modules {
		plan.Modules[i] = nearby(module)
	}
	if plan.Spvd, plan.SpvdOpt, err = ownPrograms(); err != nil {
		return nil, err
	}
	warn := func(err error) { cli.Printf(os.Stderr, "spvd: warning: %v; looking for another", err) }
	if plan.Reference, err = bench.FindReference(ctx, reference, warn); err != nil {
		return nil, err
	}

	progress := newBar(plan.Steps())
	plan.Step = progress.advance
	report, err := bench.Run(ctx, plan)
	progress.clear()
	if err != nil {
		return nil, err
	}
	for _, skip := range report.Skipped {
		notify("left out " + skip.Path + ": " + skip.Reason)
	}
	if report.Modules == 0 {
		return nil, fmt.Errorf("%s: no module that both tools accept", folder)
	}
	return report, nil
}

// ownPrograms returns this executable, and the spvd-opt beside it or else on the PATH.
func ownPrograms() (spvd, spvdOpt string, err error) {
	if spvd, err = os.Executable(); err != nil {
		return "", "", err
	}
	for _, name := range []string{filepath.Join(filepath.Dir(spvd), "spvd-opt"), "spvd-opt"} {
		if spvdOpt, err = exec.LookPath(name); err == nil {
			return spvd, spvdOpt, nil
		}
	}
	return "", "", errors.New("there is no spvd-opt beside this program or on the PATH")
}

func printBench(report *bench.Report) error {
	cli.Printf(os.Stdout, "%s; %s of input", report.Title(), humanize.Bytes(uint64(report.Bytes)))
	cli.Printf(os.Stdout, "spirv-opt is %s (%s)", report.Reference.Path, report.Reference.Version)
	var t table
	t.row()
	t.row("command", "cache", "time", "speed", "output", "size")
	for _, run := range report.Runs {
		size := fmt.Sprintf("%.1f%%", 100*float64(run.Bytes)/float64(report.Runs[0].Bytes))
		t.row(run.Command, run.Cache, run.Time(), run.Speed(), humanize.Bytes(uint64(run.Bytes)), size)
	}
	return t.print()
}
