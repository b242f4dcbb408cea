package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/project"
)

func TestPartialWritesAreNeverAnnounced(t *testing.T) {
	f := newFixture(t)
	f.delays = delays{module: time.Hour, removal: time.Hour}
	f.write("a.spv", module(1))
	f.begin()
	f.checkEvents("updated a.spv")

	// As CMake does: empty it, unlink it, and write it again in pieces.
	f.write("a.spv", nil)
	f.lookAt("a.spv")
	f.must(os.Remove(f.path("a.spv")))
	f.lookAt("a.spv")
	file, err := os.Create(f.path("a.spv"))
	f.must(err)
	defer file.Close()
	for piece := range slices.Chunk(module(2), 20) {
		f.checkMirror(serials{"a.spv": 1})
		_, err := file.Write(piece)
		f.must(err)
		f.lookAt("a.spv")
	}
	if event := f.checkEvents("updated a.spv")[0]; event.InterfaceChanged || event.Output != filepath.Join(f.out, "a.spv") {
		t.Errorf("got %+v", event)
	}
	f.checkMirror(serials{"a.spv": 2})
}

func TestBrokenSourceKeepsItsLastGoodResult(t *testing.T) {
	f := newFixture(t)
	f.write("a.spv", module(1))
	f.begin()
	f.checkEvents("updated a.spv")

	f.write("a.spv", module(2)[:400])
	f.write("b.spv", module(3))
	summary := f.sync()
	if len(summary.Failures) != 1 || summary.Failures[0].Path != f.path("a.spv") || summary.Files != 1 {
		t.Errorf("got %+v", summary)
	}
	f.checkMirror(serials{"a.spv": 1, "b.spv": 3})
	if got, stale := f.get("a.spv"); stale == "" || got != 1 {
		t.Errorf("Get: %d, stale %q", got, stale)
	}
	f.await("the failure", func() bool { return f.Status().Failed == 1 })

	f.write("a.spv", module(4))
	if summary := f.sync(); len(summary.Failures) != 0 {
		t.Errorf("got %+v", summary)
	}
	f.checkMirror(serials{"a.spv": 4, "b.spv": 3})
}

func TestFailureIsAnnouncedOnce(t *testing.T) {
	f := newFixture(t)
	f.write("a.spv", []byte("#version 450\nvoid main() {}\n"))
	f.begin()
	if event := f.checkEvents("failed a.spv")[0]; event.Error == "" {
		t.Error("the event has no cause")
	}
	f.checkEvents()
	if _, err := f.Get(t.Context(), "a.spv", "", nil); err == nil {
		t.Error("Get gave a result")
	}
	f.must(os.Remove(f.path("a.spv")))
	f.checkEvents("removed a.spv")
}

func TestOnlyNewResultsAreAnnounced(t *testing.T) {
	for _, mirrored := range []bool{true, false} {
		t.Run(fmt.Sprint("mirrored=", mirrored), func(t *testing.T) {
			f := newFixture(t)
			if f.delays = defaultDelays; !mirrored {
				f.out = ""
			}
			replace := func(module []byte) {
				f.write("draft", module)
				f.rename("draft", "a.spv")
			}
			replace(module(1))
			f.begin()
			if event := f.checkEvents("updated a.spv")[0]; !event.InterfaceChanged {
				t.Error("a first result must ask for a new layout")
			}
			sameResult := module(1)
			sameResult[16] = 1
			replace(sameResult)
			f.checkEvents()
			replace(module(2))
			if event := f.checkEvents("updated a.spv")[0]; event.InterfaceChanged {
				t.Errorf("got %+v", event)
			}
			replace(sample("lit.frag", 3))
			if event := f.checkEvents("updated a.spv")[0]; !event.InterfaceChanged || len(event.Changes) < 2 {
				t.Errorf("got %+v", event)
			}
		})
	}
}

