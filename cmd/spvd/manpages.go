//go:build manpages

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/spvd/spvd/opt"
)

// "go run -tags manpages ./cmd/spvd DIR" writes the man pages and shell completions
// of a release below DIR. The tag keeps the Markdown renderer out of spvd.
func init() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run -tags manpages ./cmd/spvd DIR")
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	check(os.RemoveAll(man))
	check(os.MkdirAll(man, 0o777))
	check(os.MkdirAll(completions, 0o777))

	root := rootCommand()
	check(root.GenBashCompletionFileV2(filepath.Join(completions, "spvd.bash"), true))
	check(root.GenZshCompletionFile(filepath.Join(completions, "_spvd")))
	check(root.GenFishCompletionFile(filepath.Join(completions, "spvd.fish"), true))
	check(root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "spvd.ps1")))

	// The page of "spvd opt" has the name of the thin client, and so describes both.
	command, _, err := root.Find([]string{"opt"})
	check(err)
	command.Long = optAbout + "\n" + optUsage + opt.FlagHelp()
	keepLayout(root)
	root.DisableAutoGenTag = true
	check(doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "spvd", Manual: "spvd Manual"}, man))
	os.Exit(0)
}

// keepLayout stops help text from being read as Markdown.
func keepLayout(command *cobra.Command) {
	if command.Long != "" {
		command.Long = fmt.Sprintf("```\n%s\n```", strings.TrimSpace(command.Long))
	}
	for _, child := range command.Commands() {
		keepLayout(child)
	}
}
