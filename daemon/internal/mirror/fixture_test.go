package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/client/files/systest"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/publish"
	"github.com/spvd/spvd/daemon/internal/state"
	"github.com/spvd/spvd/store"
)

const patience = 30 * time.Second

var discard = slog.New(slog.DiscardHandler)

// fixture is a mirror of real folders. Its optimizer only clears the header's
// last word, so that a test can tell which source an output was made of.
type fixture struct {
	*testing.T
	*Mirror
	src, out string
	state    *state.State
	command  []string // If it is set, the sources are texts for compileToy.
	poll     bool
	delays   delays
	before   func(context.Context, engine.Caller, []byte) // Runs in each call of the optimizer.
	outage   atomic.Bool                                  // Makes the optimizer time out.

	lock     sync.Mutex
	cache    map[store.Key][]byte
	events   []client.Event
	gate     chan struct{} // If it is set, each compile waits for it.
	compiled []string      // The sources and defines, in the order in which they were compiled.
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	dir := files.Real(t.TempDir())
	f := &fixture{
		T: t, src: filepath.Join(dir, "tree", "src"), out: filepath.Join(dir, "out"),
		delays: delays{module: 20 * time.Millisecond, compile: 20 * time.Millisecond, removal: 10 * time.Millisecond},
		cache:  map[store.Key][]byte{},
	}
	f.must(os.MkdirAll(f.src, 0o777))
	var err error
	f.state, err = state.Open(t.TempDir(), discard)
	f.must(err)
	t.Cleanup(func() { f.must(f.state.Close()) })
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) begin() {
	p, err := project.Plain(project.Folder{Path: f.src, Out: f.out, Compile: f.command, Dir: f.src, Poll: f.poll})
	f.must(err)
	f.Mirror = start(p.Roots[0], publish.OpenLedger(f.state, f.src, f.out, discard), Services{
		Compile:  f.compileToy,
		Guard:    p.NewGuard(nil),
		Optimize: f.optimize,
		Recall: func(key store.Key) ([]byte, bool) {
			f.lock.Lock()
			defer f.lock.Unlock()
			return f.cache[key], f.cache[key] != nil
		},
		Announce: func(event client.Event) {
			f.lock.Lock()
			defer f.lock.Unlock()
			f.events = append(f.events, event)
		},
		Workers: 2,
		Log:     discard,
	}, f.delays)
	f.Cleanup(f.Close)
}

func (f *fixture) optimize(ctx context.Context, who engine.Caller, module []byte, _ []string) (engine.Result, error) {
	if f.before != nil {
		f.before(ctx, who, module)
	}
	if f.outage.Load() {
		return engine.Result{}, engine.ErrTimeout
	}
	result := engine.Result{Output: engine.Output{Data: slices.Clone(module)}, Key: sha256.Sum256(module)}
	clear(result.Data[16:20])
	f.lock.Lock()
	defer f.lock.Unlock()
	f.cache[result.Key] = result.Data
	return result, ctx.Err()
}

// sample returns a sample shader with a serial number in place of its generator.
func sample(name string, serial uint32) []byte {
	module, err := os.ReadFile("../../../docs/samples/" + name + ".spv")
	if err != nil {
		panic(err)
	}
	binary.LittleEndian.PutUint32(module[8:], serial)
	return module
}

func module(serial uint32) []byte { return sample("tonemap.frag", serial) }

func serialOf(module []byte) uint32 { return binary.LittleEndian.Uint32(module[8:]) }

func (f *fixture) path(name string) string { return filepath.Join(f.src, filepath.FromSlash(name)) }

func (f *fixture) write(name string, content []byte) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	f.must(os.WriteFile(f.path(name), content, 0o666))
}

func (f *fixture) rename(from, to string) {
	f.Helper()
	err := os.Rename(f.path(from), f.path(to))
	for tries := 0; files.InUse(err) && tries < 100; tries++ { // Windows refuses in the instant that anyone reads the file.
		time.Sleep(time.Millisecond)
		err = os.Rename(f.path(from), f.path(to))
	}
	f.must(err)
}

func (f *fixture) link(target, name string) {
	f.Helper()
	systest.Symlink(f.T, target, f.path(name))
}

func (f *fixture) sync() client.Summary {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	defer cancel()
	f.must(f.Sync(ctx))
	var summary client.Summary
	f.Summarize(&summary)
	return summary
}

// serials lists the modules below a folder. Anything else there, an empty folder too, has the serial 0.
type serials map[string]uint32

func list(folder string) serials {
	found := serials{}
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(filepath.Join(folder, name)); len(content) >= 20 {
			found[name] = serialOf(content)
		} else if entries, _ := os.ReadDir(filepath.Join(folder, name)); len(entries) == 0 && name != "." {
			found[name] = 0
		}
		return nil
	})
	return found
}

func (f *fixture) await(what string, condition func() bool) {
	f.Helper()
	for began := time.Now(); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > patience {
			f.Fatalf("still waiting for %s; the mirror has %v", what, list(f.out))
		}
	}
}

// awaitMirror waits without Sync, so it shows that changes are noticed.
func (f *fixture) awaitMirror(want serials) {
	f.Helper()
	f.await("the mirror to follow", func() bool { return maps.Equal(list(f.out), want) })
}

func (f *fixture) checkMirror(want serials) {
	f.Helper()
	if got := list(f.out); !maps.Equal(got, want) {
		f.Fatalf("the mirror has %v, want %v", got, want)
	}
}

// checkEvents syncs, and compares the events since its last call with lines of "type path" in any order.
func (f *fixture) checkEvents(want ...string) []client.Event {
	f.Helper()
	f.sync()
	f.lock.Lock()
	events := f.events
	f.events = nil
	f.lock.Unlock()
	var got []string
	for _, event := range events {
		got = append(got, string(event.Type)+" "+event.Path)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		f.Fatalf("events:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return events
}

// lookAt makes the mirror look at a file now.
func (f *fixture) lookAt(name string) {
	f.mu.Lock()
	done := f.hurry(f.source(name)[""])
	f.mu.Unlock()
	<-done
}

// get returns the serial of a result, and why it is stale.
func (f *fixture) get(name string, defines ...string) (serial uint32, stale string) {
	f.Helper()
	result, err := f.Get(f.Context(), name, "", defines)
	f.must(err)
	return serialOf(result.Module), result.Stale
}
