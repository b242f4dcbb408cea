package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
)

// prebuilt returns a file that .ci/wine has built with MinGW.
func (s *studio) prebuilt(name string) string {
	path := filepath.Join(filepath.Dir(client.FindProgram()), name)
	if _, err := os.Stat(path); err != nil {
		s.Skipf("needs %s, which .ci/wine builds", name)
	}
	return path
}

func (s *studio) contentOf(path string) []byte {
	s.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.work, path)
	}
	content, err := files.Read(path, 1<<30)
	s.must(err)
	return content
}

// put writes a file below the working folder, and returns its path.
func (s *studio) put(name string, content []byte) string {
	s.Helper()
	s.save(filepath.Join("..", name), content)
	return filepath.Join(s.work, name)
}

func (s *studio) eventually(what string, condition func() bool) {
	s.Helper()
	for began := time.Now(); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > studioPatience {
			s.Fatalf("waited in vain until %s", what)
		}
	}
}

func TestCHeaderOnWindows(t *testing.T) {
	t.Parallel()
	for _, language := range []string{"c", "c++"} {
		s := newStudio(t)
		for name, module := range map[string][]byte{"one": s.shader(1, 0), "two": s.sampleWithSerial("lit.frag.spv", 2)} {
			s.put(name+".spv", module)
			s.put(name+".want", s.optimized(module, "-O"))
		}
		s.useCache(filepath.Join(s.work, "cäche 影"))
		s.watch()
		s.run(s.prebuilt("header_test-" + language + ".exe"))
	}
}

func TestAWatchHindersNoRenameOntoASource(t *testing.T) {
	s := newStudio(t)
	const renames = 1000
	modules := [][]byte{s.shader(1, 0), s.shader(2, 0), s.shader(3, 0)}
	s.save("fx/a.spv", modules[2])
	s.watch()
	source, failed := filepath.Join(s.src, `fx\a.spv`), 0
	for i := range renames {
		s.save("fx/a.tmp", modules[i%2])
		if err := os.Rename(filepath.Join(s.src, `fx\a.tmp`), source); err != nil {
			failed++
		}
	}
	if failed > 0 {
		t.Errorf("%d of %d renames failed", failed, renames)
	}
	want := s.optimized(modules[(renames-1)%2], "-O")
	s.eventually("the last is published", func() bool { return files.Holds(filepath.Join(s.out, `fx\a.spv`), want) })
}

func TestAWatchHoldsNoFolder(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.save("a/b/c.spv", s.shader(1, 0))
	s.watch()
	s.must(os.Rename(filepath.Join(s.src, "a"), filepath.Join(s.src, "moved")))
	s.run("spvd", "sync")
	s.contentOf(`out\moved\b\c.spv`)
	s.eventually("the root is gone", func() bool {
		_ = os.RemoveAll(s.src)
		_, err := os.Stat(s.src)
		return files.Absent(err)
	})
}

func TestAnOutputThatAGameHasOpenIsReplacedAndDeletedLater(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.save("a.spv", s.shader(1, 0))
	s.watch()
	output := filepath.Join(s.out, "a.spv")
	whileOpen := func(change func()) {
		game, err := os.Open(output)
		s.must(err)
		defer game.Close()
		change()
		_ = s.command("spvd", "sync").Run() // It may report the output.
		time.Sleep(time.Second)
	}
	whileOpen(func() { s.save("a.spv", s.shader(2, 0)) })
	want := s.optimized(s.shader(2, 0), "-O")
	s.eventually("it is replaced", func() bool { return files.Holds(output, want) })
	whileOpen(func() { s.must(os.Remove(filepath.Join(s.src, "a.spv"))) })
	s.eventually("it is deleted", func() bool { _, err := os.Stat(output); return files.Absent(err) })
}

