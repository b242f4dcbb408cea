package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/cmd/internal/cli"
)

func cacheCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Look after the cache; builds can go on meanwhile",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("cache needs one of verify, trim, clear, export and import")
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "verify",
		Short: "Read every entry, and remove those that are damaged",
		Args:  cobra.NoArgs,
		RunE:  maintainCache,
	}, &cobra.Command{
		Use:   "trim [SIZE]",
		Short: "Remove the least recently used entries down to SIZE, and give unused space back",
		Args:  cobra.MaximumNArgs(1),
		RunE:  maintainCache,
	}, &cobra.Command{
		Use:   "clear",
		Short: "Remove every entry",
		Args:  cobra.NoArgs,
		RunE:  maintainCache,
	}, &cobra.Command{
		Use:   "export FILE",
		Short: `Write the cache to one file, or to standard output for "-"`,
		Args:  cobra.ExactArgs(1),
		RunE:  exportCache,
	}, &cobra.Command{
		Use:   "import FILE",
		Short: `Add the entries of an exported file, or of standard input for "-"`,
		Args:  cobra.ExactArgs(1),
		RunE:  importCache,
	})
	return cmd
}

// maintainCache calls the route that is named after cmd.
func maintainCache(cmd *cobra.Command, size []string) error {
	c, err := connect(cmd)
	if err != nil {
		return err
	}
	var report client.CacheReport
	request := client.Request{Method: http.MethodPost, Path: "/v1/cache/" + cmd.Name(), Query: url.Values{"size": size}}
	err = c.Call(cmd.Context(), request, &report)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusBadRequest {
		return usageError{err}
	} else if err != nil {
		return err
	}
	_, err = fmt.Printf("%s kept, %d removed, %s -> %s\n", english.Plural(int(report.Entries), "entry", ""), report.Removed,
		humanize.Bytes(uint64(report.SizeBefore)), humanize.Bytes(uint64(report.SizeAfter)))
	return err
}

func exportCache(cmd *cobra.Command, arguments []string) error {
	c, err := connect(cmd)
	if err != nil {
		return err
	}
	response, err := c.Do(cmd.Context(), client.Request{Path: "/v1/cache/export"})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return cli.CopyToFile(arguments[0], response.Body)
}

func importCache(cmd *cobra.Command, arguments []string) error {
	c, err := connect(cmd)
	if err != nil {
		return err
	}
	path, file := arguments[0], os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return cli.FileError(path, err)
		}
		defer file.Close()
	}
	var report client.CacheReport
	request := client.Request{Method: http.MethodPost, Path: "/v1/cache/import", Stream: file}
	if err := c.Call(cmd.Context(), request, &report); err != nil {
		return cli.FileError(cli.InputName(path), err)
	}
	_, err = fmt.Printf("%s imported\n", english.Plural(int(report.Entries), "entry", ""))
	return err
}
