package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
)

func TestEventsTellTheLifeOfAFile(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.watch()
	s.must(os.Mkdir(filepath.Join(s.work, "other"), 0o777))
	s.run("spvd", "watch", "other", "--detach")
	events, others := s.subscribe(s.src), s.subscribe(filepath.Join(s.work, "other"))
	name := "sub/a b&c.spv"
	if runtime.GOOS != "windows" {
		name = "sub/a\n\ndata: \"\x1b[0m.spv"
	}

	for i, step := range []struct {
		location int
		changed  bool
	}{{0, true}, {0, false}, {1, true}} {
		s.save(name, s.shader(i, step.location))
		event := s.expect(events, client.Updated, name)
		if event.InterfaceChanged != step.changed || (len(event.Changes) > 0) != step.changed {
			t.Errorf("step %d: got %+v", i, event)
		}
		mirrored, err := os.ReadFile(event.Output)
		s.must(err)
		fetched, err := s.daemon.Get(t.Context(), event.Source(), "")
		s.must(err)
		if want := s.optimized(s.shader(i, step.location), "-O"); !bytes.Equal(mirrored, want) || !bytes.Equal(fetched.Module, want) {
			t.Errorf("step %d: the event came before its result", i)
		}
	}
	s.save(name, s.shader(3, 0)[:100])
	s.expect(events, client.Failed, name)
	s.must(os.Remove(filepath.Join(s.src, name)))
	s.expect(events, client.Removed, name)

	s.save("../other/b.spv", s.shader(4, 0))
	s.expect(others, client.Updated, "b.spv")
}

// rawEvents reads the stream as it is on the wire.
func (s *studio) rawEvents(lastID string) (next func() client.Event) {
	response, err := s.daemon.Do(s.Context(), client.Request{Path: "/v1/events", Header: map[string]string{"Last-Event-ID": lastID}})
	s.must(err)
	s.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func() (event client.Event) {
		for previous := ""; lines.Scan(); previous = lines.Text() {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				s.must(json.Unmarshal([]byte(data), &event))
				if previous != fmt.Sprint("id: ", event.Seq) {
					s.Errorf("%q comes before %s", previous, data)
				}
				return event
			}
		}
		s.Fatal("the stream has ended: ", lines.Err())
		return event
	}
}

func TestSubscriberResumes(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.watch()
	next := s.rawEvents("")
	s.save("a.spv", s.shader(1, 0))
	last := fmt.Sprint(next().Seq)
	s.save("b.spv", s.shader(2, 0))
	s.run("spvd", "sync")
	if event := s.rawEvents(last)(); event.Path != "b.spv" {
		t.Errorf("after %s came %+v", last, event)
	}
	s.run("spvd", "stop")
	if event := s.rawEvents(last)(); event.Type != client.Resync {
		t.Errorf("after a restart came %+v", event)
	}
}

func TestEventsOutliveTheDaemon(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.watch()
	events := s.subscribe("")
	s.killDaemon()
	s.expect(events, client.Resync, "")
	s.save("a.spv", s.shader(1, 0))
	s.expect(events, client.Updated, "a.spv")

	s.run("spvd", "stop")
	time.Sleep(200 * time.Millisecond) // Time for several tries to connect.
	if _, err := s.daemon.Status(t.Context()); !errors.Is(err, client.ErrNotRunning) {
		t.Errorf("the subscriber undid the stop: %v", err)
	}
	s.run("spvd", "sync")
	s.expect(events, client.Resync, "")
}

func TestForegroundWatch(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.save("a.spv", s.shader(1, 0))
	watch, lines := s.spawn("spvd", "watch", "src", "--out", "out")
	s.awaitLine(lines, "1 file, 0 hits, ")
	s.save("a.spv", s.shader(2, 1))
	s.awaitLine(lines, "updated "+filepath.Join("src", "a.spv")+": ")

	s.killDaemon()
	s.awaitLine(lines, "1 file, ")
	s.must(os.Remove(filepath.Join(s.src, "a.spv")))
	s.awaitLine(lines, "removed ")

	s.must(watch.Process.Kill())
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		status, err := s.daemon.Status(t.Context())
		s.must(err)
		if len(status.Watches) == 0 {
			break
		} else if time.Since(began) > studioPatience {
			t.Fatal("the watch outlives its command")
		}
	}

	watch, lines = s.spawn("spvd", "watch", "src")
	s.awaitLine(lines, "0 files, ")
	s.run("spvd", "stop")
	s.awaitLine(lines, "spvd: the watch has ended: the daemon has stopped")
	s.must(watch.Wait())
}

