//go:build unix

package shelf

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func labelOf(name string) Label { return sha256.Sum256([]byte(name)) }

func open(t *testing.T, dir string, limit int64) *Shelf {
	t.Helper()
	s, err := Open(dir, limit)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close(func([]byte) {}) })
	return s
}

// stocked returns a shelf that has the answer "yes" under the label of "a".
func stocked(t *testing.T) (s *Shelf, dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "cache")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	s = open(t, dir, 1<<20)
	s.Put(labelOf("a"), []byte("yes"))
	return s, dir
}

func take(dir, name string) string { return string(Take(dir, []byte(name), labelOf(name))) }

func collect(s *Shelf) (receipts []string) {
	s.Collect(func(receipt []byte) { receipts = append(receipts, string(receipt)) })
	return receipts
}

func TestOnlyWhatIsTakenLeavesAReceipt(t *testing.T) {
	s, dir := stocked(t)
	neighbour := labelOf("a")
	neighbour[31]++
	if got := Take(dir, []byte("none"), labelOf("b"), neighbour); got != nil {
		t.Errorf("got %q under other labels", got)
	}
	if got := string(Take(dir, []byte("first"), labelOf("b"), labelOf("a"))) + take(dir, "a"); got != "yesyes" {
		t.Errorf("got %q", got)
	}
	if got := append(collect(s), collect(s)...); !slices.Equal(got, []string{"first", "a"}) {
		t.Errorf("got the receipts %q", got)
	}
	if s.Clear(); take(dir, "a") != "" || collect(s) != nil {
		t.Error("an answer outlasted Clear")
	}
}

func TestAShelfThatCannotBeTrustedGivesNothing(t *testing.T) {
	for name, spoil := range map[string]func(s *Shelf, dir string) error{
		"its daemon has died": func(s *Shelf, _ string) error { return s.answers.Close() },
		"others can write":    func(_ *Shelf, dir string) error { return os.Chmod(dir, 0o770) },
		"no receipts":         func(s *Shelf, _ string) error { return os.Remove(s.receipts.Name()) },
		"cut short":           func(s *Shelf, _ string) error { return s.answers.Truncate(s.end - 1) },
	} {
		s, dir := stocked(t)
		if err := spoil(s, dir); err != nil {
			t.Fatal(err)
		}
		if got, receipts := take(dir, "a"), collect(s); got != "" || receipts != nil {
			t.Errorf("%s: got %q, and the receipts %q", name, got, receipts)
		}
	}
}

func TestNoDamagedByteGivesAnotherAnswer(t *testing.T) {
	s, dir := stocked(t)
	for _, span := range [][2]int64{{labelOf("a").slot(), labelOf("a").slot() + slotSize}, {tableSize, s.end}} {
		for at := span[0]; at < span[1]; at++ {
			flip := func() {
				var b [1]byte
				if _, err := s.answers.ReadAt(b[:], at); err != nil {
					t.Fatal(err)
				} else if _, err := s.answers.WriteAt([]byte{b[0] ^ 0x41}, at); err != nil {
					t.Fatal(err)
				}
			}
			flip()
			damaged := take(dir, "a")
			if flip(); damaged != "" || take(dir, "a") != "yes" {
				t.Errorf("with byte %d damaged, got %q", at, damaged)
			}
		}
	}
}

func TestEachAnswerIsRightAndCountedOnceWhileTheShelfTurnsOver(t *testing.T) {
	s, dir := stocked(t)
	answerFor := func(name string) []byte { return bytes.Repeat([]byte(name), 20_000) }
	var taken [4][]string
	var clients sync.WaitGroup
	for client := range taken {
		clients.Go(func() {
			for i := range 1000 {
				name, receipt := fmt.Sprint(i/3%50), fmt.Sprintf("%d %d %5000s", client, i, "")
				if got := Take(dir, []byte(receipt), labelOf(name)); got == nil {
					s.Put(labelOf(name), answerFor(name))
				} else if taken[client] = append(taken[client], receipt); !bytes.Equal(got, answerFor(name)) {
					t.Errorf("got a wrong answer for %s", name)
				}
			}
		})
	}
	var counted []string
	for range 50 {
		counted = append(counted, collect(s)...)
	}
	clients.Wait()
	if info, err := s.answers.Stat(); err != nil || info.Size() > s.limit {
		t.Errorf("the shelf is past its limit: %v, %v", info, err)
	}
	s.Close(func(receipt []byte) { counted = append(counted, string(receipt)) })
	want := slices.Concat(taken[:]...)
	slices.Sort(want)
	if slices.Sort(counted); len(want) == 0 || !slices.Equal(counted, want) {
		t.Errorf("%d answers were taken, and %d counted", len(want), len(counted))
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestASuccessorStartsEmptyAndKeepsItsFiles(t *testing.T) {
	old, dir := stocked(t)
	next := open(t, dir, 1<<20)
	old.Close(func([]byte) {})
	next.Put(labelOf("b"), []byte("new"))
	if got := take(dir, "a") + take(dir, "b"); got != "new" {
		t.Errorf("got %q", got)
	}
}

func TestASmallCacheHasNoShelf(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 4096)
	s.Put(labelOf("a"), []byte("yes"))
	s.Clear()
	if made, _ := os.ReadDir(dir); len(made) > 0 || collect(s) != nil {
		t.Errorf("made %v", made)
	}
}
