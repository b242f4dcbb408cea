//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var (
	editSteps    = flag.Int("compile.steps", 12, "random edits for each compiler")
	compileKills = flag.Int("compile.kills", 6, "kills of workers and the daemon")
	manyCompiles = flag.Int("compile.many", 0, "compiles over which memory must level off")
)

// hasEnded tells whether a process is gone, or waits only for its parent.
func hasEnded(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || bytes.Contains(status, []byte(") Z "))
}

// realRun returns the compiler that a running spvd-cc has started, or 0 if it has ended without our seeing one.
func realRun(launcher *exec.Cmd) int {
	for !hasEnded(launcher.Process.Pid) {
		for _, child := range childrenOf(launcher.Process.Pid) {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child)); bytes.Contains(line, []byte("/depfile")) {
				return child
			}
		}
		time.Sleep(200 * time.Microsecond)
	}
	return 0
}

func (f *forge) killRealRun(launcher *exec.Cmd) {
	if compiler := realRun(launcher); compiler != 0 {
		_ = syscall.Kill(compiler, syscall.SIGKILL) // It may be over.
	}
}

// editForTheRealRun makes an edit once the compiler has started, and undoes it before spvd-cc goes on.
func (f *forge) editForTheRealRun(launcher *exec.Cmd, edit, undo func()) {
	compiler := realRun(launcher)
	f.must(launcher.Process.Signal(syscall.SIGSTOP))
	edit()
	f.waitUntil("the compiler ends", func() bool { return hasEnded(compiler) })
	undo()
	f.must(launcher.Process.Signal(syscall.SIGCONT))
}

func TestRandomEditsNeverGiveAStaleResult(t *testing.T) {
	for _, c := range []struct{ name, line string }{
		{"glslc", "glslc -MD -MF d"},
		{"static glslc", " -MD -MF d"},
		{"glslc without a worker", "glslc -MD -MF d -flimit=MaxLights~9"},
		{"glslang", "glslang -V --depfile d"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newForge(t, nil)
			if c.name == "static glslc" {
				c.line = f.staticGlslc() + c.line
			}
			f.unordered = "d"
			f.editAtRandom(rand.New(rand.NewPCG(*chaosSeed, uint64(len(c.name)))), c.line+" -Ione -Itwo src/a.vert -o o")
		})
	}
}

func (f *forge) editAtRandom(random *rand.Rand, line string) {
	folders, names := []string{"src", "src/sub", "one", "two", "two/sub"}, []string{"A", "B", "C"}
	anyPath := func() string { return folders[random.IntN(len(folders))] + "/" + names[random.IntN(len(names))] }
	header := func(path string) string {
		name := path[len(path)-1:]
		text := fmt.Sprintf("#ifndef %s\n#define %[1]s %d\n", name, random.IntN(3))
		if include := []string{"", "", "sub/", "../two/"}[random.IntN(4)] + names[random.IntN(len(names))]; random.IntN(2) == 0 {
			text += fmt.Sprintf("#if N == %d\n#include %q\n#endif\n", random.IntN(2), include)
		}
		return text + "#endif\n"
	}
	f.put("src/a.vert", vertexShader(`#include "A"`, `#include "sub/B"`, `#include "C"`, "#define V (A + 3 * B + 9 * C + 27 * N)"))
	f.must(os.MkdirAll(f.at("src/sub"), 0o777))
	f.must(os.MkdirAll(f.at("one"), 0o777))
	for _, name := range names {
		f.put("two/"+name, header(name))
		f.put("two/sub/"+name, header(name))
	}
	// edit makes a change, and returns what undoes it.
	edit := func() (undo func()) {
		path, other := anyPath(), anyPath()
		old := map[string][]byte{}
		for _, name := range []string{path, other} {
			old[name], _ = os.ReadFile(f.at(name))
		}
		switch choice := random.IntN(4); {
		case choice == 0 && !strings.HasPrefix(path, "two"):
			_ = os.Remove(f.at(path)) // It may be absent.
		case choice == 1 && !strings.HasPrefix(path, "two"):
			_ = os.Rename(f.at(path), f.at(other[:len(other)-1]+path[len(path)-1:]))
			return func() {}
		default:
			f.put(path, header(path))
		}
		return func() {
			if _ = os.Remove(f.at(path)); old[path] != nil {
				f.put(path, string(old[path]))
			}
		}
	}
	succeeded := 0
	for range *editSteps {
		line := line + " -DN=" + strconv.Itoa(random.IntN(2))
		edit()
		if random.IntN(3) == 0 {
			racing := f.inCheckout(words("spvd-cc " + line)...)
			f.must(racing.Start())
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
			undo := edit()
			_ = racing.Wait() // Any outcome is right. What counts is that the cache is not spoilt.
			_, _ = os.Remove(f.at("o")), os.Remove(f.at("d"))
			f.same(line, anyhow)
			undo()
		}
		if f.same(line, anyhow).status == 0 {
			succeeded++
		}
	}
	if succeeded < *editSteps/4 {
		f.Errorf("only %d of %d steps compiled", succeeded, *editSteps)
	}
}

