package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
)

const tinted = `#version 450
#extension GL_GOOGLE_include_directive : require
#include "tint.glsl"
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D image;
void main() { colour = tint(image); }
`

func tint(value string) []byte {
	return []byte("// A tint.\nvec4 tint(sampler2D image) { return " + value + "; }\n")
}

// watchTinted watches a shader whose include lies outside the root, and returns the events that follow.
func (s *studio) watchTinted(name, command string) <-chan client.Event {
	s.need(strings.Fields(command)[0])
	s.save(name, []byte(tinted))
	s.save("../include/tint.glsl", tint("texture(image, vec2(0))"))
	s.run("spvd", "watch", "src", "--out", "out", "--detach", "--compile", command)
	return s.subscribe("")
}

// expectNothing shows that no event is on its way, by one for another file.
func (s *studio) expectNothing(events <-chan client.Event) {
	s.Helper()
	_, err := s.daemon.Sync(s.Context(), "")
	s.must(err)
	s.save("marker.vert", fmt.Appendf(nil, "#version 450\nvoid main() { gl_Position = vec4(%d); }\n", rand.Int32N(1<<20)))
	s.expect(events, client.Updated, "marker.vert")
}

func TestEventsTellTheLifeOfAnInclude(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"glslc": "glslc -Iinclude", "glslang": "glslang -V -Iinclude", "unknown": "glslc -Iinclude {in} -o{out}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStudio(t)
			const name = "-a b&ü.frag"
			events := s.watchTinted(name, command)

			s.save("../include/tint.glsl", tint("vec4(1)"))
			if event := s.expect(events, client.Updated, name); !event.LayoutCompatible || !event.InterfaceChanged {
				t.Errorf("a texture less: %+v", event)
			}
			s.save("../include/tint.glsl", append(tint("vec4(1)"), "// A comment.\r\n"...))
			s.expectNothing(events)

			s.save("../include/tint.glsl", tint("oops"))
			event := s.expect(events, client.Failed, name)
			if d := event.Diagnostics[0]; d.File != s.path("include/tint.glsl") || d.Line != 2 || d.Severity != "error" || !strings.Contains(d.Message, "oops") {
				t.Errorf("a mistake: %+v", event)
			}
			s.save("../include/tint.glsl", tint("vec4(1)"))
			if event := s.expect(events, client.Updated, name); !event.LayoutCompatible || event.InterfaceChanged {
				t.Errorf("a repair: %+v", event)
			}

			s.save("tint.glsl", append(tint("texture(image, vec2(1))"), "#extension GL_no_such : warn\n"...))
			event = s.expect(events, client.Updated, name)
			if d := event.Diagnostics; event.LayoutCompatible || len(d) != 1 || d[0].File != s.path("src/tint.glsl") || d[0].Line != 3 || d[0].Severity != "warning" {
				t.Errorf("an include that shadows the other, with a texture more and a warning: %+v", event)
			}

			s.must(errors.Join(os.RemoveAll(s.path("include")), os.Remove(s.path("src/tint.glsl"))))
			if event := s.expect(events, client.Failed, name); event.Diagnostics[0].File != s.path("src/"+name) || event.Diagnostics[0].Line != 3 {
				t.Errorf("a missing include: %+v", event)
			}
			s.save("../include/tint.glsl", tint("vec4(2)"))
			s.expect(events, client.Updated, name)
		})
	}
}

func TestSavesOfEditors(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	events := s.watchTinted("a.frag", "glslc -Iinclude")
	write := func(path string, text []byte) { s.must(os.WriteFile(path, text, 0o666)) }
	editors := map[string]func(path string, text []byte){
		"Vim": func(path string, text []byte) {
			probe := filepath.Join(filepath.Dir(path), "4913")
			write(probe, nil)
			s.must(errors.Join(os.Remove(probe), os.Rename(path, path+"~")))
			write(path, text)
			s.must(errors.Join(os.Chmod(path, 0o644), os.Remove(path+"~")))
		},
		"VS Code": func(path string, text []byte) {
			file, err := os.OpenFile(path, os.O_RDWR, 0)
			s.must(errors.Join(err, file.Truncate(0)))
			time.Sleep(5 * time.Millisecond)
			_, err = file.Write(text)
			s.must(errors.Join(err, file.Close()))
		},
		"JetBrains": func(path string, text []byte) {
			write(path+"___jb_tmp___", text)
			s.must(errors.Join(os.Rename(path, path+"___jb_old___"), os.Rename(path+"___jb_tmp___", path), os.Remove(path+"___jb_old___")))
		},
	}
	serial := 0
	for _, editor := range slices.Sorted(maps.Keys(editors)) {
		for range 3 {
			serial++
			editors[editor](s.path("include/tint.glsl"), tint(fmt.Sprintf("vec4(%d)", serial)))
			s.expect(events, client.Updated, "a.frag")
			editors[editor](s.path("src/a.frag"), []byte(strings.NewReplacer("\n", "\r\n", "(image)", fmt.Sprint("(image) + ", serial)).Replace(tinted)))
			s.expect(events, client.Updated, "a.frag")
		}
		s.expectNothing(events)
	}
}