func TestChangesWhileNoOneWatched(t *testing.T) {
	f := newFixture(t)
	odd := "sub/deep/it's é.spv"
	for i, name := range []string{"same.spv", "edited.spv", odd, "replaced.spv"} {
		f.write(name, module(uint32(i+1)))
	}
	f.begin()
	f.checkEvents("updated same.spv", "updated edited.spv", "updated "+odd, "updated replaced.spv")
	f.Close()
	untouched, err := os.Stat(filepath.Join(f.out, "same.spv"))
	f.must(err)

	f.write("edited.spv", module(5))
	f.must(os.RemoveAll(f.path("sub")))
	f.must(os.Remove(f.path("replaced.spv")))
	f.must(os.WriteFile(filepath.Join(f.out, "replaced.spv"), module(6), 0o666))
	f.must(os.WriteFile(filepath.Join(f.out, "foreign.spv"), module(7), 0o666))

	f.begin()
	f.checkEvents("updated edited.spv", "removed "+odd, "removed replaced.spv")
	f.checkMirror(serials{"same.spv": 1, "edited.spv": 5, "replaced.spv": 6, "foreign.spv": 7})
	if now, err := os.Stat(filepath.Join(f.out, "same.spv")); err != nil || !os.SameFile(now, untouched) {
		t.Errorf("an output that was right was written again (%v)", err)
	}
}

func TestDeletedMirrorIsRestored(t *testing.T) {
	f := newFixture(t)
	f.write("sub/a.spv", module(1))
	f.begin()
	f.checkEvents("updated sub/a.spv")
	f.must(os.Rename(f.out, f.out+".old"))
	f.checkEvents()
	f.checkMirror(serials{"sub/a.spv": 1})
}

func TestFailedWriteIsAFailureAndIsTriedAgain(t *testing.T) {
	f := newFixture(t)
	f.write("a.spv", module(1))
	obstacle := filepath.Join(f.out, "a.spv")
	f.must(os.MkdirAll(filepath.Join(obstacle, "folder"), 0o777))
	f.begin()
	if event := f.checkEvents("failed a.spv")[0]; !strings.Contains(event.Error, "cannot write "+obstacle) {
		t.Errorf("got %+v", event)
	}
	if got, stale := f.get("a.spv"); got != 1 || stale != "" {
		t.Errorf("Get: %d, stale %q", got, stale)
	}
	f.must(os.Rename(obstacle, f.out+".old"))
	f.checkEvents("updated a.spv")
	f.checkMirror(serials{"a.spv": 1})
}

func TestOutputInsideTheSource(t *testing.T) {
	f := newFixture(t)
	f.out = f.path("out")
	f.write("a.spv", module(1))
	f.begin()
	f.checkEvents("updated a.spv")
	f.checkEvents()
	f.checkMirror(serials{"a.spv": 1})
}

func TestSourcesAreNeverOverwritten(t *testing.T) {
	f := newFixture(t)
	f.out = filepath.Dir(f.src)
	f.write("a.spv", module(1))
	f.write("src/a.spv", module(2)) // Its output would be the file above.
	f.write("../linked.spv", module(3))
	f.link("../linked.spv", "linked.spv")
	f.begin()
	f.checkEvents("updated a.spv", "failed src/a.spv", "failed linked.spv")
	f.checkMirror(serials{"a.spv": 1, "linked.spv": 3, "src/a.spv": 1, "src/src/a.spv": 2, "src/linked.spv": 3})
}

func TestOverlapsThatArise(t *testing.T) {
	f := newFixture(t)
	f.write("a.spv", module(1))
	f.write("b.spv", module(2))
	f.begin()
	f.checkEvents("updated a.spv", "updated b.spv")

	f.link("../../out/a.spv", "reads-output.spv")
	f.checkEvents("updated reads-output.spv")
	f.write("a.spv", module(3))
	f.link("b.spv", "../../out/c.spv")
	f.write("c.spv", module(4))
	f.checkEvents("failed a.spv", "failed c.spv")
	f.checkMirror(serials{"a.spv": 1, "b.spv": 2, "c.spv": 2, "reads-output.spv": 1})

	f.must(errors.Join(os.Remove(f.path("reads-output.spv")), os.Remove(filepath.Join(f.out, "c.spv"))))
	f.checkEvents("removed reads-output.spv", "updated a.spv", "updated c.spv")
	f.checkMirror(serials{"a.spv": 3, "b.spv": 2, "c.spv": 4})
}

