//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const cmakeProject = `cmake_minimum_required(VERSION 3.20)
project(shaders NONE)
find_program(GLSLC glslc REQUIRED)
find_program(SPIRV_OPT spirv-opt REQUIRED)
foreach(name lit.frag mesh.vert particles.comp tonemap.frag)
  add_custom_command(OUTPUT ${name}.spv DEPENDS ${name}
    COMMAND ${GLSLC} ${CMAKE_SOURCE_DIR}/${name} -o ${name}.raw
    COMMAND ${SPIRV_OPT} -O --target-env=vulkan1.0 ${name}.raw -o ${name}.spv)
  list(APPEND outputs ${name}.spv)
endforeach()
add_custom_target(shaders ALL DEPENDS ${outputs})
`

func TestCMakeAndNinjaBuildThroughALink(t *testing.T) {
	t.Parallel()
	s := newSite(t, 0)
	s.need("cmake", "ninja", "glslc")
	s.must(os.CopyFS(s.path("project"), os.DirFS(samples)))
	s.must(os.WriteFile(s.path("project/CMakeLists.txt"), []byte(cmakeProject), 0o666))
	s.run("sh", "-c", `mkdir bin && ln -s "$(command -v spvd-opt)" bin/spirv-opt`)
	s.env = []string{"PATH=" + s.path("bin") + ":" + os.Getenv("PATH")}

	s.run("cmake", "-G", "Ninja", "-S", "project", "-B", "build")
	s.run("ninja", "-C", "build")
	s.run("ninja", "-C", "build", "clean")
	s.run("ninja", "-C", "build")
	if stats := s.stats(); stats.Misses != 4 || stats.Hits != 4 {
		t.Errorf("got %+v, want 4 misses and then 4 hits", stats.Counters)
	}
	want := s.run("spvd", "opt", "-O", "build/lit.frag.raw", "-o", "-")
	if !bytes.Equal(s.read(s.path("build/lit.frag.spv")), []byte(want)) {
		t.Error("the build's output is not that of spvd opt")
	}
}

// A build starts spvd-opt once for each shader, and pays each time for all that it links.
func TestThinClientLinksNothingHeavy(t *testing.T) {
	t.Parallel()
	packages, err := exec.Command("go", "list", "-deps", "../spvd-opt").Output()
	if err != nil || !bytes.Contains(packages, []byte("spvd/client\n")) {
		t.Fatalf("go list: %v\n%s", err, packages)
	}
	for _, heavy := range []string{"\nnet\n", "\ncrypto\n", "\nregexp\n", "spvd/opt", "spvd/store", "cobra", "bbolt", "redis", "minio"} {
		if bytes.Contains(packages, []byte(heavy)) {
			t.Errorf("spvd-opt links %s", strings.TrimSpace(heavy))
		}
	}
}
