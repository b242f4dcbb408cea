//go:build unix

package main

import (
	"context"
	"encoding/binary"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/build"
	"github.com/spvd/spvd/store"
)

var speedModules = flag.String("modules", "", "absolute path of a folder of modules to benchmark with, in place of the samples")

// benchmarkSite returns a site, and the folder of modules to measure with.
func benchmarkSite(b *testing.B) (*site, string) {
	if *speedModules != "" {
		return newSite(b, 0), *speedModules
	}
	s := newSite(b, 600)
	return s, s.path("in")
}

// moduleNear returns the path of the module whose size is closest to size.
func (s *site) moduleNear(folder string, size int64) string {
	distance := func(path string) int64 {
		info, err := os.Stat(path)
		s.must(err)
		return max(info.Size()-size, size-info.Size())
	}
	modules, err := build.Modules(folder)
	s.must(err)
	return slices.MinFunc(modules, func(a, b string) int { return int(distance(a) - distance(b)) })
}

// timings collects the times of one thing that is done in turn with others.
type timings []time.Duration

func (t *timings) add(do func()) {
	began := time.Now()
	do()
	*t = append(*t, time.Since(began))
}

func (t timings) medianMillis() float64 {
	return slices.Sorted(slices.Values(t))[len(t)/2].Seconds() * 1000
}

// BenchmarkThinClientHit compares the CPU time of spvd-opt, on a hit of 16 KB, with that of cp.
func BenchmarkThinClientHit(b *testing.B) {
	s, folder := benchmarkSite(b)
	module := s.moduleNear(folder, 16_000)
	cpu := func(program string, arguments ...string) time.Duration {
		command := s.command(program, arguments...)
		s.must(command.Run())
		return command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	s.run("spvd-opt", "-O", module, "-o", "hit.spv")
	s.must(os.WriteFile(s.path("copy.spv"), nil, 0o666))
	var hits, copies timings
	for b.Loop() {
		hits = append(hits, cpu("spvd-opt", "-O", module, "-o", "hit.spv"))
		copies = append(copies, cpu("cp", module, "copy.spv"))
	}
	b.ReportMetric(hits.medianMillis(), "cpu-ms")
	b.ReportMetric(hits.medianMillis()/copies.medianMillis(), "x-cp")
}

// BenchmarkHitUnderLoad compares a hit while every worker is busy with one on an idle daemon.
func BenchmarkHitUnderLoad(b *testing.B) {
	s, folder := benchmarkSite(b)
	s.run("spvd", "stats")
	c := clientFor(s.cache)
	known := client.Job{Flags: []string{"-O"}, Module: s.read(s.moduleNear(folder, 16_000))}
	large := s.read(s.moduleNear(folder, 1<<20))
	measure := func(into *timings) {
		for range 50 {
			time.Sleep(time.Millisecond)
			into.add(func() {
				_, err := c.Optimize(b.Context(), known)
				s.must(err)
			})
		}
	}
	var idle, busy timings
	var round uint32
	for b.Loop() {
		measure(&idle)
		status, err := c.Status(b.Context())
		s.must(err)
		ctx, cancel := context.WithCancel(b.Context())
		var load sync.WaitGroup
		for range 3 * status.Workers {
			round++
			module := slices.Clone(large)
			generator := round << 16
			load.Go(func() {
				for ; ctx.Err() == nil; generator++ {
					binary.LittleEndian.PutUint32(module[8:], generator)
					_, _ = c.Optimize(ctx, client.Job{Flags: known.Flags, Module: module})
				}
			})
		}
		s.waitUntil("all workers are busy", func() bool {
			status, err := c.Status(b.Context())
			return err == nil && status.Running == status.Workers
		})
		measure(&busy)
		cancel()
		load.Wait()
	}
	b.ReportMetric(idle.medianMillis(), "idle-ms")
	b.ReportMetric(busy.medianMillis()/idle.medianMillis(), "busy/idle")
}

// BenchmarkStartWith100000Entries times a client that has to start the daemon of a large cache.
func BenchmarkStartWith100000Entries(b *testing.B) {
	s := newSite(b, 1)
	cache, err := store.Open(s.cache, store.Options{})
	s.must(err)
	for i := range 100_000 {
		cache.Put(store.NewKey("", strconv.Itoa(i), nil), s.want[0])
	}
	s.must(cache.Close())
	s.run("spvd", "stats")
	if entries := s.stats().Entries; entries != 100_000 {
		b.Fatalf("%d entries", entries)
	}
	var starts timings
	for b.Loop() {
		s.run("spvd", "stop")
		starts.add(func() { s.expectWarning("spvd-opt", 0, "") })
	}
	b.ReportMetric(starts.medianMillis(), "start-ms")
}

// BenchmarkWarmBuild compares a build of hits into an empty folder with cp -r.
func BenchmarkWarmBuild(b *testing.B) {
	s, folder := benchmarkSite(b)
	s.run("spvd", "build", folder, "--out", "cold")
	var builds, copies timings
	for b.Loop() {
		round := strconv.Itoa(len(builds))
		builds.add(func() { s.run("spvd", "build", folder, "--out", "warm"+round) })
		copies.add(func() { s.run("cp", "-r", folder, "copy"+round) })
	}
	s.run("chmod", "-R", "u+w", ".")
	b.ReportMetric(builds.medianMillis(), "build-ms")
	b.ReportMetric(builds.medianMillis()/copies.medianMillis(), "x-cp")
}

// BenchmarkColdBuild compares a build of misses on two cores with one on one, the daemon's start included.
func BenchmarkColdBuild(b *testing.B) {
	s, folder := benchmarkSite(b)
	s.need("taskset")
	var one, two timings
	for b.Loop() {
		for cores, times := range map[string]*timings{"0": &one, "0,1": &two} {
			scratch := b.TempDir()
			s.cache = filepath.Join(scratch, "cache")
			times.add(func() { s.run("taskset", "-c", cores, "spvd", "build", folder, "--out", filepath.Join(scratch, "out")) })
			s.run("spvd", "stop")
		}
	}
	b.ReportMetric(two.medianMillis(), "two-cores-ms")
	b.ReportMetric(two.medianMillis()/one.medianMillis(), "two/one")
}
