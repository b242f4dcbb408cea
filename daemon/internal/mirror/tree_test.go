package mirror

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"testing"
)

func withEventsAndPolling(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for _, poll := range []bool{false, true} {
		t.Run(fmt.Sprint("poll=", poll), func(t *testing.T) {
			f := newFixture(t)
			f.poll = poll
			test(f)
		})
	}
}

func TestFoldersComeMoveAndGo(t *testing.T) {
	withEventsAndPolling(t, func(f *fixture) {
		f.begin()
		f.sync()
		f.write("a/deep/x.spv", module(1))
		f.write("b/deep/x.spv", module(2))
		f.awaitMirror(serials{"a/deep/x.spv": 1, "b/deep/x.spv": 2})

		f.rename("a", "swap")
		f.rename("b", "a")
		f.rename("swap", "b")
		f.awaitMirror(serials{"a/deep/x.spv": 2, "b/deep/x.spv": 1})
		f.write("a/deep/y.spv", module(3))
		f.rename("b", "../outside")
		f.awaitMirror(serials{"a/deep/x.spv": 2, "a/deep/y.spv": 3})

		// A folder takes the place of a file, and the other way round.
		f.must(os.Remove(f.path("a/deep/x.spv")))
		f.rename("../outside", "a/deep/x.spv")
		f.awaitMirror(serials{"a/deep/x.spv/deep/x.spv": 1, "a/deep/y.spv": 3})
		f.must(os.RemoveAll(f.path("a/deep/x.spv")))
		f.write("a/deep/x.spv", module(4))
		f.awaitMirror(serials{"a/deep/x.spv": 4, "a/deep/y.spv": 3})
	})
}

func TestPruningGoesPastAFolderThatIsGone(t *testing.T) {
	f := newFixture(t)
	f.write("a/b/x.spv", module(1))
	f.write("kept.spv", module(2))
	f.begin()
	f.sync()
	f.Close()
	f.must(os.RemoveAll(f.path("a")))
	f.must(os.RemoveAll(filepath.Join(f.out, "a", "b")))
	f.begin()
	f.sync()
	f.checkMirror(serials{"kept.spv": 2})
}

func TestRootIsReplaced(t *testing.T) {
	withEventsAndPolling(t, func(f *fixture) {
		f.write("a.spv", module(1))
		f.begin()
		f.awaitMirror(serials{"a.spv": 1})

		f.must(os.RemoveAll(f.src))
		f.awaitMirror(serials{})
		f.write("b.spv", module(2))
		f.awaitMirror(serials{"b.spv": 2})

		ancestor := filepath.Dir(f.src)
		f.must(os.Rename(ancestor, ancestor+".old"))
		f.write("c.spv", module(3))
		f.awaitMirror(serials{"c.spv": 3})
	})
}

func TestRandomChanges(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			withEventsAndPolling(t, func(f *fixture) {
				random := rand.New(rand.NewPCG(seed, 0))
				folder := func() string {
					name := "."
					for range random.IntN(4) {
						name = path.Join(name, string(rune('a'+random.IntN(3))))
					}
					return f.path(name)
				}
				file := func() string { return filepath.Join(folder(), fmt.Sprint(random.IntN(3), ".spv")) }
				f.begin()
				for step := range uint32(600) {
					// Many of these fail, as for a name that is not there.
					switch name, dir := file(), folder(); random.IntN(12) {
					case 0:
						_ = os.Remove(name)
					case 1, 2:
						_ = os.Rename(name, file())
					case 3, 4:
						_ = os.Rename(dir, folder())
					case 5:
						_ = os.RemoveAll(filepath.Join(dir, "a"))
					default:
						_ = os.MkdirAll(filepath.Dir(name), 0o777)
						_ = os.WriteFile(name, module(step+1), 0o666)
					}
					if step%100 == 99 {
						f.sync()
						want := list(f.src)
						maps.DeleteFunc(want, func(_ string, serial uint32) bool { return serial == 0 })
						f.checkMirror(want)
					}
				}
			})
		})
	}
}