func TestEventsCommandAndProjectEdits(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.save("a.spv", s.shader(1, 0))
	s.run("spvd", "init", "src", "--out", "out")
	s.run("spvd", "watch", "--detach")
	_, lines := s.spawn("spvd", "events")
	for serial := 2; len(lines) == 0 && serial < 5000; serial++ { // Until it has subscribed.
		s.save("a.spv", s.shader(serial, 0))
		time.Sleep(10 * time.Millisecond)
	}
	awaitEvent := func(wanted func(client.Event) bool) {
		t.Helper()
		for done := false; !done; {
			var event client.Event
			s.must(json.Unmarshal([]byte(receiveSoon(s, lines)), &event))
			done = wanted(event)
		}
	}
	const root = "[[root]]\npath = 'src'\nout = 'out'\n"
	s.save("../spvd.toml", []byte(root+"[[recipe]]\nvariants.bare = ['--strip-debug']\n"))
	awaitEvent(func(e client.Event) bool {
		return e.Variant == "bare" && e.Output == filepath.Join(s.out, "a.bare.spv")
	})
	s.save("../spvd.toml", []byte(root+"oops\n"))
	awaitEvent(func(e client.Event) bool { return e.Type == client.Failed && e.Path == "spvd.toml" && e.Line == 4 })
}

func TestWatchKeepsTheDaemonAwake(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.watch()
	s.run("spvd", "stop")
	daemon, lines := s.spawn("spvd", "serve", "--idle-timeout", "1ms")
	s.awaitLine(lines, "time=")
	time.Sleep(1500 * time.Millisecond) // It checks once a second.
	if _, err := s.daemon.Status(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.run("spvd", "unwatch", "src")
	s.must(daemon.Wait())
}

// burst writes distinct shaders into new folders.
func (s *studio) burst(files int) {
	for i := range files {
		s.save(fmt.Sprintf("%d/%d/%d.spv", i/1000, i/50, i), s.shader(i, 0))
	}
}

// churn makes seeded changes to a few names, so that they meet often.
func (s *studio) churn(steps int) {
	random := rand.New(rand.NewPCG(1, 2))
	folder := func() string {
		return filepath.FromSlash([]string{"a", "b", "a/a", "a/b", "b/c/d", "c"}[random.IntN(6)])
	}
	file := func() string { return filepath.Join(folder(), fmt.Sprint(random.IntN(8), ".spv")) }
	in := func(name string) string { return filepath.Join(s.src, name) }
	for step := range steps {
		switch random.IntN(20) { // A step may fail, as for a name that is not there.
		case 0:
			_ = os.RemoveAll(in(folder()))
		case 1, 2:
			_ = os.Rename(in(folder()), in(folder()))
		case 3, 4, 5:
			_ = os.Rename(in(file()), in(file()))
		case 6, 7:
			_ = os.Remove(in(file()))
		default:
			s.save(file(), s.shader(step, 0))
		}
	}
}

func (s *studio) checkMirrorEqualsBuild() {
	s.Helper()
	read := func(folder string) map[string]string {
		tree := map[string]string{}
		s.must(fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(filepath.Join(folder, name))
			tree[name] = string(content)
			return err
		}))
		return tree
	}
	mirror := read(s.out)
	fresh := newStudio(s.TB)
	fresh.run("spvd", "build", s.src, "--out", "out")
	if built := read(fresh.out); !maps.Equal(mirror, built) {
		s.Fatalf("the mirror (%d names) differs from a fresh build (%d)", len(mirror), len(built))
	}
}

func TestMirrorEqualsABuild(t *testing.T) {
	t.Parallel()
	s := newStudio(t)
	s.watch()
	s.rawEvents("") // This subscriber stalls, with more events than its socket holds.
	events := s.subscribe("")
	const files = 1500
	s.burst(files)
	for updated := 0; updated < files; {
		if event := receiveSoon(s, events); event.Type == client.Updated {
			updated++
			if module, err := os.ReadFile(event.Output); err != nil || opt.Complete(module) != nil {
				t.Fatalf("%s is not whole (%v)", event.Output, err)
			}
		}
	}
	s.churn(1500)
	s.run("spvd", "sync")
	s.checkMirrorEqualsBuild()
}
