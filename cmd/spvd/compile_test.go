//go:build linux

package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spvd/spvd/opt"
)

var everyOption = flag.Bool("compile.all", false, "compare workers with the compilers on every option and stage, not on a third of them")

// litTree has includes beside the includer, in a folder with a space, in a dead branch, and in a circle through "..".
var litTree = map[string]string{
	"src/lit.vert":      vertexShader(`#include "../lib/a.h"`, `#include "far away.h"`, "#if 0", `#include "dead.h"`, `#include "gone.h"`, "#endif"),
	"src/dead.h":        "",
	"lib/a.h":           "#ifndef A\n#define A 1\n#include \"../src/b.h\"\n#endif\n",
	"src/b.h":           "#ifndef B\n#define B 2\n#include \"../lib/a.h\"\n#endif\n",
	"my inc/far away.h": "#define V (A + B + N + __LINE__)\n",
}

func TestEveryFormIsTheCompilers(t *testing.T) {
	const glslc, glslang = " -Imy~inc -DN=%d src/lit.vert ", " -V -Imy~inc -DN=%d src/lit.vert "
	glslcForms := []string{glslc + "-o o.spv -MD", glslc + "-c -mfmt=c -MD -MF a~b -MT t", glslc + "-mfmt=num -o -", glslc + "-MD"}
	glslangForms := []string{glslang + "--vn data --depfile a~b -o o~#$[].h", glslang + "-x --quiet", glslang + "-o -"}
	for _, c := range []struct {
		name    string
		program func(*forge) string
		forms   []string
		later   string // How a miss is served once the compiler has been seen at work.
	}{
		{"glslc", func(*forge) string { return "glslc" }, glslcForms, byWorker},
		{"static glslc", (*forge).staticGlslc, glslcForms[:2], byWorker},
		{"older glslc", func(f *forge) string { return f.debians("glslc") }, glslcForms[:2], byWorker},
		{"glslang", func(*forge) string { return "glslang" }, glslangForms, byWorker},
		{"older glslang", func(f *forge) string { return f.debians("glslangValidator") }, glslangForms[:2], miss},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newForge(t, litTree)
			program := c.program(f)
			f.same(program+fmt.Sprintf(c.forms[0], 100), miss, hit)
			for i, form := range c.forms {
				if e := f.same(program+fmt.Sprintf(form, i), c.later, hit); e.status != 0 {
					t.Errorf("%s: %v", form, e)
				}
			}
			f.same(program+fmt.Sprintf(c.forms[0], 1)+" -DN=oops(", bypassed)
		})
	}
}

func TestWorkersMatchTheCompilersOnEachOption(t *testing.T) {
	tree := map[string]string{
		"a.vert": `#version 450
layout(std140) uniform U { vec3 a; float b; }; uniform sampler2D s; uniform texture2D t; uniform sampler m; layout(rgba8) uniform image2D i;
buffer S { float c; }; in vec4 p; float unused() { return 1; }
void main() { gl_Position = p + max(b, N) * texture(s, a.xy) + texture(sampler2D(t, m), a.xy) + imageLoad(i, ivec2(c)); }`,
		"a.hlsl": `cbuffer C : register(b1) { float4 c; }; Texture2D t : register(t2); SamplerState s : register(s3); RWBuffer<float> u : register(u4);
float4 start(float4 p : POSITION) : SV_Position { return p * c * N + t.SampleLevel(s, p.xy, u[0]); }`,
		"plain.vert":  vertexShader("#define V N"),
		"marked.vert": "\ufeff" + strings.ReplaceAll(vertexShader("#define V \\\n N"), "\n", "\r\n"),
		"angled.vert": vertexShader("#include <v.h>"),
		"inc/v.h":     "#define V N\n",
		"pragma.frag": "#version 310 es\n#pragma shader_stage(vertex)\nvoid main() { gl_Position = vec4(N); }\n",
	}
	const glslc, glslang = "glslc -fauto-bind-uniforms -fauto-map-locations ", "glslang -V --amb --aml "
	const glslcHLSL = "glslc -fshader-stage=vertex -fentry-point=start -fauto-bind-uniforms "
	lines := []string{
		glslc + "-finvert-y -fnan-clamp -fhlsl-offsets --target-env=vulkan1.1 --target-spv=spv1.4 a.vert",
		glslang + "--iy --nan-clamp --nsf --ku -w --target-env vulkan1.1 --target-env spirv1.4 a.vert",
		glslcHLSL + "-fhlsl-iomap -fhlsl_functionality1 -fhlsl-16bit-types -fuav-binding-base 7 -fcbuffer-binding-base vert 9 a.hlsl",
		"glslang -V -D -S vert -e go --sep start a.hlsl",
		glslc + "-g -w -Werror -std=460core a.vert -fshader-stage=frag",
		glslc + "-fubo-binding-base 10 -fssbo-binding-base 20 -ftexture-binding-base 30 -fsampler-binding-base 40 -fimage-binding-base 50 a.vert",
		glslcHLSL + "-fresource-set-binding vert t2 1 5 s3 2 6 -fpreserve-bindings -fmax-id-bound=5000 a.hlsl",
		glslcHLSL + "-fauto-combined-image-sampler -x hlsl a.hlsl",
		"glslang -V -g0 -e go --sep main -UN -P#define~P plain.vert",
		"glslang -G plain.vert", "glslang --target-env vulkan1.4 plain.vert", "glslc --target-env=opengl plain.vert",
		"glslang -V marked.vert", "glslang -V -Iinc angled.vert", "glslc -Iinc angled.vert", "glslc pragma.frag",
	}
	t.Parallel()
	f := newForge(t, tree)
	for i, line := range lines {
		if *everyOption || i < len(lines)/3 {
			f.cached(line+" -DN=1", anyhow)
			if e := f.same(line+" -DN=2", byWorker); e.status != 0 {
				t.Errorf("%s: %v", line, e)
			}
		}
	}
}

