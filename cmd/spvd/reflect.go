package main

import (
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt"
)

func reflectCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "reflect FILE",
		Short: "List a module's entry points, bindings, block layouts, inputs and outputs",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			module, err := cli.ReadModule(args[0])
			if err != nil {
				return err
			}
			description, err := opt.Reflect(module)
			if err != nil {
				return cli.FileError(cli.InputName(args[0]), err)
			}
			if asJSON {
				return printJSON(description)
			}
			return cli.WriteFile("-", []byte(description.String()))
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
