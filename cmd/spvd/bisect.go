package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/reduce"
)

const bisectAbout = `Find the optimizer's first rewrite after which a test finds the module interesting.
FLAGS are those of "spvd opt", and -O if there are none.
The test gets the path of a module as its last argument, and exits with 0 if that is interesting.`

const maxDiffLines = 40

func bisectCommand() *cobra.Command {
	var t tester
	var folder string
	command := &cobra.Command{
		Use:                "bisect FLAGS IN -- TEST [ARGS]",
		Short:              "Find the rewrite that makes a test find a module interesting",
		Long:               bisectAbout,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, arguments []string) error {
			var test []string
			if dash := slices.Index(arguments, "--"); dash >= 0 {
				arguments, test = arguments[:dash], arguments[dash+1:]
			}
			arguments, err := cutOwnFlags(cmd.Flags(), arguments)
			if err != nil {
				return usageError{err}
			}
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			input, flags, err := parseBisectArguments(arguments)
			if err != nil {
				return err
			}
			if err := t.setCommand(test); err != nil {
				return err
			}
			return runBisect(cmd, &t, input, flags, folder)
		},
	}
	command.Flags().StringVarP(&folder, "output", "o", "", "write before.spv and after.spv into `DIR`")
	t.addFlags(command.Flags())
	return command
}

// cutOwnFlags parses the arguments that name a flag of the set, and returns the others.
func cutOwnFlags(set *pflag.FlagSet, arguments []string) (rest []string, err error) {
	var own []string
	for i := 0; i < len(arguments); i++ {
		name, _, hasValue := strings.Cut(arguments[i], "=")
		var flag *pflag.Flag
		if long, ok := strings.CutPrefix(name, "--"); ok {
			flag = set.Lookup(long)
		} else if len(name) == 2 && name[0] == '-' {
			flag = set.ShorthandLookup(name[1:])
		}
		if flag == nil {
			rest = append(rest, arguments[i])
			continue
		}
		if own = append(own, arguments[i]); !hasValue && flag.NoOptDefVal == "" && i+1 < len(arguments) {
			i++
			own = append(own, arguments[i])
		}
	}
	return rest, set.Parse(own)
}

func parseBisectArguments(arguments []string) (input string, flags []string, err error) {
	args, err := cli.Parse(arguments)
	switch {
	case err != nil:
		return "", nil, flagFileOrUsageError(err)
	case len(args.Inputs) != 1:
		return "", nil, usagef(`name one input, then "--" and the test`)
	case len(args.Flags) == 0:
		args.Flags = []string{"-O"}
	}
	if _, err := opt.ParseFlags(args.Flags...); err != nil {
		return "", nil, usageError{args.Locate(err)}
	}
	return args.Inputs[0], args.Flags, nil
}

func runBisect(cmd *cobra.Command, t *tester, input string, flags []string, folder string) error {
	module, err := cli.ReadModule(input)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	runs := 0
	culprit, err := reduce.Bisect(ctx, module, flags, func(ctx context.Context, module []byte) (bool, error) {
		runs++
		t.status("test %d", runs)
		return t.test(ctx, module)
	})
	if t.finish(); err != nil {
		return t.explain(input, "the optimized module", err)
	}
	if err := cli.WriteFile("-", describeCulprit(culprit)); err != nil || folder == "" {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return cli.FileError(folder, err)
	}
	return errors.Join(
		cli.WriteFile(filepath.Join(folder, "before.spv"), culprit.Before),
		cli.WriteFile(filepath.Join(folder, "after.spv"), culprit.After))
}

func describeCulprit(c *reduce.Culprit) []byte {
	text := fmt.Appendf(nil, "rewrite %d of %d, found in %d tests\npass: %s\nrule: %s\n\n", c.Number, c.Rewrites, c.Tests, c.Pass, c.Rule)
	lines := slices.Collect(strings.Lines(c.Diff))
	text = append(text, strings.Join(lines[:min(len(lines), maxDiffLines)], "")...)
	if more := len(lines) - maxDiffLines; more > 0 {
		text = fmt.Appendf(text, "... and %d more lines; -o DIR saves both modules\n", more)
	}
	switch {
	case c.Avoided:
		return fmt.Appendf(text, "\nTo avoid it, add %s\n", c.SkipFlag)
	case c.SkipFlag == "":
		return append(text, "\nThe flags ask for this rewrite, so it cannot be skipped\n"...)
	}
	return fmt.Appendf(text, "\n%s turns it off, but the result is then still interesting: add it and bisect again\n", c.SkipFlag)
}