func TestWorkersMatchTheCompilersOnEachStage(t *testing.T) {
	const tracing, meshing = "#extension GL_EXT_ray_tracing : require\n", "#extension GL_EXT_mesh_shader : require\n"
	layouts := map[string]string{
		"vert": "", "frag": "", "comp": "", "tesc": "layout(vertices = 3) out;", "tese": "layout(triangles) in;",
		"geom": "layout(points) in; layout(points, max_vertices = 1) out;",
		"rgen": tracing, "rint": tracing, "rahit": tracing, "rchit": tracing, "rmiss": tracing, "rcall": tracing,
		"task": meshing, "mesh": meshing + "layout(points, max_vertices = 1, max_primitives = 1) out;",
	}
	tree := map[string]string{}
	for stage, layout := range layouts {
		tree["a."+stage] = "#version 460\n" + layout + "\nvoid main() {}\n"
	}
	t.Parallel()
	f := newForge(t, tree)
	lines := []string{"glslc --target-env=vulkan1.2 a.%s", "glslc --target-env=vulkan1.2 -fshader-stage=%s a.%[1]s", "glslang --target-env vulkan1.2 a.%s"}
	for i, line := range lines {
		f.cached(fmt.Sprintf(line, "vert")+" -DFIRST", miss)
		for j, stage := range slices.Sorted(maps.Keys(layouts)) {
			if *everyOption || j%len(lines) == i {
				if e := f.same(fmt.Sprintf(line, stage), byWorker); e.status != 0 {
					t.Errorf("%s: %v", stage, e)
				}
			}
		}
	}
}

func TestLevelsGoToSpvdsOptimizer(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("layout(binding = 0) uniform Unused { float u; };", "float f() { return 1.0; }", "#define V f()")})
	for _, c := range []struct{ bare, level, flags string }{
		{"glslc", "-Os -O", "--strip-debug -O"},
		{"glslc -g", "-O", "-O"},
		{"glslc -fpreserve-bindings", "-Os", "--strip-debug -Os --preserve-bindings"},
		{"glslang -V --quiet", "-Os", "-Os"},
		{"glslang -V --quiet -g0", "-O", "-O"},
	} {
		want := f.effectOf(words(c.bare + " a.vert -o o")...)
		config, err := opt.ParseFlags(words(c.flags)...)
		f.must(err)
		result, err := opt.Optimize(t.Context(), []byte(want.files["o"]), config)
		f.must(err)
		want.files["o"] = string(result.Module)
		f.expect(c.bare+" "+c.level+" a.vert -o o", want, miss)
	}
	f.same("glslc -O -O0 a.vert", hit)
	f.same("glslang -V -Os -Od a.vert", miss)
	f.same("glslang -V -Os -O a.vert", miss)
	if e := f.same(f.debians("glslangValidator")+" -V -O a.vert", bypassed); e.status == 0 {
		t.Error("the older glslang has learnt -O")
	}

	before := f.stats()
	f.put("a.vert", string(f.read(f.at("a.vert")))+"// A comment.\n")
	f.cached("glslc -O a.vert", byWorker)
	if after := f.stats(); after.Hits != before.Hits+1 || after.Misses != before.Misses {
		t.Errorf("after a comment, the optimizer went from %+v to %+v", before.Counters, after.Counters)
	}
}

