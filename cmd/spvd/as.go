package main

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt/asm"
)

// minorVersions gives the x of SPIR-V 1.x for each environment that spirv-as knows.
var minorVersions = map[string]uint32{
	"spv1.0": 0, "spv1.1": 1, "spv1.2": 2, "spv1.3": 3, "spv1.4": 4, "spv1.5": 5, "spv1.6": 6,
	"vulkan1.0": 0, "vulkan1.1": 3, "vulkan1.1spv1.4": 4, "vulkan1.2": 5, "vulkan1.3": 6, "vulkan1.4": 6,
	"opengl4.0": 0, "opengl4.1": 0, "opengl4.2": 0, "opengl4.3": 0, "opengl4.5": 0,
	"opencl1.2": 0, "opencl2.0": 0, "opencl2.1": 0, "opencl2.2": 2,
	"opencl1.2embedded": 0, "opencl2.0embedded": 0, "opencl2.1embedded": 0, "opencl2.2embedded": 2,
}

func asCommand() *cobra.Command {
	var output, environment string
	command := &cobra.Command{
		Use:   "as [IN] [-o OUT]",
		Short: "Assemble text into a module",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			minor, known := minorVersions[environment]
			if environment != "" && !known {
				return usagef("unknown --target-env %q: use one of %s", environment, strings.Join(slices.Sorted(maps.Keys(minorVersions)), ", "))
			}
			if output == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
				return usagef("a module is not for a terminal: name a file with -o")
			}
			module, err := assembleFile(inputOrStdin(args))
			if err != nil {
				return err
			}
			if known {
				binary.LittleEndian.PutUint32(module[4:], 1<<16|minor<<8)
			}
			return cli.WriteFile(output, module)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&output, "output", "o", "-", "write the module to `OUT`")
	flags.StringVar(&environment, "target-env", "",
		"use the SPIR-V version of `ENV`, such as vulkan1.1 or spv1.3 (default: the text's \"; Version:\" comment, or 1.6)")
	return command
}

func assembleFile(path string) ([]byte, error) {
	text, err := cli.ReadModule(path)
	if err != nil {
		return nil, err
	} else if len(text) == 0 {
		return nil, fmt.Errorf("%s: empty file", cli.InputName(path))
	}
	module, err := asm.Assemble(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", cli.InputName(path), err) // As file:line:column, which editors follow.
	}
	return module, nil
}
