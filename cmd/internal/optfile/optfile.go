// Package optfile is "spvd opt" on one module, which a build may run for each shader.
//
// Go sets up every linked package before main, whatever the command. So this one takes a small
// module as soon as its own imports are ready, and exits before the network's and the daemon's turn.
// Go takes the ready package whose path sorts first, so an import such as regexp or weak would let many others ahead.
// Only speed depends on that: main does the same with what is left to it.
package optfile

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt"
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != "opt" {
		return
	}
	input, output, config, usual := parse(os.Args[2:])
	if !usual {
		return
	}
	if err := Run(context.Background(), input, output, config); err != nil {
		cli.Printf(os.Stderr, "spvd: %v", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// parse leaves large inputs, help and mistakes to main. So it does flag files, as a pipe can be read only once.
func parse(arguments []string) (input, output string, config *opt.Config, usual bool) {
	if slices.ContainsFunc(arguments, func(word string) bool { return strings.HasPrefix(word, "-Oconfig") || strings.HasPrefix(word, "-j") }) {
		return "", "", nil, false
	}
	args, err := cli.Parse(arguments)
	if err == nil {
		input, output, err = args.Files()
	}
	if err == nil {
		config, err = opt.ParseFlags(args.Flags...)
	}
	return input, output, config, err == nil && !args.Help && !args.Version && isSmall(input)
}

// isSmall tells whether input is a file that is likely to be done before any garbage is collected.
func isSmall(input string) bool {
	info, err := os.Stat(input)
	return input != "-" && err == nil && info.Mode().IsRegular() && info.Size() <= 100<<10
}

// Run optimizes one module, and prints its report and warnings.
func Run(ctx context.Context, input, output string, config *opt.Config) error {
	module, err := cli.ReadModule(input)
	if err != nil {
		return err
	}
	result, err := opt.Optimize(ctx, module, config)
	if err != nil {
		return cli.FileError(cli.InputName(input), err)
	} else if result.Report != "" {
		_, _ = os.Stderr.WriteString(result.Report)
	}
	for _, warning := range result.Warnings {
		cli.Printf(os.Stderr, "spvd: warning: %s: %s", cli.InputName(input), warning)
	}
	return cli.WriteFile(output, result.Module)
}
