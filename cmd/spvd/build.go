package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/opt"
)

// A batch is large enough to spread the cost of a request and of a round trip to
// the team tier, and small enough that reading, optimizing and writing overlap.
const (
	batchJobs  = 32
	batchBytes = 1 << 20
)

func buildCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "build [SRC --out DST [-- FLAGS]]",
		Short: "Optimize a tree once, through the cache",
		Long: `Optimize every *.spv below SRC into the same place below DST, through the cache.
FLAGS are those of "spvd opt", and default to -O. With no arguments, the nearest
spvd.toml says what to build.`,
		Example: "  spvd build shaders --out optimized -- -Os --strip-debug",
		RunE: func(cmd *cobra.Command, arguments []string) error {
			if len(arguments) == 0 && out == "" {
				return buildProject(cmd)
			}
			sources, flags, err := optimizerFlags(cmd, arguments)
			if err != nil {
				return err
			}
			if len(sources) != 1 || out == "" {
				return usagef("build takes one source folder and --out")
			}
			return buildFolder(cmd, sources[0], out, flags)
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "write the results to the folder `DST`")
	return cmd
}

func buildFolder(cmd *cobra.Command, src, dst string, flags []string) error {
	if info, err := os.Stat(src); err != nil {
		return cli.FileError(src, err)
	} else if !info.IsDir() {
		return fmt.Errorf("%s: not a folder (spvd-opt takes a single module)", src)
	} else if output, err := os.Stat(dst); err == nil && os.SameFile(info, output) {
		return usagef(`%s: the results would replace their sources ("spvd opt" does that on request)`, dst)
	}
	jobs, errs := findModules(src, dst)
	for i := range jobs {
		jobs[i].flags = flags
	}
	return runJobs(cmd, jobs, errs...)
}

// runJobs optimizes jobs through the cache, or in this process if no daemon can be had.
// It reports errs, met while finding the jobs, as failures of the run.
func runJobs(cmd *cobra.Command, jobs []job, errs ...error) error {
	daemon, err := connect(cmd)
	if err != nil {
		return err
	}
	folder, err := os.Getwd()
	if err != nil {
		return err
	}
	b := &builder{daemon: daemon, folder: folder, progress: newProgress(len(jobs), errs)}
	daemon.Notify = b.progress.warn
	collectGarbageLazily()
	inParallel(runtime.GOMAXPROCS(0)+1, slices.Collect(slices.Chunk(jobs, batchJobs)), func(buffer *bytes.Buffer, jobs []job) {
		b.build(cmd.Context(), buffer, jobs)
	})
	return b.progress.summarize(true)
}

type builder struct {
	daemon     *client.Client
	daemonLost atomic.Bool
	folder     string // The working folder.
	progress   *progress
}

// build reads jobs into buffer, and sends them in one batch unless they are large.
func (b *builder) build(ctx context.Context, buffer *bytes.Buffer, jobs []job) {
	var batch []job
	var requests []client.Job
	for _, j := range jobs {
		module, ok := b.progress.read(buffer, j)
		if !ok {
			continue
		}
		path := j.source
		if !filepath.IsAbs(path) {
			path = filepath.Join(b.folder, path)
		}
		batch, requests = append(batch, j), append(requests, client.Job{Path: path, Flags: j.flags, Module: module})
		if buffer.Len() >= batchBytes {
			b.send(ctx, batch, requests)
			batch, requests = nil, nil
			buffer.Reset()
		}
	}
	b.send(ctx, batch, requests)
}

// send finishes every job of a batch, in this process where the daemon does not.
func (b *builder) send(ctx context.Context, batch []job, requests []client.Job) {
	finished := make([]bool, len(batch))
	finish := func(i int, result *client.Result, err error) {
		finished[i] = true
		b.progress.finish(batch[i], len(requests[i].Module), result, err)
	}
	if len(batch) > 0 && !b.daemonLost.Load() {
		if err := b.daemon.OptimizeAll(ctx, requests, finish); err != nil && !b.daemonLost.Swap(true) {
			b.progress.warn(fmt.Sprintf("%v; optimizing without the cache", err))
		}
	}
	for i, request := range requests {
		if finished[i] {
			continue
		}
		var result *client.Result
		config, err := opt.ParseFlags(request.Flags...)
		if err == nil {
			result, err = optimizeHere(ctx, request.Module, config)
		}
		finish(i, result, err)
	}
}
