package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/bench"
	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/daemon/build"
)

func benchCommand() *cobra.Command {
	var asJSON bool
	var chart, reference string
	cmd := &cobra.Command{
		Use:   "bench DIR [-- FLAGS]",
		Short: "Compare time and size with spirv-opt on your own shaders",
		Long: `Run spvd and the spirv-opt on the PATH over every *.spv below DIR, and print time
and size side by side. FLAGS go to both, and default to -O. The runs have a
temporary cache of their own, and use none of your settings.`,
		Example: "  spvd bench shaders --svg bench.svg -- -Os",
		RunE: func(cmd *cobra.Command, arguments []string) error {
			folders, flags, err := optimizerFlags(cmd, arguments)
			if err != nil {
				return err
			}
			if len(folders) != 1 {
				return usagef("bench takes one folder")
			}
			report, err := runBench(cmd, folders[0], flags, reference)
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
	return cmd
}

func runBench(cmd *cobra.Command, folder string, flags []string, reference string) (_ *bench.Report, err error) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM) // So that its daemon and files go too.
	defer stop()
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

	progress := newProgress(plan.Steps())
	plan.Step = progress.advance
	report, err := bench.Run(ctx, plan)
	if progress.bar != nil {
		_ = progress.bar.Finish()
	}
	if err != nil {
		return nil, err
	}
	for _, skip := range report.Skipped {
		progress.warn("left out " + skip.Path + ": " + skip.Reason)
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