func TestWhatIsNotModelledRunsUntouched(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("#define V 1"), "b.vert": vertexShader("#define V 2"), "limits": "MaxLights 9"})
	for _, line := range []string{
		"glslc --version", "glslc -S -O a.vert", "glslc -c a.vert b.vert", "glslc -flimit-file limits a.vert", "glslc absent.vert",
		"glslc a.vert -o absent/o", "glslc a.vert -MF d", "glslc a.vert -o", "glslang a.vert", "glslang -V -H a.vert", "cp a.vert copy", "false",
	} {
		f.same(line, bypassed)
	}
	f.explains("a.vert", "unknown compiler: cp")
	if reasons := f.stats().BypassReasons; reasons["unmodelled option"] != 6 {
		t.Errorf("got the reasons %v", reasons)
	}

	piped := f.inCheckout(words("spvd-cc glslc -fshader-stage=vert - -o -")...)
	piped.Stdin = strings.NewReader(vertexShader("#define V 1"))
	if got, err := piped.Output(); err != nil || string(got) != f.effectOf(words("glslc a.vert -o -")...).stdout {
		t.Errorf("from standard input: %v, %q", err, got)
	}
	if e := f.effectOf("spvd-cc", "no-such-compiler"); e.status != 127 || !strings.Contains(e.stderr, "no-such-compiler: not found") {
		t.Errorf("got %v", e)
	}

	want := f.effectOf(words("glslc -O a.vert")...)
	f.env = []string{"SPVD_DIR=" + f.at("a.vert/cache")} // No daemon can be had.
	if got := f.effectOf(words("spvd-cc glslc -O a.vert")...); !got.equals(want) {
		t.Errorf("without a daemon: got %v, want %v", got, want)
	}
}

func TestLinksAndCopiesNamedAfterCompilers(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("#define V 1")})
	launcher, _ := exec.LookPath("spvd-cc")
	f.run("mkdir", "links", "copies")
	f.must(os.Symlink(launcher, f.path("links/glslc")))
	f.run("cp", launcher, "copies/glslc")
	want := f.effectOf("glslc", "a.vert")
	f.env = []string{"PATH=" + f.path("links") + ":" + f.path("copies") + ":" + os.Getenv("PATH")}
	for _, start := range []string{f.path("links/glslc"), f.path("copies/glslc"), "spvd-cc glslc", "spvd-cc " + f.path("links/glslc")} {
		if got := f.effectOf(words(start + " a.vert")...); !got.equals(want) {
			t.Errorf("%s: got %v, want %v", start, got, want)
		}
	}
	if stats := f.stats(); stats.CompileMisses != 1 || stats.CompileHits != 3 || stats.CompileBypassed != 0 {
		t.Errorf("got %+v", stats.Counters)
	}
}

func TestExplainNamesWhatChanged(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader(`#include "v.h"`), "v.h": "#define V N\n"})
	f.cached("glslc -DN=1 a.vert -o one", miss)
	f.cached("glslc -DN=2 a.vert -o two", miss)
	f.explains("a.vert", "define N changed (before: -DN=1)")
	f.put("v.h", "#define V -N\n")
	f.cached("glslc -DN=1 a.vert -o one", miss)
	f.cached("glslc -DN=2 a.vert -o two", miss)
	f.explains("a.vert", "include v.h changed")
	f.explains("one", "include v.h changed")
	f.cached(f.debians("glslc")+" -DN=2 a.vert -o two", miss)
	f.explains("two", "the compiler changed")
}

