//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestARepeatedHitNeedsNoReplyAndIsCounted(t *testing.T) {
	t.Parallel()
	f := newForge(t, litTree)
	const line = "glslc -O -Imy~inc -DN=1 src/lit.vert -MD -o o"
	want := f.cached(line, miss)
	f.checkOut("another checkout", litTree)

	daemon := f.pid()
	f.must(syscall.Kill(daemon, syscall.SIGSTOP))
	got := f.effectOf(words("spvd-cc " + line)...)
	f.must(syscall.Kill(daemon, syscall.SIGCONT))
	if !got.equals(want) {
		t.Errorf("got %v", got)
	}
	f.explains("o", "lit.vert -MD -o o")
	f.effectOf(words("spvd-cc " + line)...)
	f.run("spvd", "stop")
	if life := f.stats().Lifetime; life.CompileHits != 2 || life.CompileMisses != 1 || life.Hits != 2 || life.Misses != 1 {
		t.Errorf("got %+v", life)
	}
}

func TestOneCommandLineInCheckoutsThatDiffer(t *testing.T) {
	eachCompiler(t, nil, func(f *forge, compiler string) {
		for _, way := range []string{miss, hit} {
			for _, value := range []string{"1", "2"} {
				f.checkOut(value, map[string]string{"a.vert": vertexShader(`#include "v.h"`), "v.h": "#define V " + value + "\n"})
				f.same(compiler+"a.vert", way, hit)
			}
		}
	})
}

func TestOneCommandLineWithAnotherCompilerOnThePath(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("#define V 1")})
	f.same("glslc a.vert", miss, hit)
	older := f.debians("glslc")
	want := f.effectOf(older, "a.vert")
	f.env = []string{"PATH=" + filepath.Dir(older) + ":" + os.Getenv("PATH")}
	f.expect("glslc a.vert", want, miss)
}

func TestALinkedFolderBecomesOneOfItsOwn(t *testing.T) {
	eachCompiler(t, map[string]string{
		"a.vert": vertexShader(`#include "one/v.h"`, "#undef V", `#include "two/v.h"`), "one/v.h": "#define V 1\n",
	}, func(f *forge, compiler string) {
		f.unordered = "d"
		f.must(os.Symlink("one", f.at("two")))
		before := f.same(compiler+"a.vert", miss, hit)
		f.must(os.Remove(f.at("two")))
		f.put("two/v.h", "#define V 2\n")
		f.differs(compiler+"a.vert", before, miss)
	})
}

func TestARepeatedCallThatCannotWriteFailsAsTheCompilerDoes(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("#define V 1")})
	const line = "glslc a.vert -o out/o"
	f.must(os.Mkdir(f.at("out"), 0o777))
	f.same(line, miss, hit)
	f.must(os.Remove(f.at("out")))
	if e := f.same(line, bypassed); e.status == 0 {
		t.Errorf("got %v", e)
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
