package main

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt"
)

// compileFlag adds --compile, whose value is split into words but never sees a shell.
func compileFlag(cmd *cobra.Command, command *[]string) {
	commandFlag(cmd, command, "compile", "compile the sources with `'TOOL OPTIONS'`, or with a whole command that has {in} and {out}")
}

// commandFlag adds a flag whose value is split into a program and its arguments. No shell sees it.
func commandFlag(cmd *cobra.Command, command *[]string, name, usage string) {
	cmd.Flags().Func(name, usage, func(line string) (err error) {
		if *command, err = cli.Words(line); err == nil && len(*command) == 0 {
			return errors.New("it names no program")
		}
		return err
	})
}

// optimizerFlags splits a command's arguments at "--", and returns the optimizer's
// flags that follow it, checked and with flag files expanded. They are nil if there are none.
func optimizerFlags(cmd *cobra.Command, arguments []string) (before, flags []string, err error) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		dash = len(arguments)
	}
	if dash == len(arguments) {
		return arguments, nil, nil
	}
	args, err := cli.Parse(arguments[dash:])
	if err != nil {
		return nil, nil, flagFileOrUsageError(err)
	}
	if len(args.Inputs) > 0 || args.Output != "" || args.Help || args.Version {
		return nil, nil, usagef(`only the optimizer's flags can follow "--" (see "spvd opt --help")`)
	}
	if _, err := opt.ParseFlags(args.Flags...); err != nil {
		return nil, nil, usageError{args.Locate(err)}
	}
	return arguments[:dash], append([]string{}, args.Flags...), nil
}

// flagFileOrUsageError classifies an error of cli.Parse: a flag file that cannot be read is no misuse.
func flagFileOrUsageError(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return err
	}
	return usageError{err}
}
