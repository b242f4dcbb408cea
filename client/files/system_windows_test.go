package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spvd/spvd/client/files/systest"
)

func TestAFileThatAGameHasOpenIsTriedAgain(t *testing.T) {
	enter(t, "file")
	for _, change := range []func(Writer) error{
		func(w Writer) error { return w.Write("file", []byte("new")) },
		func(w Writer) error { return w.Remove("file") },
	} {
		game, err := os.Open("file")
		must(t, err)
		if err := change(Writer{Patience: time.Millisecond}); !InUse(err) {
			t.Errorf("got %v", err)
		}
		time.AfterFunc(50*time.Millisecond, func() { game.Close() })
		must(t, change(Writer{Patience: time.Minute}))
	}
	if entries, err := ReadDir("."); err != nil || len(entries) > 0 {
		t.Errorf("%v is left (%v)", entries, err)
	}
}

func TestSpellingsOfAPathFoldToOne(t *testing.T) {
	top := enter(t, "Shaders/Lit.frag")
	want := Fold(filepath.Join(top, `shaders\lit.frag`))
	for _, path := range []string{"SHADERS/lit.FRAG", `shaders\x\..\Lit.frag`, `\\?\` + top + `\Shaders\Lit.frag`, top[2:] + "/Shaders/Lit.frag", top[:2] + "Shaders/Lit.frag"} {
		if got := Fold(Real(path)); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestLongPaths(t *testing.T) {
	path := filepath.Join(enter(t), strings.Repeat(`a long way down\`, 25), "file")
	must(t, Writer{}.MakeFolders(filepath.Dir(path)))
	must(t, Writer{}.Write(path, []byte("new")))
	if stamp, err := StampOf(path); err != nil || stamp.Size != 3 || !Holds(path, []byte("new")) || Real(path) != path {
		t.Errorf("got %+v, %v", stamp, err)
	}
	must(t, Writer{}.Remove(path))
}

func TestJunctionsAreLinks(t *testing.T) {
	top := enter(t, "there/file")
	systest.Junction(t, filepath.Join(top, "there"), "junction")
	info, err := os.Lstat("junction")
	must(t, err)
	if got := Real(`junction\new`); !IsLink(info.Mode()) || got != filepath.Join(top, `there\new`) {
		t.Errorf("the mode is %v, and the path %s", info.Mode(), got)
	}
}
