package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon"
	"github.com/spvd/spvd/store"
)

func statsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "stats",
		Short: "Show the hit rate, the time saved and the size of the cache",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := connect(cmd)
			if err != nil {
				return err
			}
			stats, err := c.Stats(cmd.Context())
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(stats)
			}
			return printStats(stats)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printStats(stats *client.Stats) error {
	var t table
	now, ever := stats.Counters, stats.Lifetime
	counts := func(name string, now, ever int64) { t.row(name, humanize.Comma(now), humanize.Comma(ever)) }
	t.row("", "this daemon", "lifetime")
	counts("hits", now.Hits, ever.Hits)
	counts("remote hits", now.RemoteHits, ever.RemoteHits)
	counts("misses", now.Misses, ever.Misses)
	counts("failures", now.Failures, ever.Failures)
	t.row("hit rate", hitRate(now.Hits+now.RemoteHits, now.Misses), hitRate(ever.Hits+ever.RemoteHits, ever.Misses))
	t.row("time optimizing", seconds(now.OptimizeSeconds), seconds(ever.OptimizeSeconds))
	if ever.CompileHits+ever.CompileRemoteHits+ever.CompileMisses+ever.CompileFailures+ever.CompileBypassed > 0 {
		counts("compile hits", now.CompileHits, ever.CompileHits)
		counts("compile remote hits", now.CompileRemoteHits, ever.CompileRemoteHits)
		counts("compile misses", now.CompileMisses, ever.CompileMisses)
		counts("compile failures", now.CompileFailures, ever.CompileFailures)
		counts("compiles bypassed", now.CompileBypassed, ever.CompileBypassed)
		for _, reason := range slices.Sorted(maps.Keys(ever.BypassReasons)) {
			counts("  "+reason, now.BypassReasons[reason], ever.BypassReasons[reason])
		}
		t.row("compile hit rate",
			hitRate(now.CompileHits+now.CompileRemoteHits, now.CompileMisses), hitRate(ever.CompileHits+ever.CompileRemoteHits, ever.CompileMisses))
		t.row("time compiling", seconds(now.CompileSeconds), seconds(ever.CompileSeconds))
	}
	t.row("time saved", seconds(now.SavedSeconds), seconds(ever.SavedSeconds))
	t.row("evictions", humanize.Comma(stats.Evictions))
	if stats.RemoteSeconds > 0 || stats.RemoteErrors > 0 || stats.RemoteUploads > 0 {
		t.row("remote uploads", humanize.Comma(stats.RemoteUploads))
		t.row("not uploaded", humanize.Comma(stats.RemoteDropped))
		t.row("remote errors", humanize.Comma(stats.RemoteErrors))
		t.row("remote time", seconds(stats.RemoteSeconds))
	}
	t.row("entries", humanize.Comma(stats.Entries))
	t.row("size", humanize.IBytes(uint64(stats.Bytes))+" of "+humanize.IBytes(uint64(stats.MaxBytes)))
	for _, problem := range stats.Problems {
		t.row("problem", problem)
	}
	return t.print()
}

func hitRate(hits, misses int64) string {
	if hits+misses == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(hits)/float64(hits+misses))
}

func seconds(count float64) string {
	return time.Duration(count * float64(time.Second)).Round(time.Millisecond).String()
}

func explainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain PATH",
		Short: "Say why the last request for a file hit or missed, and what each pass did",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			c, err := connect(cmd)
			if err != nil {
				return err
			}
			explanation, err := explainLatest(cmd.Context(), c, arguments[0])
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(explanation)
			}
			return printExplanation(explanation)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// explainLatest looks under each name that a client may have given: thin clients
// keep the links in a path, and builds and watches resolve its folders.
func explainLatest(ctx context.Context, c *client.Client, name string) (*client.Explanation, error) {
	path, err := files.Abs(name)
	if err != nil {
		return nil, err
	}
	latest, err := c.Explain(ctx, path)
	for _, other := range []string{filepath.Join(files.Real(filepath.Dir(path)), filepath.Base(path)), files.Real(path)} {
		if other == path || latest != nil && filepath.Base(other) != filepath.Base(path) {
			continue
		}
		if found, _ := c.Explain(ctx, other); found != nil && (latest == nil || found.Time.After(latest.Time)) {
			latest, err = found, nil
		}
	}
	return latest, err
}

func printExplanation(e *client.Explanation) error {
	var t table
	t.row("file", e.Path)
	t.row("asked", humanize.Time(e.Time))
	if e.Step == "compile" {
		if len(e.Flags) > 0 {
			t.row("command", strings.Join(e.Flags, " "))
		}
		t.row("compile "+cmp.Or(string(e.Cache), "failed"), e.Reason)
		if e = e.Then; e == nil {
			return t.print()
		}
	}
	t.row("flags", cmp.Or(strings.Join(e.Flags, " "), "none"))
	t.row(cmp.Or(string(e.Cache), "failed"), e.Reason)
	if e.Cache != "" {
		t.row("bytes", humanize.Comma(int64(e.BytesBefore))+" -> "+humanize.Comma(int64(e.BytesAfter)))
	}
	if len(e.Passes) > 0 {
		t.row()
		t.row("pass", "instructions removed")
		for _, pass := range e.Passes {
			t.row(pass.Name, humanize.Comma(int64(pass.Removed)))
		}
	}
	return t.print()
}

func configCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Print each setting and where it came from",
		Long: `Print each setting and where it came from: the environment, the config file or the defaults.
A daemon that is running keeps the settings that it started with.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			if err := daemon.CheckSettings(settings); err != nil {
				return err
			}
			if settings.Remote.Value != "" {
				settings.Remote.Value, _ = store.TeamName(settings.Remote.Value)
			}
			if asJSON {
				return printJSON(settings.All())
			}
			return printSettings(settings)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printSettings(settings *client.Settings) error {
	var t table
	t.row("setting", "value", "from")
	for _, setting := range settings.All() {
		t.row(setting.Name, cmp.Or(setting.Value, "none"), setting.Source)
	}
	t.row()
	if _, err := os.Stat(settings.File); err != nil {
		t.row("config file", cmp.Or(settings.File, "none")+" (not found)")
	} else {
		t.row("config file", settings.File)
	}
	return t.print()
}
