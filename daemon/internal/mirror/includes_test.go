package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/shader"
)

// compileToy compiles a language that is quick and never changes: the serial of a module is the sum of the
// numbers in its source and its defines. A word that ends in ".h" is an include, sought beside the includer
// and then in "../include". A word with "#" is a comment, and any other a mistake.
// The tests of the commands use real compilers.
func (f *fixture) compileToy(_ context.Context, _ engine.Caller, job shader.Job) (*shader.Result, error) {
	f.lock.Lock()
	f.compiled = append(f.compiled, strings.Join(append([]string{filepath.ToSlash(job.Source)}, job.Defines...), " "))
	gate := f.gate
	f.lock.Unlock()
	if gate != nil {
		<-gate
	}
	result, serial := &shader.Result{}, 0
	var mistake error
	var visit func(path string) bool
	visit = func(path string) bool {
		text, content := read(path)
		if result.Inputs = append(result.Inputs, compile.Input{Path: path, Hash: content.sum, Absent: content.absent}); content.absent {
			return false
		}
		for word := range strings.FieldsSeq(string(text)) {
			if number, err := strconv.Atoi(word); err == nil {
				serial += number
			} else if word[0] != '#' && (!strings.HasSuffix(word, ".h") || !visit(filepath.Join(path, "..", word)) && !visit(f.path("../include/"+word))) {
				mistake = fmt.Errorf("%w: %s", shader.ErrRefused, word)
			}
		}
		return true
	}
	visit(filepath.Join(job.Dir, job.Source))
	for _, define := range job.Defines {
		number, err := strconv.Atoi(define[strings.Index(define, "=")+1:])
		serial, mistake = serial+number, errors.Join(mistake, err)
	}
	result.Module = module(uint32(serial))
	return result, mistake
}

func newToyFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.command = []string{"glslc"}
	return f
}

// save replaces a file at one stroke.
func (f *fixture) save(name, text string) {
	f.Helper()
	f.write(name+"~", []byte(text))
	f.rename(name+"~", name)
}

// takeCompiled returns what has been compiled since its last call.
func (f *fixture) takeCompiled() []string {
	f.lock.Lock()
	defer f.lock.Unlock()
	compiled := f.compiled
	f.compiled = nil
	return compiled
}

func TestIncludesComeShadowAndGo(t *testing.T) {
	withEventsAndPolling(t, func(f *fixture) {
		f.command = []string{"glslc"}
		f.save("a.frag", "1 x.h")
		f.save("sub/b.frag", "2 x.h")
		f.save("c.frag", "3")
		f.begin()
		f.checkEvents("failed a.frag", "failed sub/b.frag", "updated c.frag")

		f.save("../include/x.h", "10")
		f.awaitMirror(serials{"a.frag.spv": 11, "sub/b.frag.spv": 12, "c.frag.spv": 3})
		f.save("sub/x.h", "20 y.h")
		f.save("../include/y.h", "100")
		f.awaitMirror(serials{"a.frag.spv": 11, "sub/b.frag.spv": 122, "c.frag.spv": 3})
		f.must(os.Remove(f.path("sub/x.h")))
		f.awaitMirror(serials{"a.frag.spv": 11, "sub/b.frag.spv": 12, "c.frag.spv": 3})

		f.save("../other/x.h", "30")
		f.rename("../include", "../old")
		f.rename("../other", "../include")
		f.awaitMirror(serials{"a.frag.spv": 31, "sub/b.frag.spv": 32, "c.frag.spv": 3})
	})
}

func TestEditRebuildsOnlyItsUsers(t *testing.T) {
	f := newToyFixture(t)
	f.save("a.frag", "1 x.h")
	f.save("b.frag", "2 y.h")
	f.save("x.h", "10")
	f.save("y.h", "20")
	f.begin()
	f.checkEvents("updated a.frag", "updated b.frag")
	f.takeCompiled()

	f.save("x.h", "10 #comment")
	f.checkEvents()
	f.save("x.h", "30")
	f.save("y.h", "20")
	f.checkEvents("updated a.frag")
	if compiled := f.takeCompiled(); slices.Contains(compiled, "b.frag") {
		t.Errorf("compiled %v", compiled)
	}

	f.save("a.frag", "1")
	f.checkEvents("updated a.frag")
	f.takeCompiled()
	f.save("x.h", "40")
	f.checkEvents()
	if compiled := f.takeCompiled(); compiled != nil {
		t.Errorf("compiled %v", compiled)
	}
}

