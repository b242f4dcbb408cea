package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/daemon/build"
)

func buildCommand() *cobra.Command {
	var folder build.Folder
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "build [SRC --out DST [--compile 'TOOL OPTIONS'] [-- FLAGS]]",
		Short: "Compile and optimize a tree once, through the cache",
		Long: `Optimize every *.spv below SRC into the same place below DST, through the cache.
With --compile, the sources are the shaders that TOOL knows by their ending.
FLAGS are those of "spvd opt", and default to -O. With no arguments, the nearest
spvd.toml says what to build.`,
		Example: `  spvd build shaders --out built --compile 'glslc -I include'
  spvd build modules --out optimized -- -Os --strip-debug`,
		RunE: func(cmd *cobra.Command, arguments []string) error {
			b, err := planBuild(cmd, arguments, folder)
			if err != nil {
				return err
			}
			return runBuild(cmd, b, asJSON)
		},
	}
	cmd.Flags().StringVarP(&folder.Out, "out", "o", "", "write the results to the folder `DST`")
	compileFlag(cmd, &folder.Compile)
	cmd.Flags().BoolVar(&asJSON, "json", false, "list each output with its source, defines and hash")
	return cmd
}

func planBuild(cmd *cobra.Command, arguments []string, folder build.Folder) (*build.Build, error) {
	if len(arguments) == 0 && folder.Out == "" && folder.Compile == nil {
		file, err := findProject()
		if err != nil {
			return nil, err
		}
		return build.OfProject(file)
	}
	sources, flags, err := optimizerFlags(cmd, arguments)
	if err != nil {
		return nil, err
	} else if len(sources) != 1 || folder.Out == "" {
		return nil, usagef("build takes one source folder and --out")
	}
	folder.Path, folder.Flags = sources[0], flags
	if info, err := os.Stat(folder.Path); err != nil {
		return nil, cli.FileError(folder.Path, err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s: not a folder (spvd-opt and spvd-cc take a single file)", folder.Path)
	}
	b, err := build.OfFolder(folder)
	if errors.Is(err, build.ErrSameFolder) {
		return nil, usagef(`%v ("spvd opt" does that on request)`, err)
	}
	return b, err
}

// runBuild goes through the cache, or does without it if no daemon can be had.
func runBuild(cmd *cobra.Command, b *build.Build, asJSON bool) error {
	p := newProgress(b.Size())
	options := build.Options{Jobs: runtime.GOMAXPROCS(0) + 2, Done: p.finish}
	options.Lost = func(err error) { p.warn(fmt.Sprintf("%v; building without the cache", err)) }
	var list outputList
	if asJSON {
		options.Done = func(result *build.Result) {
			list.add(result)
			p.finish(result)
		}
	}
	daemon, err := connect(cmd)
	if err != nil {
		options.Lost(err)
	} else {
		options.Daemon, daemon.Notify = daemon, p.warn
	}
	collectGarbageLazily()
	p.begin(b.Failures, b.Hint)
	b.Run(cmd.Context(), options)
	if options.Daemon != nil && p.hits < p.files {
		options.Daemon.CheckUploads(cmd.Context())
	}
	if asJSON {
		if err := list.print(b.Failures); err != nil {
			return cli.FileError("standard output", err)
		}
	}
	return p.summarize(true)
}
