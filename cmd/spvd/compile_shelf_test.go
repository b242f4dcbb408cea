//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestARepeatedHitNeedsNoReplyAndIsCounted(t *testing.T) {
	t.Parallel()
	f := newForge(t, litTree)
	const line = "glslc -O -Imy~inc -DN=1 src/lit.vert -o "
	want := f.cached(line+"first", miss).files["first"]
	f.checkOut("another checkout", litTree)

	daemon := f.pid()
	f.must(syscall.Kill(daemon, syscall.SIGSTOP))
	got := f.effectOf(words("spvd-cc " + line + "second")...)
	f.must(syscall.Kill(daemon, syscall.SIGCONT))
	if got.files["second"] != want {
		t.Errorf("got %v", got)
	}
	f.explains("second", "lit.vert -o second")
	f.effectOf(words("spvd-cc " + line + "third")...)
	f.run("spvd", "stop")
	if life := f.stats().Lifetime; life.CompileHits != 2 || life.CompileMisses != 1 || life.Hits != 2 || life.Misses != 1 {
		t.Errorf("got %+v", life)
	}
}

func TestTheShelfGoesWithTheStoreTheDaemonAndTheBuild(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("#define V 1")})
	const line = "glslc -O a.vert"
	f.cached(line, miss)
	f.run("spvd", "cache", "clear")
	f.cached(line, miss)

	f.run("spvd", "cache", "trim") // It writes what is waiting.
	f.cached(line, hit)
	f.must(syscall.Kill(f.pid(), syscall.SIGKILL))
	f.waitUntil("a hit starts another daemon", func() bool {
		f.effectOf(words("spvd-cc " + line)...)
		_, err := f.daemon.Status(t.Context())
		return err == nil
	})

	launcher, _ := exec.LookPath("spvd-cc")
	newer := filepath.Dir(f.install("newer", "another build", time.Now()))
	f.run("cp", launcher, newer)
	f.effectOf(words(newer + "/spvd-cc " + line)...)
	if stats := f.stats(); stats.CompileHits != 1 || stats.Misses != 1 {
		t.Errorf("the newer optimizer did not run: %+v", stats.Counters)
	}
}