func TestLinkedIncludeIsFollowed(t *testing.T) {
	f := newToyFixture(t)
	f.save("a.frag", "x.h")
	f.save("../far/real.h", "1")
	f.link("../far/real.h", "x.h")
	f.begin()
	f.awaitMirror(serials{"a.frag.spv": 1})
	f.save("../far/real.h", "2")
	f.awaitMirror(serials{"a.frag.spv": 2})
}

func TestRepairIsAnnouncedEvenWithTheOldBytes(t *testing.T) {
	f := newToyFixture(t)
	f.save("a.frag", "x.h")
	f.save("x.h", "1")
	f.begin()
	f.checkEvents("updated a.frag")
	for _, restart := range []bool{false, true} {
		f.save("x.h", "oops")
		f.checkEvents("failed a.frag")
		if got, stale := f.get("a.frag"); got != 1 || !strings.Contains(stale, "oops") {
			t.Errorf("Get: %d, stale %q", got, stale)
		}
		if restart {
			f.Close()
		}
		if f.save("x.h", "1"); restart {
			f.begin()
		}
		if event := f.checkEvents("updated a.frag")[0]; !event.LayoutCompatible || event.InterfaceChanged {
			t.Errorf("got %+v", event)
		}
	}
}

// An empty or missing include can give a module too, so it is not enough to hold failures back.
func TestStatesInTheMiddleOfASaveAreNotPublished(t *testing.T) {
	f := newToyFixture(t)
	f.delays = delays{removal: time.Hour, writer: time.Hour}
	f.save("a.frag", "x.h")
	f.save("x.h", "1")
	f.save("../include/x.h", "1000")
	f.begin()
	f.checkEvents("updated a.frag")

	f.rename("x.h", "x.h~")
	f.lookAt("a.frag")
	f.write("x.h", nil)
	f.lookAt("a.frag")
	f.save("x.h", "2")
	f.checkEvents("updated a.frag")
	f.checkMirror(serials{"a.frag.spv": 2})

	if runtime.GOOS == "linux" { // Only there can spvd see that a file is open.
		file, err := os.Create(f.path("x.h"))
		f.must(err)
		for _, piece := range []string{"3", "0 ", "#end"} {
			_, err := file.WriteString(piece)
			f.must(err)
			f.lookAt("a.frag")
		}
		f.must(file.Close())
		f.awaitMirror(serials{"a.frag.spv": 30})
		f.checkEvents("updated a.frag")
	}
}

func TestEditDuringACompileOfANewInclude(t *testing.T) {
	f := newToyFixture(t)
	f.save("a.frag", "x.h")
	f.save("../include/x.h", "1")
	f.before = func(_ context.Context, _ engine.Caller, module []byte) {
		if serialOf(module) == 1 {
			f.save("../include/x.h", "2")
		}
	}
	f.begin()
	f.awaitMirror(serials{"a.frag.spv": 2})
}

func TestPermutationsOnDemand(t *testing.T) {
	f := newToyFixture(t)
	f.save("a.frag", "1")
	f.begin()
	if got, _ := f.get("a.frag", "N=10"); got != 11 {
		t.Errorf("got %d", got)
	}
	f.checkEvents("updated a.frag", "updated a.frag")
	if _, err := f.Get(t.Context(), "a.frag", "", []string{"N=slip"}); err == nil || len(f.sync().Failures) > 0 {
		t.Errorf("a client's slip gives %v, and sync %v", err, f.sync().Failures)
	}
	f.Close()
	f.events = nil

	f.save("a.frag", "2")
	f.begin()
	events := f.checkEvents("updated a.frag", "updated a.frag", "removed a.frag")
	for _, event := range events {
		if event.Variant == "N=10" && (event.Output != "" || !slices.Equal(event.Defines, []string{"N=10"})) {
			t.Errorf("got %+v", event)
		}
	}
	f.checkMirror(serials{"a.frag.spv": 2})
	f.must(os.Remove(f.path("a.frag")))
	f.checkEvents("removed a.frag", "removed a.frag")
}

func TestFetchedResultsGoFirst(t *testing.T) {
	f := newToyFixture(t)
	for i := range 60 {
		f.save(fmt.Sprintf("%02d.frag", i), "x.h")
	}
	f.save("x.h", "1")
	f.begin()
	f.sync()
	f.get("37.frag")
	f.sync()
	f.takeCompiled()

	// The jobs that start first are held, so that no later one can overtake them by chance.
	held := make(chan struct{})
	f.lock.Lock()
	f.gate = held
	f.lock.Unlock()
	f.save("x.h", "2")
	var first []string
	f.await("the first jobs", func() bool {
		first = append(first, f.takeCompiled()...)
		return slices.Contains(first, "37.frag")
	})
	close(held)
	if len(first) > 5 {
		t.Errorf("the first to be compiled are %v", first)
	}
}
