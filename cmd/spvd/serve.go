package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon"
)

func serveCommand() *cobra.Command {
	var background, oneJob bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long: `Run the daemon in the foreground, with its log on standard error.
Other commands start one in the background when they need it.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if oneJob {
				return daemon.ServeOneJob(os.Stdin, os.Stdout)
			}
			settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			var echo io.Writer
			if !background {
				echo = os.Stderr
				if settings.IdleTimeout.Source == "default" {
					settings.IdleTimeout.Value = "0"
				}
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			collectGarbageLazily()
			return daemon.Serve(ctx, settings, echo)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&background, "background", false, "run as a client would start it")
	flags.Lookup("background").Hidden = true
	flags.BoolVar(&oneJob, "one-job", false, "optimize one module for the daemon that started this process")
	flags.Lookup("one-job").Hidden = true
	// The team tier has no flag: its URL may hold a password, and anyone can read a command line.
	for name, usage := range map[string]string{
		"dir":          "keep the cache in the folder `DIR`",
		"max-size":     "cap the cache at `SIZE`, such as 20MB or 5GiB",
		"remote-wait":  "wait at most `TIME` for the team tier",
		"workers":      "optimize `N` modules at a time",
		"job-timeout":  "give up on a module after `TIME`",
		"idle-timeout": "exit after `TIME` with no request and no watch",
	} {
		flags.String(name, "", usage)
		flags.Lookup(name).Annotations = map[string][]string{settingAnnotation: {}}
	}
	return cmd
}

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the running daemon",
		Long:  "Show the running daemon. If there is none, start none and exit with 1.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := connectToAny(cmd)
			if err != nil {
				return err
			}
			status, err := c.Status(cmd.Context())
			if errors.Is(err, client.ErrNotRunning) && asJSON {
				return errors.Join(err, printJSON(struct {
					PID    *int   `json:"pid"`
					Socket string `json:"socket"`
				}{Socket: c.Settings.Socket()}))
			} else if err != nil {
				return err
			} else if asJSON {
				return printJSON(status)
			}
			return printStatus(status)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printStatus(status *client.Status) error {
	var t table
	t.row("pid", fmt.Sprint(status.PID))
	t.row("socket", status.Socket)
	t.row("folder", status.Dir)
	t.row("program", status.Program)
	t.row("optimizer", status.Optimizer)
	if status.Remote != "" {
		t.row("team tier", status.Remote)
	}
	t.row("running for", time.Since(status.Started).Round(time.Second).String())
	t.row("workers", fmt.Sprintf("%d, with %d jobs running and %d queued", status.Workers, status.Running, status.Queued))
	t.row("memory limit", humanize.IBytes(uint64(status.Memory)))
	for _, watch := range status.Watches {
		t.row("watch", describeWatch(watch))
	}
	for _, problem := range status.Problems {
		t.row("problem", problem)
	}
	return t.print()
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Save everything and stop the daemon",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := connectToAny(cmd)
			if err != nil {
				return err
			}
			return c.Stop(cmd.Context())
		},
	}
}

// connectToAny returns a client for a daemon that is already running, whose own settings count.
func connectToAny(cmd *cobra.Command) (*client.Client, error) {
	settings, err := loadSettings(cmd)
	return &client.Client{Settings: settings, Notify: notify}, err
}
