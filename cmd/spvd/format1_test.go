package main

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
)

// unpackFormat1 lays out what release ea25f57 left in the folder /studio: a cache with 7 entries, after
// 7 misses and a hit; an export of it; three detached watches, one of a project; their sources and mirrors.
// Only the paths are changed, to those of this desk.
func (d *desk) unpackFormat1() {
	archive, err := zip.OpenReader("testdata/format1.zip")
	d.must(err)
	defer archive.Close()
	d.must(os.CopyFS(d.work, archive))

	list, err := os.ReadFile(d.path("cache/watches.json"))
	d.must(err)
	list = regexp.MustCompile(`"/studio/[^"]*"`).ReplaceAllFunc(list, func(old []byte) []byte {
		moved, _ := json.Marshal(d.path(string(old[len(`"/studio/`) : len(old)-1])))
		return moved
	})
	d.must(os.WriteFile(d.path("cache/watches.json"), list, 0o600))
	for root, out := range map[string]string{"cached": "", "mirrored": "out", "game/shaders": "game/built"} {
		ledger := func(place func(string) string) string {
			folders := place(root) + "\x00"
			if out != "" {
				folders += place(out)
			}
			return d.path(fmt.Sprintf("cache/ledgers/%016x", xxhash.Sum64String(folders)))
		}
		d.must(os.Rename(ledger(func(name string) string { return "/studio/" + name }), ledger(d.path)))
	}
}

func (d *desk) checkFormat1Watches() {
	d.Helper()
	status, err := d.daemon.Status(d.Context())
	d.must(err)
	var got []client.Watch
	for _, watch := range status.Watches {
		got = append(got, watch.Watch)
	}
	want := []client.Watch{
		{Root: d.path("cached"), Flags: []string{"-O"}, Detach: true},
		{Root: d.path("game/shaders"), Out: d.path("game/built"), Project: d.path("game/spvd.toml"), Detach: true},
		{Root: d.path("mirrored"), Out: d.path("out"), Flags: []string{"-Os", "--strip-debug"}, Poll: true, Detach: true},
	}
	if !reflect.DeepEqual(got, want) {
		d.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestFolderOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.unpackFormat1()
	// With every source gone or broken, nothing new is stored or counted.
	for _, folder := range []string{"mirrored", "game/shaders"} {
		d.must(os.RemoveAll(d.path(folder)))
		d.must(os.Mkdir(d.path(folder), 0o777))
	}
	d.must(os.WriteFile(d.path("cached/mesh.vert.spv"), []byte("broken"), 0o666))
	d.must(os.WriteFile(d.path("out/tonemap.frag.spv"), []byte("the user's own"), 0o666))

	summary, err := d.daemon.Sync(t.Context(), "")
	d.must(err)
	d.checkFormat1Watches()
	stats, err := d.daemon.Stats(t.Context())
	d.must(err)
	if stats.Entries != 7 || stats.Lifetime.Misses != 7 || stats.Lifetime.Hits != 1 || len(summary.Failures) != 1 {
		t.Errorf("got %+v and %+v", stats, summary)
	}
	if result, err := d.daemon.Get(t.Context(), d.path("cached/mesh.vert.spv"), ""); err != nil || result.Stale == "" || len(result.Module) != 2940 {
		t.Errorf("the last good result, which only the old store has: %v", err)
	}
	if left := d.tree("out", "game/built"); !reflect.DeepEqual(left, map[string]string{filepath.Join("out", "tonemap.frag.spv"): "the user's own"}) {
		t.Errorf("the mirrors hold %q", left)
	}
	for _, old := range []string{"watches.json", "ledgers", "history"} {
		if _, err := os.Stat(d.path("cache/" + old)); err == nil {
			t.Errorf("%s is still there", old)
		}
	}

	d.useCache(d.path("another"))
	d.run("spvd", "cache", "import", "export")
	if stats, err := d.daemon.Stats(t.Context()); err != nil || stats.Entries != 7 {
		t.Errorf("after the import: %+v, %v", stats, err)
	}
}

func TestKillsDoNotSpoilTheMigration(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.unpackFormat1()
	d.must(os.Remove(d.path("mirrored/fx/particles.comp.spv")))
	for wait := time.Duration(0); ; wait += 250*time.Microsecond + wait/8 {
		daemon := d.command("spvd", "serve")
		d.must(daemon.Start())
		time.Sleep(wait)
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
		if _, err := os.Stat(d.path("cache/watches.json")); err != nil {
			break
		} else if wait > time.Minute {
			t.Fatal("no daemon gets as far as the watches")
		}
	}
	d.run("spvd", "sync")
	d.checkFormat1Watches()
	if stats, err := d.daemon.Stats(t.Context()); err != nil || stats.Lifetime.Misses < 7 || stats.Entries < 7 {
		t.Errorf("got %+v, %v", stats, err)
	}
	if mirror := d.tree("out"); len(mirror) != 1 {
		t.Errorf("the mirror has %d files", len(mirror))
	}
}
