package main

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/cmd/internal/optfile"
	"github.com/spvd/spvd/daemon/build"
	"github.com/spvd/spvd/opt"
)

const optAbout = `Optimize a module, or every *.spv below a folder, in this process: no daemon and no cache.
The command line is spirv-opt's, and spvd-opt takes the same one to the daemon.
Passes run in the order given. With none, the module comes back unchanged.`

const optUsage = `
Usage:
  spvd opt FLAGS [-j N] [IN] -o OUT
  spvd-opt FLAGS [IN] -o OUT

  IN
      The module. With "-" or none, standard input.
  -o OUT
      The result, which may replace IN. With "-", standard output.
  -j N
      Optimize N files of a folder at a time. The default is one for each core.
  -Oconfig=FILE
      Insert the flags in FILE. White space separates them, and "#" begins a comment.
  -h, --help
  --version

`

func optCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:                "opt FLAGS [-j N] [IN] -o OUT",
		Short:              "Optimize a module or a folder without the daemon",
		Long:               optAbout,
		DisableFlagParsing: true,
		RunE:               runOpt,
	}
	cmd.SetHelpFunc(func(*cobra.Command, []string) { _ = printOptHelp() })
	return cmd
}

func printOptHelp() error { return cli.WriteFile("-", []byte(optAbout+"\n"+optUsage+opt.FlagHelp())) }

func runOpt(cmd *cobra.Command, arguments []string) error {
	threads, arguments, err := cutThreads(arguments)
	if err != nil {
		return err
	}
	args, err := cli.Parse(arguments)
	switch {
	case err != nil:
		return flagFileOrUsageError(err)
	case args.Help:
		return printOptHelp()
	case args.Version:
		return printVersion()
	}
	config, err := opt.ParseFlags(args.Flags...)
	if err != nil {
		return usageError{args.Locate(err)}
	}
	input, output, err := args.Files()
	if err != nil {
		return usageError{err}
	}
	collectGarbageLazily()
	if info, err := os.Stat(input); input == "-" || err != nil || !info.IsDir() {
		return optfile.Run(cmd.Context(), input, output, config)
	}
	if output == "-" {
		return usagef("%s is a folder, so the output must be one too", input)
	}

	b, err := build.OfFolder(build.Folder{Path: input, Out: output, Flags: append([]string{}, args.Flags...), InPlace: true})
	if err != nil {
		return err
	}
	p := newProgress(b.Size())
	p.begin(b.Failures, b.Hint)
	b.Run(cmd.Context(), build.Options{Jobs: threads, Done: p.finish})
	return p.summarize(false)
}

// cutThreads takes "-j N" or "-jN" out of arguments.
func cutThreads(arguments []string) (threads int, rest []string, err error) {
	threads = runtime.GOMAXPROCS(0)
	for i := 0; i < len(arguments); i++ {
		value, found := strings.CutPrefix(arguments[i], "-j")
		if !found || i > 0 && arguments[i-1] == "-o" {
			rest = append(rest, arguments[i])
			continue
		}
		if value == "" && i+1 < len(arguments) {
			i++
			value = arguments[i]
		}
		if threads, err = strconv.Atoi(strings.TrimPrefix(value, "=")); err != nil || threads < 1 {
			return 0, nil, usagef("-j needs a number above 0, not %q", value)
		}
	}
	return threads, rest, nil
}
