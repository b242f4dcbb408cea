//go:build linux

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// eachCompiler runs a test with the start of a command line for glslc and for glslang.
func eachCompiler(t *testing.T, tree map[string]string, test func(f *forge, compiler string)) {
	t.Parallel()
	for _, compiler := range []string{"glslc -MD -MF d -o o ", "glslang -V --depfile d -o o "} {
		t.Run(strings.Fields(compiler)[0], func(t *testing.T) { test(newForge(t, tree), compiler) })
	}
}

// differs checks that a change has reached the output, and that spvd-cc follows it.
func (f *forge) differs(line string, before effect, way string) effect {
	f.Helper()
	after := f.same(line, way)
	if after.status != 0 || after.files["o"] == before.files["o"] {
		f.Fatalf("%s: the change does not show: %v", line, after)
	}
	return after
}

func TestIncludesThatAPreprocessorRunWouldMiss(t *testing.T) {
	eachCompiler(t, map[string]string{
		"a.frag": shaderHead + "#if defined(VULKAN) && !defined(GL_VERTEX_SHADER)\n#inc\\\nlude \"cut.h\"\n/* a */ # /* b */ include \"odd.h\"\n#endif\n" +
			"layout(location = 0) out vec4 c;\nvoid main() { c = vec4(CUT + ODD); }\n",
		"cut.h": "#define CUT 1\n", "odd.h": "#define ODD 1\n",
	}, func(f *forge, compiler string) {
		last := f.same(compiler+"a.frag", miss)
		f.put("cut.h", "#define CUT 2\n")
		last = f.differs(compiler+"a.frag", last, byWorker)
		f.put("odd.h", "#define ODD 2\n")
		f.differs(compiler+"a.frag", last, byWorker)
	})
}

func TestANewHeaderShadowsAnother(t *testing.T) {
	eachCompiler(t, map[string]string{"src/a.vert": vertexShader(`#include "v.h"`), "late/v.h": "#define V 1\n"}, func(f *forge, compiler string) {
		line := compiler + "-Iearly -Ilate src/a.vert"
		first := f.same(line, miss)
		f.put("early/v.h", "#define V 2\n")
		second := f.differs(line, first, byWorker)
		f.put("src/v.h", "#define V 1\n")
		f.differs(line, second, hit) // The old module, with another depfile.
	})
}

func TestGlslangAlsoSearchesAboveTheIncluder(t *testing.T) {
	eachCompiler(t, map[string]string{
		"src/a.vert": vertexShader(`#include "sub/b.h"`), "src/sub/b.h": "#include \"v.h\"\n", "inc/v.h": "#define V 1\n",
	}, func(f *forge, compiler string) {
		f.same(compiler+"-Iinc src/a.vert", miss)
		f.put("src/v.h", "#define V 2\n")
		f.same(compiler+"-Iinc src/a.vert", map[bool]string{true: hit, false: byWorker}[strings.HasPrefix(compiler, "glslc")])
	})
}

func TestAnEditDuringTheRealRunIsNotStored(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader(`#include "v.h"`), "v.h": "#define V 1\n"})
	const line = "glslc -flimit=MaxLights~9 a.vert -o o" // No worker takes this option.
	f.cached(line+" -DKNOWN", miss)
	command := f.inCheckout(words("spvd-cc " + line)...)
	f.must(command.Start())
	f.editForTheRealRun(command, func() { f.put("v.h", "#define V 2\n") }, func() { f.put("v.h", "#define V 1\n") })
	f.must(command.Wait())
	f.must(os.Remove(f.at("o")))
	f.same(line, anyhow)
}

func TestAnEditWithTheSameSizeAndTime(t *testing.T) {
	eachCompiler(t, map[string]string{"a.vert": vertexShader(`#include "v.h"`), "v.h": "#define V 1\n"}, func(f *forge, compiler string) {
		then := time.Now().Add(-time.Hour)
		f.must(os.Chtimes(f.at("v.h"), then, then))
		before := f.same(compiler+"a.vert", miss)
		f.put("v.h", "#define V 2\n")
		f.must(os.Chtimes(f.at("v.h"), then, then))
		f.differs(compiler+"a.vert", before, byWorker)
	})
}

