package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt"
)

// job is one file of a folder to optimize.
type job struct {
	source, output string
	flags          []string
}

// findModules returns a job, without flags, for each *.spv below src that is a file or a link to
// one. It skips dst and links to folders, and goes on past folders that it cannot read.
func findModules(src, dst string) (jobs []job, errs []error) {
	outputFolder, _ := os.Stat(dst)
	// With a separator at its end, the root is entered even if it is a link.
	root := filepath.Clean(src) + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			errs = append(errs, cli.FileError(filepath.Clean(path), err))
		case entry.IsDir():
			if info, err := entry.Info(); err == nil && path != root && os.SameFile(info, outputFolder) {
				return fs.SkipDir
			}
		case strings.HasSuffix(entry.Name(), ".spv") && isFile(path, entry):
			relative, _ := filepath.Rel(root, path)
			jobs = append(jobs, job{source: path, output: filepath.Join(dst, relative)})
		}
		return nil
	})
	return jobs, errs
}

func isFile(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular()
	}
	target, err := os.Stat(path)
	return err == nil && target.Mode().IsRegular()
}

// inParallel calls work for each item, in order, on so many goroutines. Each has
// a buffer to lend, since fresh memory costs more than reading a file into it.
func inParallel[Item any](goroutines int, items []Item, work func(*bytes.Buffer, Item)) {
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(goroutines, len(items)) {
		workers.Go(func() {
			buffer := bytes.NewBuffer(make([]byte, 0, 2<<20)) // Unlike Grow, this touches no page.
			for next := int(taken.Add(1)); next <= len(items); next = int(taken.Add(1)) {
				buffer.Reset()
				work(buffer, items[next-1])
			}
		})
	}
	workers.Wait()
}

// optimizerFlags splits a command's arguments at "--", and returns the optimizer's
// flags that follow it, checked and with flag files expanded. With none they are -O.
func optimizerFlags(cmd *cobra.Command, arguments []string) (before, flags []string, err error) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		dash = len(arguments)
	}
	if dash == len(arguments) {
		return arguments, []string{"-O"}, nil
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
	return arguments[:dash], args.Flags, nil
}

// flagFileOrUsageError classifies an error of cli.Parse: a flag file that cannot be read is no misuse.
func flagFileOrUsageError(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return err
	}
	return usageError{err}
}