func TestOutputThatCannotBeDeletedGoesLater(t *testing.T) {
	f := newFixture(t)
	f.write("a.spv", module(1))
	f.begin()
	f.checkEvents("updated a.spv")
	output := filepath.Join(f.out, "a.spv")
	f.must(errors.Join(os.Chmod(output, 0o444), os.Remove(f.path("a.spv"))))
	f.checkEvents("removed a.spv")
	f.Close()
	f.begin()
	f.checkEvents()
	f.checkMirror(serials{"a.spv": 1})
	f.must(os.Chmod(output, 0o666))
	f.checkEvents()
	f.checkMirror(serials{})
}

func TestFailureByChanceIsTriedAgainOnRequest(t *testing.T) {
	f := newFixture(t)
	f.write("a.spv", module(1))
	f.outage.Store(true)
	f.begin()
	f.checkEvents("failed a.spv")
	f.outage.Store(false)
	f.checkEvents("updated a.spv")
}

func TestLinks(t *testing.T) {
	f := newFixture(t)
	f.write("sub/a.spv", module(1))
	f.write("../outside.spv", module(2))
	f.link("..", "sub/up")
	f.link("loop.spv", "loop.spv")
	f.link("sub", "folder.spv")
	f.link("../outside.spv", "file.spv")
	f.begin()
	f.checkEvents("updated sub/a.spv", "updated file.spv", "failed loop.spv")

	f.write("../outside.spv", module(3))
	f.rename("sub", "../moved")
	f.link("../moved", "sub")
	f.sync()
	f.checkMirror(serials{"file.spv": 3})
}

func TestGetMakesAnEvictedResultAgain(t *testing.T) {
	f := newFixture(t)
	f.out = ""
	f.write("a.spv", module(1))
	f.begin()
	f.sync()
	f.lock.Lock()
	clear(f.cache)
	f.lock.Unlock()
	if got, _ := f.get("a.spv"); got != 1 {
		t.Errorf("Get: %d", got)
	}
	f.write("a.spv", module(2))
	if got, _ := f.get("a.spv"); got != 2 {
		t.Errorf("Get after a write: %d", got)
	}
	f.must(os.Remove(f.path("a.spv")))
	if _, err := f.Get(t.Context(), "a.spv", "", nil); !errors.Is(err, project.ErrNoSource) {
		t.Errorf("Get after a deletion: %v", err)
	}
}

func TestEditOvertakesAScan(t *testing.T) {
	f := newFixture(t)
	for i := range 50 {
		f.write(fmt.Sprintf("%02d.spv", i), module(1))
	}
	f.before = func(ctx context.Context, who engine.Caller, _ []byte) {
		if who.Priority == engine.Bulk {
			<-ctx.Done()
		}
	}
	f.begin()
	f.await("the scan", func() bool { return f.Status().Waiting == 50 })
	f.write("new.spv", module(2))
	f.write("40.spv", module(3))
	f.awaitMirror(serials{"new.spv": 2, "40.spv": 3})
	f.write("../folder/new.spv", module(4))
	f.rename("../folder", "folder")
	f.awaitMirror(serials{"new.spv": 2, "40.spv": 3, "folder/new.spv": 4})
}

func TestLaterWriteSupersedesARunningJob(t *testing.T) {
	f := newFixture(t)
	var stuck atomic.Bool
	f.before = func(ctx context.Context, _ engine.Caller, module []byte) {
		if serialOf(module) == 1 {
			stuck.Store(true)
			<-ctx.Done()
		}
	}
	f.write("a.spv", module(1))
	f.begin()
	f.await("the first job", stuck.Load)
	f.write("a.spv", module(2))
	f.awaitMirror(serials{"a.spv": 2})
}

func TestSyncReturnsWhileAFileNeverRests(t *testing.T) {
	f := newFixture(t)
	var serial atomic.Uint32
	f.before = func(context.Context, engine.Caller, []byte) {
		_ = os.WriteFile(f.path("a.spv"), module(serial.Add(1)), 0o666)
	}
	f.write("a.spv", module(serial.Add(1)))
	f.begin()
	f.sync()
	if got := slices.Collect(maps.Keys(list(f.out))); !slices.Contains(got, "a.spv") {
		t.Errorf("the mirror has %v", got)
	}
}