func TestAHitInAnotherCheckoutHasItsOwnPaths(t *testing.T) {
	tree := map[string]string{
		"a.vert": vertexShader(`#include "v.h"`), "my inc/v.h": "#define V 1\n",
		"warns.vert": vertexShader("#extension GL_nothing : warn", "#define V 1"),
	}
	eachCompiler(t, tree, func(f *forge, compiler string) {
		for i, checkout := range []string{"checkout", "other one"} {
			f.checkOut(checkout, tree)
			root := strings.ReplaceAll(f.checkout, " ", "~")
			f.same(compiler+"-I"+root+"/my~inc "+root+"/a.vert -o "+root+"/out"+root[len(root)-1:], []string{miss, hit}[i])
			f.same(compiler+"-g -I"+root+"/my~inc "+root+"/a.vert", miss, hit)
			if e := f.same(compiler+root+"/warns.vert", miss, hit); !strings.Contains(e.stdout+e.stderr, "GL_nothing") {
				f.Errorf("no warning: %v", e)
			}
		}
		f.put("my inc/v.h", "#define V 2\n") // The first checkout still has the old one.
		f.same(compiler+"-Imy~inc a.vert", byWorker)
	})
}

func TestEveryOptionIsInTheKey(t *testing.T) {
	eachCompiler(t, map[string]string{
		"a.vert": "#version 150\n#define JOIN(a, b) a##b\nvoid main() { gl_Position = vec4(JOIN(FO, O) + 2); }\n",
	}, func(f *forge, compiler string) {
		last := f.same(compiler+"-DFOO=1 a.vert", miss)
		last = f.differs(compiler+"-DFOO a.vert", last, byWorker) // It is empty, and the text never names it.
		f.differs(compiler+"-DFOO a.vert "+map[bool]string{true: "--target-spv=spv1.3", false: "--target-env vulkan1.1"}[strings.HasPrefix(compiler, "glslc")], last, miss)
		f.must(os.Rename(f.at("a.vert"), f.at("a.frag")))
		f.same(compiler+"-DFOO a.frag", bypassed)
	})
}

func TestTheCompilerChangesBehindItsName(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader()})
	f.need("cc")
	glslc, _ := exec.LookPath("glslc")
	f.run("sh", "-c", `mkdir script shim && printf '#!/bin/sh\nexec "%s" "$VALUE" "$@"' "$1" >script/glslc && chmod +x script/glslc`, "sh", glslc)
	f.must(os.WriteFile(f.path("shim.c"), []byte("#include <unistd.h>\nint main(int n, char **v) { return execv(\""+f.path("script/glslc")+"\", v); }"), 0o666))
	f.run("cc", "shim.c", "-o", "shim/glslc")
	for _, value := range []string{"1", "2"} {
		f.env = []string{"VALUE=-DV=" + value}
		f.same(f.path("script/glslc")+" a.vert", bypassed)
		f.same(f.path("shim/glslc")+" a.vert", bypassed)
	}
	f.explains("a.vert", "wrapper")

	line := f.copyGlslc("own", "libshaderc.so.1") + " -DV=1 a.vert"
	time.Sleep(2100 * time.Millisecond) // Until then, spvd-cc makes no note of the compiler.
	f.same(line, miss, hit)
	f.run("sh", "-c", "cp own/lib/libshaderc.so.1 new && echo >>new && touch -r own/lib/libshaderc.so.1 new && mv new own/lib/libshaderc.so.1")
	f.same(line, miss)
	f.explains("a.vert", "the compiler changed")
}

func TestALibraryAppearsEarlierInTheSearch(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("#define V 1")})
	line := f.debians("glslc") + " a.vert"
	f.env = []string{"LD_LIBRARY_PATH=" + f.path("libraries")}
	f.cached(line, miss)
	f.cached(line, hit)
	f.run("sh", "-c", "mkdir libraries && cp /usr/lib/*/libshaderc.so.1 libraries && echo >>libraries/libshaderc.so.1")
	f.cached(line, miss)
}

