//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestOneCacheFolderUnderManySpellings(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	long := s.path(strings.Repeat("workspace-", 10))
	s.must(os.MkdirAll(long+"/below", 0o777))
	s.must(os.Symlink(long, s.path("short")))
	s.must(os.Symlink(long, long+"-too"))
	s.must(os.Symlink(long+"/below", s.path("deep")))
	spellings := []string{long + "/c", "short/c", long + "-too/c", "deep/../c"}
	for first := range spellings {
		s.useCache(long + "/c")
		for i := range spellings {
			s.cache = spellings[(first+i)%len(spellings)]
			s.expectWarning("spvd-opt", 0, "")
		}
		if stats := s.stats(); stats.Hits+stats.Misses != int64(len(spellings)) {
			t.Errorf("started as %s, the daemon saw %+v", spellings[first], stats.Counters)
		}
		s.run("spvd", "stop")
	}
}

func TestOtherFilesInTheCacheFolderAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.must(os.Mkdir(s.cache, 0o700))
	names := []string{"stderr.log", "stderr.old.log", "unresponsive", "daemon.pid", "daemon.lock", "start.lock", "spvd.sock"}
	for _, name := range names {
		s.must(os.WriteFile(s.cache+"/"+name, []byte("mine\n"), 0o600))
	}
	check := func() {
		s.run("spvd", "stop")
		for _, name := range names {
			if got := s.read(s.cache + "/" + name); string(got) != "mine\n" {
				t.Errorf("%s holds %q", name, got)
			}
		}
	}
	s.expectWarning("spvd-opt", 0, "spvd.sock is in the way")
	check()
	s.must(os.Remove(s.cache + "/spvd.sock"))
	names = names[:len(names)-1]
	s.expectWarning("spvd-opt", 0, "")
	check()
}

func TestStopKillsTheDaemonAndNoOtherProcess(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.expectWarning("spvd-opt", 0, "")
	bystander := s.command("sleep", "600")
	s.must(bystander.Start())
	host, _ := os.Hostname()
	s.must(syscall.Kill(s.pid(), syscall.SIGSTOP))
	// As the file looks from another container, where the number is that of another process.
	s.must(os.WriteFile(s.cache+"/daemon.pid", fmt.Appendf(nil, "%d %s\n", bystander.Process.Pid, host), 0o600))
	s.run("spvd", "stop")
	s.must(bystander.Process.Signal(syscall.SIGTERM))
	if err := bystander.Wait(); err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("the other process ended with %v", err)
	}
}

func TestCacheTroubleIsSilentAndFailsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.must(os.WriteFile(s.path("broken.toml"), []byte("dir = [\n"), 0o666))
	for _, env := range [][]string{
		{"SPVD_DIR=", "SPVD_CONFIG=", "HOME=", "XDG_CACHE_HOME=", "XDG_CONFIG_HOME="},
		{"SPVD_DIR=", "SPVD_CONFIG=", "HOME=/dev/null", "XDG_CACHE_HOME=", "XDG_CONFIG_HOME="},
		{"SPVD_CONFIG=broken.toml"},
		{"SPVD_CONFIG=in"},
		{"SPVD_WORKERS=many"},
		{"SPVD_REMOTE=gopher://nowhere"},
	} {
		s.env = env
		s.must(os.RemoveAll(s.module("out", 0)))
		if said := s.run("spvd-opt", "-O", "in/0.spv", "-o", "out/0.spv"); said != "" || !bytes.Equal(s.read(s.module("out", 0)), s.want[0]) {
			t.Errorf("with %q: wrong bytes, or the message %q", env, said)
		}
	}
}

func TestThinClientGivesAnEqualOutputANewTime(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.must(os.WriteFile(s.module("out", 0), s.want[0], 0o666))
	old := time.Now().Add(-time.Hour)
	for _, cache := range []string{s.cache, s.cache, "in/0.spv/none"} { // A miss, a hit, and no daemon.
		s.cache = cache
		s.must(os.Chtimes(s.module("out", 0), old, old))
		s.run("spvd-opt", "-O", "in/0.spv", "-o", "out/0.spv")
		if info, err := os.Stat(s.module("out", 0)); err != nil || !info.ModTime().After(old.Add(time.Minute)) {
			t.Errorf("with the cache %s, Make would run the rule again (%v)", cache, err)
		}
	}
}
