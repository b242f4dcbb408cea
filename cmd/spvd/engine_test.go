//go:build unix

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// needToBuild checks that a C program can be built and run with the given flags.
func (s *studio) needToBuild(what, source, compiler string, flags ...string) {
	s.need(compiler)
	s.save("../probe.c", []byte(source))
	if s.command(compiler, append([]string{"probe.c", "-o", "probe"}, flags...)...).Run() != nil || s.command("./probe").Run() != nil {
		s.lacks(what)
	}
}

func TestCHeader(t *testing.T) {
	t.Parallel()
	for _, language := range []struct{ name, compiler, standard, cache string }{
		{"c", "cc", "c99", "cache"},
		{"c++", "c++", "c++11", strings.Repeat("too-long-for-a-socket-", 5)},
	} {
		t.Run(language.name, func(t *testing.T) {
			t.Parallel()
			s := newStudio(t)
			const sanitizers = "-fsanitize=address,undefined"
			s.needToBuild("the sanitizers", "int main(void) { return 0; }", language.compiler, sanitizers)
			s.run(language.compiler, "-x", language.name, "-std="+language.standard, "-g", sanitizers, "-fno-sanitize-recover=all",
				"-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror",
				"-I", s.absolute("../../client/c"), s.absolute("testdata/c/header_test.c"), "-o", "header_test")
			for name, module := range map[string][]byte{"one": s.shader(1, 0), "two": s.sampleWithSerial("lit.frag.spv", 2)} {
				s.save("../"+name+".spv", module)
				s.save("../"+name+".want", s.optimized(module, "-O"))
			}
			s.useCache(filepath.Join(s.work, language.cache))
			s.watch()
			s.run("./header_test")
		})
	}
}

func TestVulkanExampleReloads(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.need("glslc")
	example := s.absolute("../../client/vulkan")
	vulkan := []string{"-lvulkan"}
	if prefix := os.Getenv("SPVD_REFERENCE"); prefix != "" {
		vulkan = append(vulkan, "-I"+prefix+"/include", "-L"+prefix+"/lib", "-Wl,-rpath,"+prefix+"/lib")
	}
	s.needToBuild("Vulkan's headers, loader and a driver", `#include <vulkan/vulkan.h>
		int main(void) {
			VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
			VkInstance instance;
			uint32_t count = 0;
			return vkCreateInstance(&info, 0, &instance) || vkEnumeratePhysicalDevices(instance, &count, 0) || !count;
		}`, "cc", vulkan...)
	s.run("cc", append([]string{"-std=c99", "-Wall", "-Wextra", "-Werror", example + "/preview.c", "-o", "preview"}, vulkan...)...)
	s.must(os.CopyFS(s.src, os.DirFS(example+"/shaders")))
	s.run("spvd", "watch", "src", "--compile", "glslc", "--detach")

	// The driver keeps a shader cache of its own.
	_, lines := s.spawn("env", "XDG_CACHE_HOME="+s.work, "./preview", "src", "triangle.vert", "disc.frag", "image.ppm")
	checkCentre := func(want ...byte) {
		t.Helper()
		s.awaitLine(lines, "rendered")
		image, err := os.ReadFile(filepath.Join(s.work, "image.ppm"))
		s.must(err)
		pixels := bytes.TrimPrefix(image, []byte("P6\n256 256\n255\n"))
		if got := pixels[3*(128*256+128):][:3]; !bytes.Equal(got, want) {
			t.Fatalf("the centre is %v, want %v", got, want)
		}
	}
	checkCentre(255, 0, 0)

	ink, err := os.ReadFile(s.path("src/ink.glsl"))
	s.must(err)
	blue := bytes.Replace(ink, []byte("vec3(1.0, 0.0, 0.0)"), []byte("vec3(0.0, 0.0, 1.0)"), 1)
	s.save("ink.glsl", blue)
	checkCentre(0, 0, 255)

	s.save("ink.glsl", bytes.Replace(blue, []byte("vec3(0.0"), []byte("vec3(nought"), 1))
	s.awaitLine(lines, s.path("src/ink.glsl")+":2: error: 'nought'")
	s.save("ink.glsl", blue)
	checkCentre(0, 0, 255)
}
