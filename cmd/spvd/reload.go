package main

import (
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
)

func getCommand() *cobra.Command {
	var out, variant string
	var defines []string
	cmd := &cobra.Command{
		Use:   "get PATH [-DNAME=VALUE ...] -o OUT",
		Short: "Write the current result for a watched file",
		Long: `Write the result for the watched file PATH, as that is now, to OUT.
If the file is broken, write its last good result with a warning. A permutation
that the project does not list is compiled on demand, and followed from then on.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			if out == "" {
				return usagef("get needs -o OUT, which may be - for standard output")
			}
			daemon, err := connect(cmd)
			if err != nil {
				return err
			}
			result, err := daemon.Get(cmd.Context(), arguments[0], variant, defines...)
			if err != nil {
				return err
			}
			if result.Stale != "" {
				cli.Printf(os.Stderr, "spvd: warning: %s: %s; this is its last good result", arguments[0], result.Stale)
			}
			return cli.WriteFile(out, result.Module)
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "write the result to `OUT`")
	cmd.Flags().StringArrayVarP(&defines, "define", "D", nil, "get the permutation with the macro `NAME=VALUE`")
	cmd.Flags().StringVar(&variant, "variant", "", "get the project's variant `NAME`")
	return cmd
}

func syncCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sync [SRC]",
		Short: "Wait until the watches have caught up",
		Long: `Return once every write that ended before the call has been published: below SRC,
or for all watches. Files that have no current result are listed, and the exit code is 1.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			daemon, err := connect(cmd)
			if err != nil {
				return err
			}
			summary, err := daemon.Sync(cmd.Context(), optional(arguments))
			if err != nil {
				return err
			}
			var printer faults
			for _, failure := range summary.Failures {
				printer.fail(failure)
				err = errReported
			}
			return err
		},
	}
}

func eventsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "events [SRC]",
		Short: "Print the changes of watched files as JSON lines",
		Long:  "Print a line of JSON for each change below the watched folder SRC, or for all watches, until interrupted.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			daemon, err := connect(cmd)
			if err != nil {
				return err
			}
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			events, err := daemon.Events(ctx, optional(arguments))
			if err != nil {
				return err
			}
			for event := range events {
				if err := json.NewEncoder(os.Stdout).Encode(event); err != nil {
					return cli.FileError("standard output", err)
				}
			}
			return nil
		},
	}
}

// optional returns a command's one argument, or "" if it has none.
func optional(arguments []string) string {
	if len(arguments) == 0 {
		return ""
	}
	return arguments[0]
}