func TestRichDebugInformationHoldsTheCommandLine(t *testing.T) {
	t.Parallel()
	tree := map[string]string{"a.vert": vertexShader("#define V 1")}
	f := newForge(t, tree)
	f.same("glslang -V -gV a.vert -o one", miss, hit)
	f.same("glslang -V -gV a.vert -o two --depfile d", miss, hit)
	f.checkOut("elsewhere", tree)
	f.same("glslang -V -gV a.vert -o one", miss)
}

func TestAFailureIsReplayedAndNotStored(t *testing.T) {
	eachCompiler(t, map[string]string{"a.vert": vertexShader(`#include "v.h"`), "o": "old"}, func(f *forge, compiler string) {
		if e := f.same(compiler+"-Os a.vert", bypassed, bypassed); e.status == 0 || string(f.read(f.at("o"))) != "old" {
			f.Errorf("got %v, and the output %q", e, f.read(f.at("o")))
		}
		f.must(os.Remove(f.at("o")))
		f.put("v.h", "#define V 1\n")
		f.same(compiler+"a.vert", miss)
		f.put("v.h", "#define V oops\n")
		f.same(compiler+"a.vert", bypassed)
		if entries := f.stats().Entries; entries != 1 {
			f.Errorf("got %d entries", entries)
		}
	})
}

func TestAKilledCompilerLeavesNothing(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": "#version 450\nvoid main() {}\n"})
	const line = "glslc -flimit=MaxLights~9 a.vert -o o"
	f.cached(line+" -DKNOWN", miss)
	want := f.effectOf(words(line)...)
	command := f.inCheckout(words("spvd-cc " + line)...)
	f.must(command.Start())
	f.killRealRun(command)
	f.must(command.Wait())
	if got := string(f.read(f.at("o"))); got != want.files["o"] {
		t.Error("the output is not the compiler's")
	}
	f.must(os.Remove(f.at("o")))
	f.expect(line, want, anyhow)
}

func TestTheOptimizerRunsOnlyWhenAskedAndAble(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{
		"a.vert": vertexShader("float f() { return 1.0; }", "#define V f()"),
		"b.vert": "#version 450\n#extension GL_EXT_spirv_intrinsics : require\nspirv_instruction(id = 31000) float novel(float);\n" +
			"void main() { gl_Position = vec4(novel(1.0)); }\n",
	})
	f.same("glslc a.vert", miss)
	if stats := f.stats(); stats.Misses != 0 {
		t.Errorf("the optimizer ran: %+v", stats.Counters)
	}
	f.same("glslc -O b.vert -MD", bypassed)
	f.explains("b.vert", "the optimizer declined")
}

func TestOddIncludes(t *testing.T) {
	eachCompiler(t, map[string]string{
		"slash.vert": vertexShader(`#include "sub\v.h"`), "sub/v.h": "#define V 1\n", `sub\v.h`: "#define V 2\n",
		"folder.vert": vertexShader(`#include "w.h"`), "inc/w.h": "#define V 3\n",
		"line.vert": vertexShader(`#line 1 "sub/x"`, `#include "v.h"`), "v.h": "#define V 4\n",
		"bare.vert": vertexShader(),
		"both.vert": vertexShader("#if 0", `#include "sub/v.h"`, "#endif", `#include "sub\v.h"`),
	}, func(f *forge, compiler string) {
		f.same(compiler+"slash.vert", miss)
		f.same(compiler+"both.vert", byWorker)
		f.same(compiler+"line.vert", byWorker)
		f.same(compiler+"-Iinc folder.vert", byWorker)
		f.must(os.Mkdir(f.at("w.h"), 0o777))
		if strings.HasPrefix(compiler, "glslc") {
			f.same(compiler+"-Iinc folder.vert", bypassed)
		} else {
			f.cached(compiler+"-Iinc folder.vert", bypassed) // It aborts.
			f.same(compiler+`-P#extension~GL_GOOGLE_include_directive:require -P#include~"v.h" bare.vert`, bypassed)
		}
		f.put("absolute.vert", vertexShader(`#include "`+f.at("v.h")+`"`))
		f.same(compiler+"absolute.vert", bypassed)
	})
}
