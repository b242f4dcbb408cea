//go:build unix

package store

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// child returns a command that runs the calling test in a process of its own,
// in a new folder. In that process it returns nil.
func child(t *testing.T, dir string) *exec.Cmd {
	if os.Getenv("STORE_TEST_CHILD") != "" {
		return nil
	}
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "STORE_TEST_CHILD=1", "TMPDIR="+dir)
	return cmd
}

// ranInChild returns false in the child, which then does the work.
func ranInChild(t *testing.T) bool {
	if os.Getenv("STORE_TEST_CHILD") != "" {
		return false
	}
	if output, err := child(t, t.TempDir()).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return true
}

func TestFlushedPutsSurviveAKill(t *testing.T) {
	dir := t.TempDir()
	if child(t, dir) == nil {
		s := open(t, ".", 2<<20)
		for n := 0; ; n += 10 {
			fill(t, s, n, n+10)
			fmt.Println(n)
		}
	}
	random := rand.New(rand.NewPCG(3, 3))
	for range 5 {
		cmd := child(t, dir)
		output, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		lines, last := bufio.NewScanner(output), ""
		for left := 1 + random.IntN(30); lines.Scan(); last = lines.Text() {
			if left--; left == 0 {
				must(t, cmd.Process.Kill())
			}
		}
		_ = cmd.Wait()
		var n int
		_, err = fmt.Sscan(last, &n)
		must(t, err)

		s := open(t, dir, 2<<20)
		wantHits(t, s, n, n+10, 10)
		if report, err := s.Verify(t.Context()); err != nil || report.Removed != 0 || s.Stats().SetAside != 0 {
			t.Errorf("verify: %+v, %v", report, err)
		}
		must(t, s.Close())
	}
}

// A limit on the size of files stands in for a full disk.
func TestAFullDisk(t *testing.T) {
	if ranInChild(t) {
		return
	}
	var original syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &original))

	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 6000, Max: original.Max}))
	if _, err := Open(".", Options{}); !errors.Is(err, syscall.EFBIG) {
		t.Fatalf("got %v, want the cause", err)
	}
	if left, _ := filepath.Glob("cache.db*"); len(left) != 1 {
		t.Errorf("beside the lock there is %v", left)
	}

	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: original.Max}))
	s := open(t, ".", 32<<20)
	fill(t, s, 0, 20)
	for n := 20; n < 1000; n++ {
		s.Put(keyOf(n), valueOf(n))
	}
	if err := s.Flush(); s.Stats().Dropped == 0 || s.Stats().SetAside != 0 {
		t.Errorf("got %v with %+v", err, s.Stats())
	}
	wantHits(t, s, 0, 20, 20)
	hits(t, s, 20, 1000)
	_, err := s.Clear()
	must(t, err)
	fill(t, s, 0, 20)

	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &original))
	fill(t, s, 20, 500)
	wantHits(t, reopen(t, s), 0, 500, 500)
}

func TestAReadOnlyFolder(t *testing.T) {
	if ranInChild(t) {
		return
	}
	must(t, os.Chmod(".", 0o555))
	defer func() { _ = os.Chmod(".", 0o755) }()
	if os.Geteuid() == 0 { // Root may write anywhere.
		must(t, syscall.Seteuid(65534))
		defer func() { must(t, syscall.Seteuid(0)) }()
	}
	if _, err := Open(".", Options{}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v, want the cause", err)
	}
}

func TestOnlyTheOwnerHasAccess(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	open(t, dir, 0)
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	for _, path := range append(files, dir) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
}
