package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/cmd/internal/cli"
)

func watchCommand() *cobra.Command {
	var watch client.Watch
	cmd := &cobra.Command{
		Use:   "watch [SRC [--out DST] [--compile 'TOOL OPTIONS']] [--detach] [-- FLAGS]",
		Short: "Keep the cache and a mirror up to date with a tree",
		Long: `Optimize every *.spv below SRC, and again whenever it changes. Results go to the
cache, and to the same place below DST. With --compile, the sources are the shaders
that TOOL knows by their ending, and their includes are watched too. FLAGS are those
of "spvd opt", and default to -O. With no SRC, the nearest spvd.toml says what to watch.

It prints each change until it is interrupted. With --detach it returns after the
first scan, and the watch lasts, also across restarts, until "spvd unwatch".`,
		Example: `  spvd watch shaders --out built --compile 'glslc -I include'
  spvd watch modules --out optimized --detach -- -Os`,
		RunE: func(cmd *cobra.Command, arguments []string) (err error) {
			if len(arguments) == 0 && watch.Out == "" && watch.Compile == nil && !watch.Poll {
				if watch.Project, err = findProject(); err != nil {
					return err
				}
				return runWatch(cmd, watch)
			}
			sources, flags, err := optimizerFlags(cmd, arguments)
			if err != nil {
				return err
			}
			if len(sources) != 1 || sources[0] == "" {
				return usagef("watch takes one source folder, or nothing but --detach for a project")
			}
			watch.Root, watch.Flags = sources[0], flags
			return runWatch(cmd, watch)
		},
	}
	cmd.Flags().StringVarP(&watch.Out, "out", "o", "", "mirror the results in the folder `DST`")
	compileFlag(cmd, &watch.Compile)
	cmd.Flags().BoolVarP(&watch.Detach, "detach", "d", false, "return after the first scan, and leave the watch with the daemon")
	cmd.Flags().BoolVar(&watch.Poll, "poll", false, "look for changes, where the file system gives no events")
	return cmd
}

func runWatch(cmd *cobra.Command, watch client.Watch) error {
	daemon, err := connect(cmd)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	scan := newBar(0) // Of the first scan. There is another if the daemon dies.
	defer scan.clear()
	var changes changePrinter
	began := time.Now()
	for update, err := range daemon.Watch(ctx, watch) {
		switch {
		case ctx.Err() != nil && !watch.Detach:
			return nil
		case ctx.Err() != nil:
			return errors.New(`interrupted; the watch goes on until "spvd unwatch"`)
		case err != nil:
			return err
		case update.Progress != nil:
			scan.show(update.Progress.Done, update.Progress.Total)
		case update.Summary != nil:
			scan.clear()
			if err := summarizeScan(began, update.Summary); watch.Detach {
				return err
			}
		case update.Event != nil:
			changes.print(*update.Event)
		case update.Ended != "" && watch.Detach:
			return fmt.Errorf("the first scan was cut short: %s", update.Ended)
		case update.Ended != "":
			cli.Printf(os.Stderr, "spvd: the watch has ended: %s", update.Ended)
		}
	}
	return nil
}

func untilInterrupted(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
}

func summarizeScan(began time.Time, summary *client.Summary) error {
	p := &progress{began: began, files: summary.Files, hits: summary.Hits, before: uint64(summary.BytesIn), after: uint64(summary.BytesOut)}
	for _, warning := range summary.Warnings {
		p.warn(warning)
	}
	p.begin(summary.Failures, summary.Hint)
	return p.summarize(true)
}

// changePrinter prints the events of a watch.
type changePrinter struct {
	faults
	last time.Time
}

func (c *changePrinter) print(event client.Event) {
	const burst = 2 * time.Second // After such a pause, a fault is news again.
	if time.Since(c.last) > burst {
		c.faults = faults{}
	}
	c.last = time.Now()
	switch event.Type {
	case client.Failed:
		c.fail(client.Failure{Path: event.Source(), Variant: event.Variant, Line: event.Line, Error: event.Error, Diagnostics: event.Diagnostics})
	case client.Resync:
		cli.Printf(os.Stderr, "spvd: warning: too many changes to print them all")
	default:
		c.show(event.Diagnostics, "")
		name := resultName(event.Source(), event.Variant)
		if event.InterfaceChanged {
			name += ": " + strings.Join(event.Changes, "; ")
		}
		cli.Printf(os.Stdout, "%s %s", event.Type, name)
	}
}

func unwatchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "unwatch [SRC]",
		Short: "End a watch",
		Long:  "End the watch of SRC, or of the nearest spvd.toml. Its mirror stays.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			daemon, err := connect(cmd)
			if err != nil {
				return err
			}
			if len(arguments) == 1 {
				return daemon.Unwatch(cmd.Context(), arguments[0])
			}
			project, err := findProject()
			if err != nil {
				return err
			}
			return daemon.Unwatch(cmd.Context(), project)
		},
	}
}

// describeWatch returns the line for a root in "spvd status".
func describeWatch(watch client.WatchStatus) string {
	line := cmp.Or(watch.Root, watch.Project)
	if watch.Out != "" {
		line += " -> " + watch.Out
	}
	var separator []string
	if len(watch.Compile) > 0 && len(watch.Flags) > 0 {
		separator = []string{"--"}
	}
	facts := []string{cmp.Or(watch.Project, strings.Join(slices.Concat(watch.Compile, separator, watch.Flags), " ")), english.Plural(watch.Files, "file", "")}
	for _, fact := range []struct {
		holds bool
		text  string
	}{
		{watch.Waiting > 0, fmt.Sprint(watch.Waiting, " waiting")},
		{watch.Failed > 0, fmt.Sprint(watch.Failed, " failed")},
		{watch.Detach, "detached"},
		{watch.Polling != "", "polling: " + watch.Polling},
		{watch.Problem != "", "not in force: " + watch.Problem},
	} {
		if fact.holds {
			facts = append(facts, fact.text)
		}
	}
	return line + " (" + strings.Join(facts, ", ") + ")"
}
