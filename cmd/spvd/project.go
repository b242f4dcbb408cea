package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/daemon/build"
)

//go:embed project.toml.tmpl
var projectTemplate string

func initCommand() *cobra.Command {
	var folder build.Folder
	cmd := &cobra.Command{
		Use:   "init [SRC] [--out DST] [--compile 'TOOL OPTIONS']",
		Short: "Write an spvd.toml for this folder",
		Long: `Write a commented spvd.toml that mirrors SRC, by default this folder, in DST. For shader
sources it finds a compiler on the PATH, the include folders and the Vulkan version, and
tries them. "spvd build" and "spvd watch" then need no arguments.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			if _, err := os.Lstat(build.ProjectFile); err == nil {
				return fmt.Errorf("%s: it exists already", build.ProjectFile)
			}
			folder.Path = cmp.Or(optional(arguments), ".")
			daemon, _ := connect(cmd) // The compiler is only slower without one.
			suggestion, err := build.Suggest(cmd.Context(), daemon, folder)
			if err != nil {
				return err
			}
			text, err := projectText(folder, suggestion)
			if err != nil {
				return err
			} else if err := cli.WriteFile(build.ProjectFile, text); err != nil {
				return err
			}
			for _, note := range suggestion.Notes {
				cli.Printf(os.Stderr, "%s", note)
			}
			cli.Printf(os.Stderr, `Wrote %s. Run "spvd build" or "spvd watch".`, build.ProjectFile)
			return nil
		},
	}
	cmd.Flags().StringVarP(&folder.Out, "out", "o", "optimized", "mirror the results in the folder `DST`")
	compileFlag(cmd, &folder.Compile)
	return cmd
}

func projectText(folder build.Folder, s *build.Suggestion) ([]byte, error) {
	type recipe struct {
		Compile []string `toml:"compile,omitempty"`
		Flags   []string `toml:"flags"`
	}
	recipes := []recipe{{Flags: []string{"-O"}}}
	for i, command := range s.Commands {
		recipes = append(recipes[:i], recipe{command, []string{"-O"}})
	}
	var headers []string
	for _, name := range s.Headers {
		headers = append(headers, "/"+regexp.MustCompile(`[*?\[\]{}\\]`).ReplaceAllString(name, `\$0`))
	}
	root, rootErr := toml.Marshal(struct {
		Path string `toml:"path"`
		Out  string `toml:"out"`
	}{filepath.ToSlash(folder.Path), filepath.ToSlash(folder.Out)})
	exclude, excludeErr := toml.Marshal(map[string][]string{"exclude": headers})
	if headers == nil {
		exclude = []byte("# exclude = [\"third_party\"]\n")
	}
	tables, tablesErr := toml.Marshal(map[string][]recipe{"recipe": recipes})
	return fmt.Appendf(nil, projectTemplate, root, exclude, bytes.TrimSpace(tables)), errors.Join(rootErr, excludeErr, tablesErr)
}

// findProject returns the project file in the working folder, or in the nearest one above it.
func findProject() (string, error) {
	for folder := workingFolder(); ; folder = filepath.Dir(folder) {
		file := filepath.Join(folder, build.ProjectFile)
		if _, err := os.Stat(file); !errors.Is(err, os.ErrNotExist) {
			return file, err
		}
		if folder == filepath.Dir(folder) {
			return "", usagef(`there is no %s here or above: name a source folder, or run "spvd init"`, build.ProjectFile)
		}
	}
}
