//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// recipe returns the manual's first example of a build file in a language.
func recipe(t *testing.T, language string) string {
	manual, err := os.ReadFile("../../docs/build-systems.md")
	_, rest, found := strings.Cut(string(manual), "```"+language+"\n")
	if err != nil || !found {
		t.Fatalf("the manual has no %s: %v", language, err)
	}
	text, _, _ := strings.Cut(rest, "```")
	return text
}

func TestTheManualsRecipesGoThroughTheCache(t *testing.T) {
	const cmakeHead = "cmake_minimum_required(VERSION 3.21)\nproject(game C)\n"
	const cmake = "cmake -G Ninja -B build -DCMAKE_PREFIX_PATH=$SPVD_REFERENCE"
	for name, c := range map[string]struct {
		files    map[string]string
		commands []string
		output   string
	}{
		"make": {map[string]string{"Makefile": recipe(t, "make")}, []string{"make"}, "build/shaders/lit.frag.spv"},
		"cmake": {
			map[string]string{"CMakeLists.txt": cmakeHead + recipe(t, "cmake")},
			[]string{cmake, "ninja -C build"}, "build/lit.frag.spv",
		},
		"cmake with a link": {
			map[string]string{"CMakeLists.txt": cmakeHead + strings.Replace(recipe(t, "cmake"), "spvd-cc ", "", 1)},
			[]string{cmake + " -DVulkan_GLSLC_EXECUTABLE=$LINK", "ninja -C build"}, "build/lit.frag.spv",
		},
		"meson": {
			map[string]string{"meson.build": "project('game')\n" + recipe(t, "meson")},
			[]string{"meson setup build", "ninja -C build"}, "build/lit.frag.spv",
		},
		"cargo": {
			map[string]string{"Cargo.toml": "[package]\nname = 'game'\nversion = '0.1.0'\nedition = '2021'\n", "src/lib.rs": "", "build.rs": recipe(t, "rust")},
			[]string{"cargo check --offline --target-dir build"}, "build/debug/build/*/out/lit.frag.spv",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newForge(t, c.files)
			if os.Getenv("SPVD_REFERENCE") == "" && strings.HasPrefix(name, "cmake") {
				f.lacks("Vulkan's headers and loader below SPVD_REFERENCE")
			}
			f.must(os.CopyFS(f.at("shaders"), os.DirFS(samples)))
			launcher, _ := exec.LookPath("spvd-cc")
			f.must(os.Symlink(launcher, f.path("glslc")))
			for _, line := range c.commands {
				command := strings.Fields(os.ExpandEnv(strings.ReplaceAll(line, "$LINK", f.path("glslc"))))
				f.need(command[0])
				if output, err := f.inCheckout(command...).CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", line, err, output)
				}
			}
			outputs, _ := filepath.Glob(f.at(c.output))
			if want := f.cached("glslc -O shaders/lit.frag -o -", hit).stdout; len(outputs) != 1 || string(f.read(outputs[0])) != want {
				t.Errorf("%q is not what spvd-cc makes", outputs)
			}
		})
	}
}
