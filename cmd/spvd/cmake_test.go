//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"
)

var cmakeStep = regexp.MustCompile(`(Compiling|Optimizing) \S+`)

func TestCMakeModule(t *testing.T) {
	for _, c := range []struct{ generator, tool, compiler string }{
		{"Ninja", "ninja", "glslc"}, {"Ninja", "ninja", "glslang"},
		{"Unix Makefiles", "make", "glslc"}, {"Unix Makefiles", "make", "glslang"},
	} {
		t.Run(c.tool+" "+c.compiler, func(t *testing.T) {
			t.Parallel()
			s := newStudio(t)
			s.need("cmake", c.tool, c.compiler)
			testCMakeModule(s, c.generator, c.compiler)
		})
	}
}

func testCMakeModule(s *studio, generator, compiler string) {
	source, build := filepath.Join(s.work, "my game"), filepath.Join(s.work, "my build")
	s.must(os.CopyFS(source, os.DirFS("testdata/cmake")))
	read := func(folder, name string) []byte {
		content, err := os.ReadFile(filepath.Join(folder, name))
		s.must(err)
		return content
	}
	write := func(name string, content []byte) {
		path := filepath.Join(source, name)
		s.must(os.WriteFile(path, content, 0o666))
		// The file system's clock is coarse: an edit could seem as old as the build just before it.
		s.must(os.Chtimes(path, time.Time{}, time.Now()))
	}
	write("mesh.vert.spv", read(samples, "mesh.vert.spv"))
	compiler, err := exec.LookPath(compiler)
	s.must(err)
	module := s.absolute("../../client/cmake")
	s.must(os.WriteFile(s.path("optimizer"), nil, 0o777)) // The rules only look at its time.
	s.run("cmake", "-S", source, "-B", build, "-G", generator, "-DCMAKE_BUILD_TYPE=Release",
		"-Dspvd_DIR="+module, "-DMODULE="+module, "-DSPVD_GLSL_COMPILER="+compiler, "-DSPVD_PROGRAM="+s.path("optimizer"))

	// expect builds, and checks that exactly these steps ran.
	expect := func(compiled []string, onlyOptimized ...string) {
		s.Helper()
		output, err := s.command("cmake", "--build", build).CombinedOutput()
		var want []string
		for _, name := range compiled {
			want = append(want, "Compiling "+name, "Optimizing "+name+".spv")
		}
		for _, name := range onlyOptimized {
			want = append(want, "Optimizing "+name+".spv")
		}
		got := cmakeStep.FindAllString(string(output), -1)
		slices.Sort(got)
		slices.Sort(want)
		if err != nil || !slices.Equal(got, want) {
			s.Fatalf("got %q, want %q: %v\n%s", got, want, err, output)
		}
	}
	all := []string{"shaders/lit.frag", "shaders/post/glow.frag", "shaders/flat.frag.low.A-1.GAIN-1.0", "shaders/flat.frag.low.A-1.GAIN-2.0"}
	expect(all, "mesh.vert")
	expect(nil)
	if !bytes.Equal(read(build, "ready/mesh.vert.spv"), s.optimized(read(source, "mesh.vert.spv"), "-O")) {
		s.Error("mesh.vert.spv is not what -O makes of it")
	}

	if bytes.Equal(read(build, "Release/"+all[2]+".spv"), read(build, "Release/"+all[3]+".spv")) {
		s.Error("two permutations are equal")
	}

	before := read(build, "shaders/lit.frag.spv")
	write("include/light.glsl", bytes.ReplaceAll(read(source, "include/light.glsl"), []byte(".y"), []byte(".z")))
	expect(all[:1])
	if bytes.Equal(before, read(build, "shaders/lit.frag.spv")) {
		s.Error("the edit did not reach the output")
	}
	write("include/constants.glsl", []byte("#define AMBIENT 0.5\n"))
	expect(all[:2])
	write("release.flags", []byte("-O --strip-debug\n"))
	expect(nil, all[:2]...)
	s.must(os.Chtimes(s.path("optimizer"), time.Time{}, time.Now()))
	expect(nil, append(all, "mesh.vert")...)

	cold, err := s.daemon.Stats(s.Context())
	s.must(err)
	s.run("cmake", "--build", build, "--target", "clean")
	expect(all, "mesh.vert")
	warm, err := s.daemon.Stats(s.Context())
	s.must(err)
	if warm.CompileHits != cold.CompileHits+4 || warm.Hits != cold.Hits+5 || warm.Misses != cold.Misses {
		s.Errorf("from %+v to %+v, want only hits", cold, warm)
	}
}
