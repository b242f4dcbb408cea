//go:build unix

package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"
)

func TestClientsThatStartAtOnceLeaveOneDaemon(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	var clients sync.WaitGroup
	for i := range 64 {
		clients.Go(func() { s.expectWarning("spvd-opt", i%8, "") })
	}
	clients.Wait()
	starts := bytes.Count(s.read(filepath.Join(s.cache, "spvd.log")), []byte("msg=listening"))
	if stats := s.stats(); starts != 1 || stats.Misses != 8 || stats.Hits != 56 {
		t.Errorf("%d daemons, %+v; want one, with 8 misses and 56 hits", starts, stats.Counters)
	}
}

func TestStaleSocketIsReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.expectWarning("spvd-opt", 0, "")
	killed := s.pid()
	s.must(syscall.Kill(killed, syscall.SIGKILL))
	s.must(clientFor(s.cache).Stop(t.Context()))
	if _, err := os.Stat(clientFor(s.cache).Settings.Socket()); err != nil {
		t.Fatalf("no stale socket was left: %v", err)
	}
	s.expectWarning("spvd-opt", 0, "")
	if s.pid() == killed {
		t.Error("no new daemon was started")
	}
}

func TestHungDaemonIsWorkedAroundAndCanBeStopped(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.expectWarning("spvd-opt", 0, "")
	s.must(syscall.Kill(s.pid(), syscall.SIGSTOP))
	s.expectWarning("spvd-opt", 0, "does not answer")
	if output := s.build(); strings.Count(output, "does not answer") != 1 {
		t.Errorf("build printed:\n%s", output)
	}
	s.run("spvd", "stop")
	s.expectWarning("spvd-opt", 0, "")
}

func TestTerminationSavesEverything(t *testing.T) {
	t.Parallel()
	s := newSite(t, 40)
	serve := s.command("spvd", "serve", "--max-size", "20MB")
	s.must(serve.Start())
	s.waitUntil("the daemon answers", func() bool { return s.command("spvd", "status").Run() == nil })
	s.build()
	if limit := s.stats().MaxBytes; limit != 20e6 {
		t.Errorf("the size cap is %d", limit)
	}
	s.must(serve.Process.Signal(syscall.SIGTERM))
	s.must(serve.Wait())
	if output := s.build(); !strings.HasPrefix(output, "40 files, 40 hits") {
		t.Errorf("after a restart: %s", output)
	}
}

func TestDaemonKeepsNoPipeOfItsClient(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	reader, writer, err := os.Pipe()
	s.must(err)
	defer reader.Close()
	thin := s.command("spvd-opt", "in/0.spv", "-o", "out/0.spv")
	thin.Stdout, thin.Stderr, thin.ExtraFiles = writer, writer, []*os.File{writer, 40: writer}
	s.must(thin.Run())
	writer.Close()
	s.must(reader.SetReadDeadline(time.Now().Add(time.Minute)))
	if output, err := io.ReadAll(reader); err != nil || len(output) > 0 {
		t.Errorf("the pipe gave %q, %v", output, err)
	}
	if group, _ := syscall.Getpgid(s.pid()); group == syscall.Getpgrp() {
		t.Error("Ctrl-C would reach the daemon")
	}
}

func TestUnusableCacheFolderCostsAWarning(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.must(os.WriteFile(s.path("full"), []byte("#!/bin/sh\nulimit -f 0\nexec spvd-opt \"$@\"\n"), 0o666))
	got, err := runOnTerminal(s.command("sh", "full", "-O", "in/0.spv", "-o", os.DevNull))
	if err != nil || strings.Count(got, "\n") != 1 || !strings.Contains(got, "file too large") {
		t.Errorf("with no room for files: %q, %v", got, err)
	}

	s.cache = s.path("full/cache")
	s.expectWarning("spvd-opt", 0, "not a directory")

	if os.Geteuid() != 0 { // Nothing is read-only for root.
		s.cache = s.path("read-only")
		s.must(os.Mkdir(s.cache, 0o500))
		s.expectWarning("spvd-opt", 0, "permission denied")
	}
	if output := s.build(); strings.Count(output, "\n") != 2 || !strings.Contains(output, "without the cache") {
		t.Errorf("build printed:\n%s", output)
	}
}

func TestStoreOfANewerFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.build()
	s.run("spvd", "stop")
	path := filepath.Join(s.cache, "cache.db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Minute})
	s.must(err)
	version := binary.BigEndian.AppendUint64(nil, 1000)
	version = binary.BigEndian.AppendUint64(version, xxhash.Sum64(version))
	s.must(db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("version"), version) }))
	s.must(db.Close())

	before := s.read(path)
	s.expectWarning("spvd-opt", 0, "newer format")
	if !bytes.Equal(s.read(path), before) {
		t.Error("the store was changed")
	}
}

func TestVeryLongCacheFolder(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.useCache(s.path(strings.Repeat("a long way down/", 20)))
	s.expectWarning("spvd-opt", 0, "")
	s.expectWarning("spvd-opt", 0, "")
	if hits := s.stats().Hits; hits != 1 {
		t.Errorf("%d hits", hits)
	}
}

func TestOnlyTheOwnerReachesTheCache(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.run("sh", "-c", "umask 0; spvd-opt -O in/0.spv -o out/0.spv && spvd stop && spvd stats")
	s.must(filepath.Walk(s.cache, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAnotherUsersFolderAndSocketAreRefused(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file to another user")
	}
	t.Parallel()
	s := newSite(t, 1)
	s.expectWarning("spvd-opt", 0, "")
	for _, path := range []string{s.cache, clientFor(s.cache).Settings.Socket()} {
		s.must(os.Chown(path, 12345, -1))
		s.expectWarning("spvd-opt", 0, "belongs to another user")
		s.must(os.Chown(path, 0, -1))
	}
	if hits := s.stats().Hits; hits != 0 {
		t.Errorf("%d requests reached the daemon", hits)
	}
}

func TestBuildsDoNotMixOrFight(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	now := time.Now()
	old, recent := s.install("old", "1", now.Add(-2*time.Hour)), s.install("recent", "2", now.Add(-time.Hour))
	expect := func(what string, hits, misses int64) {
		t.Helper()
		if stats := s.stats(); stats.Hits != hits || stats.Misses != misses {
			t.Errorf("%s: %+v, want %d hits and %d misses", what, stats.Counters, hits, misses)
		}
	}
	s.expectWarning(old, 0, "")
	s.expectWarning(recent, 0, "")
	expect("a newer build takes over, and uses nothing of the older", 0, 1)
	if why := s.run(s.path("recent/spvd"), "explain", "in/0.spv"); !strings.Contains(why, "new optimizer") {
		t.Errorf("explain printed:\n%s", why)
	}

	for range 2 {
		s.expectWarning(old, 0, "another build")
		s.expectWarning(recent, 0, "")
	}
	expect("the older build works without the daemon", 2, 1)

	s.expectWarning(s.install("copy", "2", now), 0, "")
	expect("a copy is the same build", 3, 1)

	s.expectWarning(s.install("recent", "1", now.Add(-3*time.Hour)), 0, "")
	expect("a downgrade in place takes over, and finds its old results", 1, 0)
}

func TestThinClientWorksThroughALinkAndWithoutPath(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.run("sh", "-c", `ln -s "$(command -v spvd-opt)" spirv-opt`)
	s.env = []string{"PATH=/nowhere"}
	s.expectWarning(s.path("spirv-opt"), 0, "")
	if misses := s.stats().Misses; misses != 1 {
		t.Errorf("%d misses", misses)
	}
}