func TestWatchThatBeginsAgainApprovesNoNewCommand(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.need("glslc")
	s.save("a.vert", []byte("#version 450\nvoid main() { gl_Position = vec4(0); }\n"))
	const project = "[[root]]\npath = 'src'\nout = 'out'\n[[recipe]]\ncompile = ['glslc'%s]\n"
	s.save("../spvd.toml", fmt.Appendf(nil, project, ""))
	_, lines := s.spawn("spvd", "watch")
	s.awaitLine(lines, "1 file, ")
	s.save("../spvd.toml", fmt.Appendf(nil, project, ", '{in}', '-o', '{out}', '-MD', '-MF', 'intruded'"))
	s.awaitLine(lines, "spvd: spvd.toml:5: the watch was not started with")
	s.killDaemon()
	s.awaitLine(lines, "spvd: spvd.toml:5: the watch was not started with")
	s.awaitLine(lines, "1 file, ")
	if _, err := os.Stat(s.path("intruded")); err == nil {
		t.Error("the new command has run")
	}
}

var editRounds = flag.Int("edit-rounds", 3, "how many times TestMirrorEqualsTheBareCompiler edits and compares")

func TestMirrorEqualsTheBareCompiler(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.need("glslc")
	s.run("spvd", "watch", "src", "--out", "out", "--detach", "--compile", "glslc -Ifirst -Isecond")
	random := rand.New(rand.NewPCG(15, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	source := func() string { return pick("src/", "src/sub/") + pick("a", "b", "c") + ".frag" }
	include := func() string { return pick("src/", "src/sub/", "first/", "second/") + pick("x", "y") + ".h" }
	write := func(name string, serial int) {
		text := fmt.Sprintf("float y() { return %d.0; }\n", serial)
		if strings.HasSuffix(name, "x.h") {
			// Renamed, it may include itself, and without a guard glslc would then never end.
			text = fmt.Sprintf("#ifndef X\n#define X\n#include \"y.h\"\nfloat x() { return y() + %d.0; }\n#endif\n", serial)
		} else if strings.HasSuffix(name, ".frag") {
			text = fmt.Sprintf("#version 450\n#include \"x.h\"\nlayout(location = 0) out float o;\nvoid main() { o = x() * %d.0; }\n", serial)
		}
		s.save("../"+name, []byte(text+pick("", "", "", "", "", "", "// a comment\n", "a mistake\n")))
	}
	for round := range *editRounds {
		for step := range 40 {
			switch random.IntN(20) { // A step may fail, as for a name that is not there.
			case 0:
				_ = os.Rename(s.path(source()), s.path(source()))
			case 1, 2:
				_ = os.Rename(s.path(include()), s.path(include()))
			case 3:
				_ = os.Rename(s.path(pick("first", "second", "src/sub")), s.path(pick("first", "second", "src/sub")))
			case 4, 5:
				_ = os.Remove(s.path(pick(source(), include())))
			case 6:
				s.run("spvd", pick("stop", "stats"))
			case 7, 8:
				time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
			default:
				write(pick(source(), include()), 100*round+step)
			}
		}
		s.checkMirrorEqualsTheBareCompiler()
	}
}

// checkMirrorEqualsTheBareCompiler lets a source that the bare compiler refuses keep an old result.
func (s *studio) checkMirrorEqualsTheBareCompiler() {
	s.Helper()
	summary, err := s.daemon.Sync(s.Context(), "")
	s.must(err)
	mirror := s.tree("out")
	for name := range s.tree("src") {
		if !strings.HasSuffix(name, ".frag") {
			continue
		}
		output := "out" + strings.TrimPrefix(name, "src") + ".spv"
		failed := slices.ContainsFunc(summary.Failures, func(f client.Failure) bool { return f.Path == s.path(name) })
		module, err := s.command("glslc", "-Ifirst", "-Isecond", name, "-o", "-").Output()
		if failed != (err != nil) || !failed && mirror[output] != string(s.optimized(module, "-O")) {
			s.Fatalf("%s is not what the bare compiler makes of it (failed: %v, bare: %v)", name, failed, err)
		}
		delete(mirror, output)
	}
	if len(mirror) > 0 {
		s.Fatalf("the mirror has more: %q", slices.Collect(maps.Keys(mirror)))
	}
}