// numbered returns a function that compiles a shader with a number in it through spvd-cc, and checks the output. Any goroutine may call it.
func (f *forge) numbered(compiler string) func(number int) {
	const model = 123456
	f.put("n.vert", "#version 150\nvoid main() { gl_Position = vec4(N); }\n")
	template := f.effectOf(words(fmt.Sprintf("%s -DN=%d n.vert -o o", compiler, model))...).files["o"]
	bits := func(n int) string { return string(binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(n)))) }
	return func(number int) {
		output, err := f.inCheckout(words(fmt.Sprintf("spvd-cc %s -DN=%d n.vert -o /dev/stdout", compiler, number))...).CombinedOutput()
		if err != nil || string(output) != strings.Replace(template, bits(model), bits(number), 1) {
			f.Errorf("%s, number %d: %v, %.200q", compiler, number, err, output)
		}
	}
}

func TestKillsOfWorkersAndTheDaemonFailNoCompile(t *testing.T) {
	f := newForge(t, nil)
	compilers := []func(int){f.numbered("glslc"), f.numbered("glslang -V --quiet")}
	var stop atomic.Bool
	var done atomic.Int64
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop.Store(true)
	for client := range 32 {
		clients.Go(func() {
			for random := rand.New(rand.NewPCG(*chaosSeed, uint64(client))); !stop.Load(); done.Add(1) {
				compilers[client%2](2 + random.IntN(2000))
			}
		})
	}
	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	for kill := range *compileKills {
		mark := done.Load() + 30 + random.Int64N(60)
		f.waitUntil("the build goes on", func() bool { return done.Load() > mark })
		status, err := f.daemon.Status(t.Context())
		if err != nil {
			continue
		}
		workers := childrenOf(status.PID)
		if kill%3 < 2 && len(workers) > 0 {
			_ = syscall.Kill(workers[random.IntN(len(workers))], syscall.SIGKILL)
			continue
		}
		f.must(syscall.Kill(status.PID, syscall.SIGKILL))
		f.waitUntil("its workers end", func() bool { return !slices.ContainsFunc(workers, func(pid int) bool { return !hasEnded(pid) }) })
	}
	t.Logf("%d compiles", done.Load())
}

func TestAHungWorkerCostsOnlyTime(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader()})
	line := f.staticGlslc() + " a.vert -DV="
	f.cached(line+"1", miss)
	f.cached(line+"2", byWorker)
	worker := childrenOf(f.pid())[0]
	glslc := childrenOf(worker)[0]
	f.must(syscall.Kill(glslc, syscall.SIGSTOP))
	f.same(line+"3", miss)
	f.waitUntil("both have ended", func() bool { return hasEnded(worker) && hasEnded(glslc) })
	f.same(line+"4", byWorker)
}

func TestMemoryLevelsOffOverManyCompiles(t *testing.T) {
	if *manyCompiles == 0 {
		t.Skip("it runs with -compile.many 5000")
	}
	f := newForge(t, nil)
	compilers := []func(int){f.numbered("glslc"), f.numbered("glslang -V --quiet")}
	var tenths []int
	for i := range *manyCompiles {
		if compilers[i%2](2 + i); (i+1)%(*manyCompiles/10) == 0 {
			pages := 0
			for _, pid := range append(childrenOf(f.pid()), f.pid()) {
				var size, resident, shared int
				figures, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
				_, _ = fmt.Sscan(string(figures), &size, &resident, &shared) // A worker may have ended.
				pages += resident - shared
			}
			tenths = append(tenths, pages*os.Getpagesize()>>20)
		}
	}
	if t.Logf("MiB after each tenth: %v", tenths); slices.Max(tenths[5:]) > slices.Max(tenths[:5])*5/4 {
		t.Error("memory goes on growing")
	}
}