func TestSpellingsOfWindowsPaths(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	long := strings.Repeat(`a long way down\`, 20) + "Lit.spv"
	s.save(long, s.shader(1, 0))
	s.run("spvd", "watch", strings.ToUpper(s.src), "--out", `\\?\`+s.out, "--detach")
	s.cache = filepath.ToSlash(strings.ToUpper(s.cache))
	s.run("spvd", "get", filepath.ToSlash(strings.ToLower(`src\`+long)), "-o", "got.spv")
	if want := s.optimized(s.shader(1, 0), "-O"); !bytes.Equal(s.contentOf("got.spv"), want) || !bytes.Equal(s.contentOf(`out\`+long), want) {
		t.Error("wrong bytes")
	}
	if output, err := s.command("spvd", "build", "src", "--out", "SRC").CombinedOutput(); err == nil {
		t.Errorf("a build onto its own sources went ahead: %s", output)
	}
}

func TestTheDaemonCanBeUpgradedWhileItRuns(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	program := s.contentOf(client.FindProgram())
	s.put(`app\spvd.exe`, program)
	thin := s.put(`app\spirv-opt.exe`, s.contentOf(s.prebuilt("spvd-opt.exe")))
	s.put("a.spv", s.shader(1, 0))
	s.run(thin, "-O", "a.spv", "-o", "b.spv")
	old := s.pid()
	s.put(`app\spvd.exe`, append(program, "newer"...))
	s.run(thin, "-O", "a.spv", "-o", "b.spv")
	status, err := s.daemon.Status(t.Context())
	s.must(err)
	if status.PID == old || !strings.EqualFold(status.Program, filepath.Join(s.work, `app\spvd.exe`)) {
		t.Errorf("the daemon %d is now %+v", old, status)
	}
}

func TestTheDaemonLeavesItsCallersJobIfItMay(t *testing.T) {
	t.Parallel()
	for _, breakaway := range []uint32{windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK, 0} {
		s := newStudio(t)
		job, err := windows.CreateJobObject(nil, nil)
		s.must(err)
		var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		limits.BasicLimitInformation.LimitFlags = breakaway
		_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
		s.must(err)

		thin := s.command("spvd-opt", "-O", "-", "-o", "b.spv") // It waits for its input until it is in the job.
		input, err := thin.StdinPipe()
		s.must(errors.Join(err, thin.Start()))
		s.must(thin.Process.WithHandle(func(handle uintptr) { s.must(windows.AssignProcessToJobObject(job, windows.Handle(handle))) }))
		_, err = input.Write(s.shader(1, 0))
		s.must(errors.Join(err, input.Close(), thin.Wait()))
		pid := s.pid()
		s.must(errors.Join(windows.TerminateJobObject(job, 1), windows.Close(job)))
		if breakaway != 0 && s.pid() != pid {
			t.Error("the daemon ended with the job")
		}
	}
}

// compilerStudio has the double of glslc in the folder sdk, beside the given DLL if any.
func compilerStudio(t *testing.T, library string) *studio {
	t.Parallel()
	s := newStudio(t)
	s.put(`sdk\glslc.exe`, s.contentOf(s.prebuilt("double.exe")))
	if library != "" {
		s.put(`sdk\shaderc_shared.dll`, s.contentOf(s.prebuilt(library)))
	}
	s.env = []string{"PATH=" + filepath.Join(s.work, "sdk") + ";" + os.Getenv("PATH")}
	s.save(`fx\a.comp`, []byte("#include \"..\\parts\\near.h\"\r\n#include <lib\\far.h>\r\n"))
	s.save(`parts\near.h`, []byte("near\r\n"))
	s.put(`include dir\lib\far.h`, []byte("#include \"Deep.H\"\r\n"))
	s.put(`include dir\lib\deep.h`, []byte("deep\r\n"))
	return s
}

// compileLikeGlslc checks the output and the depfile of a launcher, and tells whether the real program ran.
func (s *studio) compileLikeGlslc(launcher []string, more ...string) (ran bool) {
	s.Helper()
	arguments := append([]string{"-I", filepath.Join(s.work, "include dir"), `src\fx\a.comp`, "-o", `src\a.spv`, "-MD", "-MF", "a.d"}, more...)
	s.run(filepath.Join(s.work, `sdk\glslc.exe`), arguments...)
	module, rule, runs := s.contentOf(`src\a.spv`), s.contentOf("a.d"), len(s.contentOf("runs"))
	s.must(errors.Join(os.Remove(filepath.Join(s.src, "a.spv")), os.Remove(filepath.Join(s.work, "a.d"))))
	if said := s.run(launcher[0], slices.Concat(launcher[1:], arguments)...); said != "" {
		s.Errorf("it said %q", said)
	}
	words := func(rule []byte) []string { return slices.Sorted(strings.FieldsSeq(string(rule))) } // glslc's are in no order.
	if got := s.contentOf("a.d"); !bytes.Equal(s.contentOf(`src\a.spv`), module) || !slices.Equal(words(got), words(rule)) {
		s.Fatalf("the module differs, or the depfile %q from %q", got, rule)
	}
	return len(s.contentOf("runs")) > runs
}

var spvdCC = []string{"spvd-cc", "glslc"}

func TestCompilesWithWindowsPathsAreCached(t *testing.T) {
	s := compilerStudio(t, "")
	named := s.put(`first\glslc.exe`, s.contentOf(s.prebuilt("spvd-cc.exe")))
	s.put(`outdated\glslc.exe`, append(s.contentOf(named), "older"...))
	s.env[0] = fmt.Sprintf(`PATH=%[1]s\first;%[1]s\outdated;%s`, s.work, s.env[0][len("PATH="):])
	expect := func(what string, launcher []string, runs bool) {
		t.Helper()
		if s.compileLikeGlslc(launcher) != runs {
			t.Errorf("%s: the compiler ran: %v\n%s", what, !runs, s.run("spvd", "explain", `src\fx\a.comp`))
		}
	}
	expect("at first", spvdCC, true)
	expect("again", spvdCC, false)
	expect("through a copy", []string{named}, false)

	deep := filepath.Join(s.work, `include dir\lib\deep.h`)
	old, err := os.Stat(deep)
	s.must(errors.Join(err, os.WriteFile(deep, []byte("DEEP\r\n"), 0o666), os.Chtimes(deep, old.ModTime(), old.ModTime())))
	expect("after an edit that keeps size and time", []string{named}, true)
	expect("once more", []string{"spvd-cc", "GLSLC.EXE"}, false)
}

func TestTheSDKsLibraryProvesItselfAndIsNotHeld(t *testing.T) {
	s := compilerStudio(t, "double.dll")
	serial := 0
	s.eventually("a worker compiles", func() bool {
		serial++
		return !s.compileLikeGlslc(spvdCC, fmt.Sprint("-DN=", serial))
	})
	if serial == 1 {
		t.Error("the library was used without a proof")
	}
	s.put(`sdk\shaderc_shared.dll`, s.contentOf(s.prebuilt("double-wrong.dll")))
	for i := range 3 {
		if !s.compileLikeGlslc(spvdCC, fmt.Sprint("-DM=", i)) {
			t.Error("a library with other results was used")
		}
	}

	workers := workersOf(s, s.pid())
	s.killDaemon()
	for _, worker := range workers {
		if event, err := windows.WaitForSingleObject(worker, uint32(studioPatience.Milliseconds())); event != windows.WAIT_OBJECT_0 {
			t.Errorf("a worker outlived the daemon (%v)", err)
		}
		s.must(windows.Close(worker))
	}
	if len(workers) == 0 {
		t.Error("there was no worker")
	}
}

func workersOf(s *studio, pid int) (workers []windows.Handle) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	s.must(err)
	defer windows.Close(snapshot)
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if int(entry.ParentProcessID) == pid && windows.UTF16ToString(entry.ExeFile[:]) == "spvd-worker.exe" {
			if worker, err := windows.OpenProcess(windows.SYNCHRONIZE, false, entry.ProcessID); err == nil {
				workers = append(workers, worker)
			}
		}
	}
	return workers
}
