//go:build unix

package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestAbsMeansWhatTheSystemMeans(t *testing.T) {
	top := enter(t, "a/b/c/file")
	must(t, os.Symlink("a/b", "link"))
	check := func(path, want string) {
		t.Helper()
		if got, err := Abs(path); err != nil || got != top+want {
			t.Errorf("%q is %q (%v), want %q", path, got, err, top+want)
		}
	}
	check("link/../x", "/a/x")
	check("link/c/../x", "/link/x")
	check("link/c/../../x/", "/a/x")
	check("..a/\xff", "/..a/\xff")
	t.Chdir(top + "/link")
	check("x", "/link/x")
	check("../x", "/a/x")
}

func TestAPipeBlocksNobody(t *testing.T) {
	enter(t)
	must(t, syscall.Mkfifo("pipe", 0o666))
	_, readErr := Read("pipe", 1)
	_, listErr := ReadDir("pipe")
	if err := (Writer{KeepEqual: true}).Write("pipe", nil); !errors.Is(err, ErrNotRegular) || !errors.Is(readErr, ErrNotRegular) || listErr == nil {
		t.Errorf("got %v, %v and %v", err, readErr, listErr)
	}
}

func TestModesFollowTheOldFileOrTheUmask(t *testing.T) {
	enter(t, "old")
	must(t, os.Chmod("old", 0o751))
	defer syscall.Umask(syscall.Umask(0o077))
	clients := fs.FileMode(0o002)
	must(t, Writer{Umask: &clients}.MakeFolders("a/b"))
	must(t, Writer{Umask: &clients}.Write("a/b/new", nil))
	must(t, Writer{Umask: &clients}.Write("old", nil))
	must(t, Writer{}.Write("own", nil))
	must(t, Writer{}.Create("created", nil))
	must(t, Writer{Umask: &clients}.Create("a/created", nil))
	for path, want := range map[string]fs.FileMode{
		"a": 0o775, "a/b": 0o775, "a/b/new": 0o664, "old": 0o751, "own": 0o666 &^ Umask(), "created": 0o600, "a/created": 0o664,
	} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s has %v (%v), want %v", path, info.Mode(), err, want)
		}
	}
}

func TestADescriptorsFileIsWrittenWhereItIs(t *testing.T) {
	enter(t, "file")
	file, err := os.OpenFile("file", os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	before, _ := StampOf("file")
	must(t, os.Symlink(fmt.Sprint("/dev/fd/", file.Fd()), "stdout"))
	must(t, Writer{Streams: true}.Write("stdout", []byte("new")))
	if after, _ := StampOf("file"); !after.SameFile(before) {
		t.Error("the file was replaced")
	}
	expect(t, "file", "new")
}

// The test runs itself again, in a namespace where it may mount.
func TestAFileThatCannotBeReplacedIsWrittenInPlace(t *testing.T) {
	if os.Getenv("WRITE_MOUNTED") != "" {
		must(t, Writer{}.Write("mounted", []byte("new")))
		must(t, Writer{}.Write("frozen/mounted", []byte("newer")))
		return
	}
	self, err := os.Executable()
	must(t, err)
	enter(t, "host", "other", "mounted", "frozen/mounted", "closed/file")
	must(t, os.Chmod("closed", 0o555))
	defer os.Chmod("closed", 0o777) //nolint:errcheck // Only so that it can be deleted.
	must(t, Writer{}.Write("closed/file", []byte("new")))
	expect(t, "closed/file", "new")

	if err := exec.Command("unshare", "-rm", "true").Run(); err != nil {
		t.Skipf("no mount namespace can be had: %v", err)
	}
	const script = `mount --bind host mounted && mount --bind frozen frozen && mount -o remount,bind,ro frozen &&
		mount --bind other frozen/mounted && WRITE_MOUNTED=1 "$0" -test.run "$1"`
	if output, err := exec.Command("unshare", "-rm", "sh", "-c", script, self, t.Name()).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	expect(t, "host", "new")
	expect(t, "other", "newer")
}
