//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// shaderHead has the version that glslang sets up fastest, of those that every kind of worker takes.
const shaderHead = "#version 310 es\n#extension GL_GOOGLE_include_directive : require\nprecision highp float;\n"

// vertexShader returns a shader that has the given lines, and whose module shows the value of the macro V.
func vertexShader(lines ...string) string {
	return shaderHead + strings.Join(lines, "\n") + "\nvoid main() { gl_Position = vec4(V); }\n"
}

// forge compares spvd-cc with the bare compiler in a checkout.
type forge struct {
	*site
	checkout  string
	unordered string // A depfile whose order does not count. That of glslc's depends on which #include is met first.
}

func newForge(t testing.TB, tree map[string]string) *forge {
	f := &forge{site: newSite(t, 0)}
	f.need("glslc", "glslang")
	f.stats() // So that the daemon has the environment of no single call.
	f.checkOut("checkout", tree)
	return f
}

func (f *forge) checkOut(name string, tree map[string]string) {
	f.checkout = f.path(name)
	for name, content := range tree {
		f.put(name, content)
	}
}

func (f *forge) at(name string) string { return filepath.Join(f.checkout, name) }

func (f *forge) put(name, content string) {
	f.must(os.MkdirAll(filepath.Dir(f.at(name)), 0o777))
	f.must(os.WriteFile(f.at(name), []byte(content), 0o666))
}

// effect is all that a build sees of a command.
type effect struct {
	status         int
	stdout, stderr string
	files          map[string]string // Those that it made.
}

func (e effect) String() string {
	return fmt.Sprintf("status %d, stdout %.200q, stderr %.400q, files %.120q", e.status, e.stdout, e.stderr, e.files)
}

// words splits a command line at spaces. A "~" stands for a space within a word.
func words(line string) []string {
	split := strings.Fields(line)
	for i := range split {
		split[i] = strings.ReplaceAll(split[i], "~", " ")
	}
	return split
}

func (f *forge) inCheckout(words ...string) *exec.Cmd {
	command := f.command(words[0], words[1:]...)
	command.Dir = f.checkout
	return command
}

// effectOf runs a command, and removes the files that it makes.
func (f *forge) effectOf(words ...string) effect {
	f.Helper()
	before := f.fileNames()
	command := f.inCheckout(words...)
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		f.Fatal(err)
	}
	e := effect{command.ProcessState.ExitCode(), stdout.String(), stderr.String(), map[string]string{}}
	for _, name := range f.fileNames() {
		if !slices.Contains(before, name) {
			if e.files[name] = string(f.read(f.at(name))); name == f.unordered {
				e.files[name] = strings.Join(slices.Sorted(strings.FieldsSeq(e.files[name])), " ")
			}
			f.must(os.Remove(f.at(name)))
		}
	}
	return e
}

func (f *forge) fileNames() (names []string) {
	f.must(fs.WalkDir(os.DirFS(f.checkout), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func (e effect) equals(other effect) bool {
	return e.status == other.status && e.stdout == other.stdout && e.stderr == other.stderr && maps.Equal(e.files, other.files)
}

// How spvd-cc comes by a result.
const (
	hit      = "hit"
	remote   = "remote hit"
	miss     = "miss"
	byWorker = "miss, without the real program"
	bypassed = "bypass"
	anyhow   = ""
)

// same checks that spvd-cc has the effect of the bare command, once for each of the ways given.
func (f *forge) same(line string, ways ...string) effect {
	f.Helper()
	want := f.effectOf(words(line)...)
	for _, way := range ways {
		f.expect(line, want, way)
	}
	return want
}

func (f *forge) expect(line string, want effect, way string) {
	f.Helper()
	if got := f.cached(line, way); !got.equals(want) {
		f.Fatalf("%s (%s):\n got %v\nwant %v", line, way, got, want)
	}
}

// cached runs a command through spvd-cc, and checks how that came by the result.
func (f *forge) cached(line, way string) effect {
	f.Helper()
	if way == byWorker { // The real program cannot be run for the cache without a temporary folder.
		defer func(env []string) { f.env = env }(f.env)
		f.env, way = append(slices.Clip(f.env), "TMPDIR="+f.path("absent")), miss
	}
	before := f.stats()
	got := f.effectOf(append([]string{"spvd-cc"}, words(line)...)...)
	after := f.stats()
	took := ""
	switch {
	case after.CompileBypassed > before.CompileBypassed:
		took = bypassed
	case after.CompileMisses > before.CompileMisses:
		took = miss
	case after.CompileRemoteHits > before.CompileRemoteHits:
		took = remote
	case after.CompileHits > before.CompileHits:
		took = hit
	}
	if way != anyhow && took != way {
		f.Fatalf("%s: got a %s, want a %s: %v\n%v\n%s", line, took, way, after.BypassReasons, got, f.read(filepath.Join(f.cache, "spvd.log")))
	}
	return got
}

// explains checks the reason that is given for the last compile of a file.
func (f *forge) explains(name, want string) {
	f.Helper()
	if got := f.run("spvd", "explain", f.at(name)); !strings.Contains(got, want) {
		f.Errorf("the explanation of %s lacks %q:\n%s", name, want, got)
	}
}

// childrenOf returns the processes that a process has started.
func childrenOf(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(word)
			children = append(children, child)
		}
	}
	return children
}

// debians returns the path of Debian's older build of a compiler, which .ci/run unpacks beside the newer tools.
func (f *forge) debians(name string) string {
	f.Helper()
	path := filepath.Join(os.Getenv("SPVD_REFERENCE"), "older/usr/bin", name)
	f.need(path)
	return path
}

// copyGlslc copies glslc and its libshaderc into a folder, from which the copy loads the
// library under the given name. Under any other name than its own, no worker finds it,
// as with a static build.
func (f *forge) copyGlslc(folder, library string) string {
	glslc, _ := exec.LookPath("glslc")
	_, after, found := strings.Cut(f.run("ldd", glslc), "libshaderc.so.1 => ")
	if !found {
		f.lacks("a glslc that links libshaderc")
	}
	shaderc, _, _ := strings.Cut(after, " (0x")
	f.must(os.MkdirAll(f.path(folder+"/bin"), 0o777))
	f.must(os.MkdirAll(f.path(folder+"/lib"), 0o777))
	f.must(os.WriteFile(f.path(folder+"/lib/"+library), f.read(shaderc), 0o666))
	f.must(os.WriteFile(f.path(folder+"/draft"), bytes.ReplaceAll(f.read(glslc), []byte("libshaderc.so.1"), []byte(library)), 0o777))
	f.run("cp", folder+"/draft", folder+"/bin/glslc") // A child of this process could inherit a file open, and make it "busy".
	f.env = append(f.env, "LD_LIBRARY_PATH="+f.path(folder+"/lib")+":"+filepath.Dir(shaderc))
	return f.path(folder + "/bin/glslc")
}

func (f *forge) staticGlslc() string { return f.copyGlslc("static", "libbuiltin.so.1") }
