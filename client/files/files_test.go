package files

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/spvd/spvd/client/files/systest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enter makes a new folder with the given files the working one, and returns its real path.
func enter(t *testing.T, names ...string) string {
	top := Real(t.TempDir())
	t.Chdir(top)
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		must(t, os.WriteFile(name, []byte("old"), 0o666))
	}
	return top
}

func expect(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
	entries, err := ReadDir(filepath.Dir(path))
	must(t, err)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".spvd-") {
			t.Errorf("%s was left", entry.Name())
		}
	}
}

func TestAnOwnersNextWriteClearsAwayItsDraft(t *testing.T) {
	w, path := Writer{Owner: "a mirror"}, filepath.Join(t.TempDir(), "a.spv")
	must(t, os.WriteFile(w.draftOf(path), []byte("left by a crash"), 0o666))
	must(t, w.Write(path, []byte("new")))
	expect(t, path, "new")
}

func TestRealGivesOneNameForOnePlace(t *testing.T) {
	top := enter(t, "a/b/file")
	systest.Symlink(t, filepath.FromSlash("a/b"), "link")
	systest.Symlink(t, filepath.FromSlash("link/new/deeper"), "dangling")
	systest.Symlink(t, "loop", "loop")
	for path, want := range map[string]string{
		"link/file": "a/b/file", "link/no/such": "a/b/no/such", "dangling/x": "a/b/new/deeper/x", "loop/x": "loop/x", "./a//b/": "a/b",
	} {
		if got := Real(path); got != filepath.Join(top, want) {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	must(t, Writer{}.MakeFolders("dangling"))
	must(t, Writer{}.Write("dangling/x", []byte("new")))
	expect(t, "a/b/new/deeper/x", "new")
}

func TestReadHasALimitAndWantsAFile(t *testing.T) {
	enter(t, "folder/file")
	if got, err := Read("folder/file", 3); err != nil || string(got) != "old" {
		t.Errorf("got %q, %v", got, err)
	}
	for path, want := range map[string]error{"folder/file": ErrTooLarge, "folder": ErrNotRegular, "none": fs.ErrNotExist} {
		if _, err := Read(path, 2); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
	if _, err := ReadDir("folder/file"); !Absent(err) {
		t.Errorf("listing a file gave %v", err)
	}
}

func TestReadIntoKeepsWhatTheBufferHolds(t *testing.T) {
	enter(t, "file")
	buffer := bytes.NewBufferString("kept ")
	_, refusal := ReadInto(buffer, "file", 2)
	if got, err := ReadInto(buffer, "file", 3); !errors.Is(refusal, ErrTooLarge) || err != nil || string(got) != "old" || buffer.String() != "kept old" {
		t.Errorf("got %v, then %q in %q, %v", refusal, got, buffer, err)
	}
}

func TestHoldsComparesEveryByte(t *testing.T) {
	path, long := filepath.Join(t.TempDir(), "file"), strings.Repeat("0123456", 20_000)
	texts := []string{"", "0", long, long + "7", long + "8", "x" + long[1:]}
	for i, stored := range texts {
		must(t, os.WriteFile(path, []byte(stored), 0o666))
		for j, asked := range texts {
			if got := Holds(path, []byte(asked)); got != (i == j) {
				t.Errorf("Holds is %v for text %d in the file and text %d", got, i, j)
			}
		}
	}
}

func TestAnOpenFileCanBeWrittenRenamedAndDeleted(t *testing.T) {
	enter(t, "file")
	file, err := Open("file")
	must(t, err)
	defer file.Close()
	must(t, os.WriteFile("file", []byte("new"), 0o666))
	must(t, os.Rename("file", "other"))
	must(t, os.Remove("other"))
}

func TestStampSeesThroughAKeptSizeAndTime(t *testing.T) {
	enter(t, "file", "other")
	then := time.Now().Add(-time.Hour)
	stamp := func(path string) Stamp {
		must(t, os.Chtimes(path, then, then))
		s, err := StampOf(path)
		must(t, err)
		return s
	}
	first := stamp("file")
	time.Sleep(30 * time.Millisecond) // More than a step of the file system's clock.
	must(t, os.WriteFile("file", []byte("new"), 0o666))
	second := stamp("file")
	must(t, os.Rename("other", "file"))
	if third := stamp("file"); first == second || !first.SameFile(second) || third.SameFile(second) || !third.Regular {
		t.Errorf("stamps %+v, %+v, %+v", first, second, third)
	}
}

func TestWriteIsWholeOrNothing(t *testing.T) {
	enter(t, "file")
	broken := errors.New("broken")
	if err := (Writer{}).Copy("file", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	expect(t, "file", "old")
}

func TestCreateIsWriteWhateverIsThere(t *testing.T) {
	enter(t, "old", "locked", "folder/other")
	must(t, os.Chmod("locked", 0o444))
	for _, path := range []string{"old", "new", "folder/new"} {
		must(t, Writer{}.Create(path, []byte("made")))
		expect(t, path, "made")
	}
	for path, want := range map[string]error{"locked": ErrReadOnly, "none/new": fs.ErrNotExist} {
		if err := (Writer{}).Create(path, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
	expect(t, "locked", "old")
}

func TestWriteGoesThroughLinks(t *testing.T) {
	enter(t, "there/file")
	for _, name := range []string{"file", "new"} {
		systest.Symlink(t, filepath.Join("there", name), name)
		must(t, Writer{}.Write(name, []byte("new")))
		expect(t, "there/"+name, "new")
	}
	must(t, Writer{}.Remove("file"))
	expect(t, "there/file", "new")
}

func TestAReadOnlyFileStays(t *testing.T) {
	enter(t, "file")
	must(t, os.Chmod("file", 0o444))
	defer os.Chmod("file", 0o666) //nolint:errcheck // Only so that it can be deleted.
	for _, err := range []error{Writer{}.Write("file", []byte("new")), Writer{}.Remove("file")} {
		if !errors.Is(err, ErrReadOnly) {
			t.Errorf("got %v", err)
		}
	}
	must(t, Writer{KeepEqual: true}.Write("file", []byte("old")))
	expect(t, "file", "old")
}

func TestAnEqualFileKeepsItsTimeOnlyOnRequest(t *testing.T) {
	enter(t, "file")
	then := time.Now().Add(-time.Hour).Truncate(time.Second)
	for _, keep := range []bool{true, false} {
		must(t, os.Chtimes("file", then, then))
		must(t, Writer{KeepEqual: keep}.Write("file", []byte("old")))
		if info, err := os.Stat("file"); err != nil || info.ModTime().Equal(then) != keep {
			t.Errorf("KeepEqual %v: the time is %v (%v)", keep, info.ModTime(), err)
		}
	}
}

func TestOnlyStreamsMayBeDevices(t *testing.T) {
	must(t, Writer{Streams: true}.Write(os.DevNull, []byte("new")))
	if err := (Writer{}).Write(os.DevNull, nil); !errors.Is(err, ErrNotRegular) {
		t.Errorf("got %v", err)
	}
}
