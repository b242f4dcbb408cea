package main

import (
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt/asm"
)

func disCommand() *cobra.Command {
	var options asm.Options
	var output string
	command := &cobra.Command{
		Use:   "dis [IN] [-o OUT]",
		Short: "Print a module as assembly text",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			input := inputOrStdin(args)
			module, err := cli.ReadModule(input)
			if err != nil {
				return err
			}
			text, err := asm.Disassemble(module, options)
			if err != nil {
				return cli.FileError(cli.InputName(input), err)
			}
			return cli.WriteFile(output, text)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&output, "output", "o", "-", "write the text to `OUT`")
	flags.BoolVar(&options.RawIDs, "raw-id", false, "write ids as numbers, not names")
	flags.BoolVar(&options.NoHeader, "no-header", false, "leave out the header comments")
	flags.BoolVar(&options.NoIndent, "no-indent", false, "do not line up the opcodes")
	return command
}

func inputOrStdin(args []string) string {
	if len(args) == 0 {
		return "-"
	}
	return args[0]
}
