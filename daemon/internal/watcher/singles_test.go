package watcher

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/spvd/spvd/client/files/systest"
)

// awaitChange does something, and waits for a report on path that came after that began.
func awaitChange(t *testing.T, r *recorder, path string, do func() error) {
	t.Helper()
	r.changed.Delete(path)
	must(t, do())
	await(t, path, func() {}, &r.changed)
}

func awaitEntry(t *testing.T, r *recorder, path string) {
	t.Helper()
	await(t, path, func() { must(t, os.WriteFile(path, []byte("x"), 0o666)) }, &r.changed)
}

func TestSingleFoldersAppearAndAreReplaced(t *testing.T) {
	for _, inTree := range []bool{false, true} {
		t.Run(fmt.Sprint("inTree=", inTree), func(t *testing.T) {
			w, r := startWatcher(t, func(*Watcher) {})
			top := t.TempDir()
			if inTree {
				systest.NotUnderWine(t, "now and then gives no events from a new folder below the watched one")
				top = w.Root
			}
			folder := filepath.Join(top, "sdk", "include")
			awaitChange(t, r, folder, func() error { w.Add(folder); return nil })
			awaitChange(t, r, folder, func() error { return os.MkdirAll(folder, 0o777) })
			awaitEntry(t, r, filepath.Join(folder, "first.glsl"))
			awaitChange(t, r, folder, func() error { return os.Rename(folder, folder+".old") })
			must(t, os.Mkdir(folder, 0o777))
			awaitEntry(t, r, filepath.Join(folder, "second.h"))
			awaitChange(t, r, folder, func() error { return os.RemoveAll(folder) })
		})
	}
}

func TestRootCanBeASingleFolderToo(t *testing.T) {
	w, r := startWatcher(t, func(*Watcher) {})
	w.Add(w.Root)
	awaitEntry(t, r, w.abs("a.h"))
	awaitEvent(t, w, r, "a.spv")
}

func TestRescanCoversSingleFoldersUntilTheyAreDropped(t *testing.T) {
	for _, poll := range []bool{false, true} {
		w, r := startWatcher(t, func(w *Watcher) { w.Poll = poll })
		folder := t.TempDir()
		reported := func() bool {
			r.changed.Clear()
			must(t, w.Rescan(t.Context()))
			_, ok := r.changed.Load(folder)
			return ok
		}
		w.Add(folder)
		for range 2 {
			if !reported() {
				t.Errorf("poll %v: a rescan passed over the folder", poll)
			}
		}
		w.Drop(folder)
		if reported(); reported() {
			t.Errorf("poll %v: a dropped folder was reported", poll)
		}
	}
}

func TestEachSpellingOfASingleFolderGetsEvents(t *testing.T) {
	w, r := startWatcher(t, func(*Watcher) {})
	folder, other, link := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "link")
	systest.Symlink(t, folder, link)
	w.Add(folder)
	w.Add(link)
	awaitEntry(t, r, filepath.Join(folder, "a.h"))
	awaitEntry(t, r, filepath.Join(link, "b.h"))
	w.Drop(folder)
	awaitEntry(t, r, filepath.Join(link, "c.h"))
	must(t, os.Remove(link))
	systest.Symlink(t, other, link)
	awaitEntry(t, r, filepath.Join(link, "d.h"))
}
