package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/client/files/systest"
)

var treeCount = flag.Int("trees", 60, "how many random trees TestBuildProjectAndWatchAgree lays out")

// layout is a few modules and links among few folders, so that they meet often.
type layout struct {
	modules, links [][2]string // A name, with its content or where it points.
	roots          [][2]string // Sources and outputs.
}

func (s *studio) randomLayout(seed uint64) (l layout) {
	random := rand.New(rand.NewPCG(seed, 13))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	folder := func() string { return pick(".", "a", "a", "b", "b", "a/a", "a/b", "b/a", "c") }
	file := func() string { return path.Join(folder(), pick("x.spv", "y.spv")) }
	for serial := range 2 + random.IntN(4) {
		l.modules = append(l.modules, [2]string{file(), string(s.shader(serial, 0))})
	}
	for range random.IntN(4) {
		if random.IntN(2) == 0 {
			l.links = append(l.links, [2]string{file(), file()})
		} else {
			l.links = append(l.links, [2]string{pick("a/a", "b/a", "a/b", "c", "d"), folder()})
		}
	}
	for range 1 + random.IntN(4)/3 {
		l.roots = append(l.roots, [2]string{path.Dir(l.modules[random.IntN(len(l.modules))][0]), pick(folder(), folder(), "d", "d/../e", "d/a")})
	}
	return l
}

func (s *studio) layOut(l layout, top string) {
	in := func(name string) string { return filepath.Join(top, filepath.FromSlash(name)) }
	for _, module := range l.modules {
		s.must(os.MkdirAll(filepath.Dir(in(module[0])), 0o777))
		s.must(os.WriteFile(in(module[0]), []byte(module[1]), 0o666))
	}
	for _, link := range l.links {
		if _, err := os.Lstat(in(link[0])); files.Absent(err) && os.MkdirAll(filepath.Dir(in(link[0])), 0o777) == nil {
			systest.Symlink(s.TB, in(link[1]), in(link[0]))
		}
	}
	var project []byte
	for _, root := range l.roots {
		project = fmt.Appendf(project, "[[root]]\npath = %q\nout = %q\n", root[0], root[1])
	}
	s.must(os.WriteFile(in("spvd.toml"), project, 0o666))
}

// sources finds, without the planner, the files that the roots read: by the name of each, its content.
func (s *studio) sources(l layout, top string) map[string]string {
	var outs []string
	for _, root := range l.roots {
		outs = append(outs, files.Real(top+"/"+root[1]))
	}
	found := map[string]string{}
	for _, root := range l.roots {
		start := files.Real(top + "/" + root[0])
		s.must(filepath.WalkDir(start, func(name string, entry os.DirEntry, err error) error {
			if err == nil && entry.IsDir() && name != start && slices.Contains(outs, name) {
				return filepath.SkipDir
			} else if content, err := os.ReadFile(name); err == nil && strings.HasSuffix(name, ".spv") {
				found[name] = string(content)
			}
			return err
		}))
	}
	return found
}

func TestBuildProjectAndWatchAgree(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	refusals := 0
	for seed := range uint64(*treeCount) {
		l := s.randomLayout(seed)
		ways := [][]string{{"build"}, {"watch", "--detach"}}
		if root := l.roots[0]; len(l.roots) == 1 {
			ways = append(ways, []string{"build", root[0], "--out", root[1]}, []string{"watch", root[0], "--out", root[1], "--detach"})
		}
		var first map[string]string
		for _, way := range ways {
			top := s.path("top")
			s.layOut(l, top)
			sources, before := s.sources(l, top), s.tree("top")
			command := s.command("spvd", way...)
			command.Dir = top
			said, err := command.CombinedOutput()
			if way[0] == "watch" {
				_ = s.daemon.Unwatch(t.Context(), top)                   // One of these was watched,
				_ = s.daemon.Unwatch(t.Context(), top+"/"+l.roots[0][0]) // unless it was refused.
			}

			after := s.tree("top")
			fail := func(format string, values ...string) {
				t.Fatalf("seed %d, %q with the roots %q and the links %q: "+format+"\n%s", seed, way, l.roots, l.links, values, said)
			}
			for name, content := range sources {
				if now, _ := os.ReadFile(name); string(now) != content {
					fail("%s has changed", name)
				}
			}
			refused := err != nil && !strings.Contains(string(said), " hit")
			if refused && !maps.Equal(before, after) {
				fail("refused, but %s", "not before writing")
			}
			if after["outcome"] = fmt.Sprint("failed ", err != nil, ", refused ", refused); first == nil {
				first = after
			} else if !maps.Equal(first, after) {
				fail("the outcome is not that of the first way: %s", first["outcome"], after["outcome"])
			}
			if refused {
				refusals++
			}
			s.must(os.RemoveAll(top))
		}
	}
	if refusals < *treeCount/4 || refusals > 2**treeCount {
		t.Errorf("%d refusals: the trees do not try both sides", refusals)
	}
}

func TestSecondNameOfASourceIsNoOutput(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.save("a.spv", s.shader(1, 0))
	s.must(os.Mkdir(s.out, 0o777))
	s.must(os.Link(s.path("src/a.spv"), s.path("out/a.spv")))
	for _, way := range [][]string{{"build", "src", "--out", "out"}, {"opt", "-O", "src", "-o", "out"}, {"watch", "src", "--out", "out", "--detach"}} {
		if said := s.fails("spvd", way...); !strings.Contains(said, "would overwrite the source") {
			t.Errorf("%q: %s", way, said)
		}
	}
}

func TestTwoWatchesShareNoOutput(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.save("engine/a.spv", s.shader(1, 0))
	s.save("../engine/a.spv", s.shader(2, 0))
	s.watch()
	if said := s.fails("spvd", "watch", "engine", "--out", "out/engine", "--detach"); !strings.Contains(said, "is also that of") {
		t.Error(said)
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	const root, name = "caf\xe9", "sub\xff/a\xfe%.spv"
	if os.Mkdir(s.path("src/"+root), 0o777) != nil {
		t.Skip("this file system takes only Unicode names")
	} else if entries, _ := os.ReadDir(s.src); entries[0].Name() != root {
		t.Skip("this system has only Unicode names")
	}
	s.run("spvd", "watch", "src/"+root, "--out", "out/"+root, "--detach")
	s.run("spvd", "stop")
	events := s.subscribe(s.path("src/" + root))
	s.save(root+"/"+name, s.shader(1, 0))
	event := s.expect(events, "updated", name)
	result, err := s.daemon.Get(t.Context(), event.Source(), event.Variant)
	s.must(err)
	s.run("spvd", "build", "src/"+root, "--out", "built/"+root)
	want := map[string]string{"out/" + root + "/" + name: string(result.Module), "built/" + root + "/" + name: string(result.Module)}
	if got := s.tree("out", "built"); !maps.Equal(got, want) || event.Output != s.path("out/"+root+"/"+name) {
		t.Errorf("got %q and %+v", slices.Collect(maps.Keys(got)), event)
	}
}
