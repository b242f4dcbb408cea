package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/daemon"
)

//go:embed project.toml.tmpl
var projectTemplate string

func initCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "init [SRC] [--out DST]",
		Short: "Write an spvd.toml for this folder",
		Long: `Write a commented spvd.toml that mirrors SRC, by default this folder, in DST.
"spvd build" and "spvd watch" then need no arguments.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, arguments []string) error {
			root, err := toml.Marshal(struct {
				Path string `toml:"path"`
				Out  string `toml:"out"`
			}{filepath.ToSlash(cmp.Or(optional(arguments), ".")), filepath.ToSlash(out)})
			if err != nil {
				return err
			}
			if _, err := os.Lstat(daemon.ProjectFile); err == nil {
				return fmt.Errorf("%s: it exists already", daemon.ProjectFile)
			}
			if err := cli.WriteFile(daemon.ProjectFile, fmt.Appendf(nil, projectTemplate, root)); err != nil {
				return err
			}
			cli.Printf(os.Stderr, `Wrote %s. Run "spvd build" or "spvd watch".`, daemon.ProjectFile)
			return nil
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "optimized", "mirror the results in the folder `DST`")
	return cmd
}

// findProject returns the project file in the working folder, or in the nearest one above it.
func findProject() (string, error) {
	folder, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		file := filepath.Join(folder, daemon.ProjectFile)
		if _, err := os.Stat(file); !errors.Is(err, os.ErrNotExist) {
			return file, err
		}
		if folder == filepath.Dir(folder) {
			return "", usagef(`there is no %s here or above: name a source folder, or run "spvd init"`, daemon.ProjectFile)
		}
		folder = filepath.Dir(folder)
	}
}

func buildProject(cmd *cobra.Command) error {
	file, err := findProject()
	if err != nil {
		return err
	}
	targets, skipped, err := daemon.ProjectTargets(file)
	if err != nil {
		return err
	}
	jobs := make([]job, len(targets))
	for i, target := range targets {
		jobs[i] = job{source: nearby(target.Source), output: nearby(target.Output), flags: target.Flags}
	}
	return runJobs(cmd, jobs, skipped...)
}