func TestASecondCacheGetsCompilesFromTheTeam(t *testing.T) {
	t.Parallel()
	f := newForge(t, litTree)
	f.startRedis()
	f.put("warns.vert", vertexShader("#extension GL_nothing : warn", "#define V 1"))
	lines := []string{"glslc -O -Imy~inc -DN=1 src/lit.vert -MD", "glslang -V -Imy~inc -DN=1 src/lit.vert --vn v", "glslc warns.vert"}
	var want []effect
	for _, line := range lines {
		want = append(want, f.cached(line, miss))
	}
	f.run("spvd", "stop")
	f.useCache(f.path("colleague"))
	f.run("spvd", "stats") // Its daemon waits for Redis as long as the environment says.
	f.must(os.Rename(f.checkout, f.path("theirs")))
	f.checkout = f.path("theirs")
	for i, line := range lines {
		f.expect(line, want[i], remote)
	}
	if stats := f.stats(); stats.Misses != 0 || len(childrenOf(f.pid())) != 0 {
		t.Errorf("the second daemon worked: %+v", stats.Counters)
	}
}

func TestVerifyReplacesAWrongResult(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("#define V 1")})
	// This compiler depends on what no compiler should: a file that it is not told of.
	f.must(os.WriteFile(f.path("moody.c"), []byte(`#include <stdio.h>
#include <string.h>
int main(int argc, char **argv) {
	unsigned module[5] = {0x07230203, 0x10000, fopen("mood", "r") != 0, 1, 0};
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "-o")) fwrite(module, 4, 5, fopen(argv[i + 1], "w"));
		if (!strcmp(argv[i], "-MF")) fputs("o: a.vert\n", fopen(argv[i + 1], "w"));
	}
}`), 0o666))
	f.need("cc")
	f.run("cc", "moody.c", "-o", "glslc")
	line := f.path("glslc") + " a.vert -o o"
	f.same(line, miss)
	f.env = []string{"SPVD_VERIFY=1"}
	f.same(line, hit)
	f.put("mood", "")
	want := f.effectOf(words(line)...)
	if got := f.cached(line, anyhow); !maps.Equal(got.files, want.files) || !strings.Contains(got.stderr, "differed from a fresh one") {
		t.Errorf("got %v, want %v and a complaint", got, want)
	}
	f.env = nil
	f.expect(line, want, hit)
}

func TestSlangc(t *testing.T) {
	t.Parallel()
	tree := map[string]string{
		"src/main.slang": "import my_lib.tools;\n#include \"v.h\"\nRWStructuredBuffer<float> o;\n" +
			"[shader(\"compute\")] [numthreads(1, 1, 1)] void main() { o[0] = tool() + V + N; }\n",
		"inc/my-lib/tools.slang": "module tools;\n__include part;\n",
		"inc/my-lib/part.slang":  "implementing tools;\npublic float tool() { return 1; }\n",
		"inc/v.h":                "#define V 1\n",
	}
	f := newForge(t, tree)
	f.need("slangc")
	const line = "slangc src/main.slang -target spirv -O0 -I inc -D N=1 -depfile d -o "
	if e := f.same(line+"a.spv", miss); e.status != 0 {
		t.Fatal(e)
	}
	f.checkOut("another checkout", tree)
	f.same(line+"a.spv", hit) // Its depfile has real paths.
	f.same(line+"b.spv", hit)
	f.put("inc/my-lib/part.slang", "implementing tools;\npublic float tool() { return 2; }\n")
	f.same(line+"b.spv", miss)
	f.put("src/my_lib/tools.slang", "public float tool() { return 3; }\n")
	f.same(line+"b.spv", miss)
	f.same(line+"b.spv -g", miss, hit)
	f.env = []string{"SLANG_USE_SPV_SOURCE_LANGUAGE_UNKNOWN=1"}
	f.same(line+"b.spv -g", miss)
	f.put("inc/v.h", "oops")
	f.same(line+"b.spv", bypassed)
}

func TestACompileOutlastsAnUpgradeOfSpvd(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string]string{"a.vert": vertexShader("#define V 1")})
	want := f.cached("glslc -O a.vert", miss)
	f.run("spvd", "stop")
	launcher, _ := exec.LookPath("spvd-cc")
	newer := filepath.Dir(f.install("newer", "another build", time.Now()))
	f.run("cp", launcher, newer)
	if got := f.effectOf(words(newer + "/spvd-cc glslc -O a.vert")...); !got.equals(want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if stats := f.stats(); stats.CompileHits != 1 || stats.CompileMisses != 0 {
		t.Errorf("got %+v", stats.Counters)
	}
}
