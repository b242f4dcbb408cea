//go:build unix

package shelf

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func labelOf(name string) Label { return sha256.Sum256([]byte(name)) }

// counted is a shelf that keeps the receipts which it has counted.
type counted struct {
	*Shelf
	seen []string
}

func open(t *testing.T, dir string, limit int64) *counted {
	t.Helper()
	s, err := Open(dir, limit)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return &counted{Shelf: s}
}

func (c *counted) put(name, answer string) {
	c.Put(labelOf(name), []byte(answer), func(receipt []byte) { c.seen = append(c.seen, string(receipt)) })
}

// stocked returns a shelf that has the answer "yes" under the label of "a".
func stocked(t *testing.T) (s *counted, dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "cache")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	s = open(t, dir, 1<<20)
	s.put("a", "yes")
	return s, dir
}

// takeWith returns the answer under a label, or "", and leaves the receipt for it.
func takeWith(dir string, label Label, receipt []byte) (taken string) {
	if !Take(dir, label, func(answer []byte) []byte { taken = string(answer); return receipt }) {
		return ""
	}
	return taken
}

func take(dir, name string) string { return takeWith(dir, labelOf(name), []byte(name)) }

func collect(c *counted) (receipts []string) {
	c.Collect()
	receipts, c.seen = c.seen, nil
	return receipts
}

func TestOnlyWhatIsTakenLeavesAReceipt(t *testing.T) {
	s, dir := stocked(t)
	neighbour := labelOf("a")
	neighbour[31]++
	if got := take(dir, "b") + takeWith(dir, neighbour, []byte("none")) + takeWith(dir, labelOf("a"), nil); got != "" {
		t.Errorf("got %q under other labels, or without a receipt", got)
	}
	if got := takeWith(dir, labelOf("a"), []byte("first")) + take(dir, "a"); got != "yesyes" {
		t.Errorf("got %q", got)
	}
	if got := append(collect(s), collect(s)...); !slices.Equal(got, []string{"first", "a"}) {
		t.Errorf("got the receipts %q", got)
	}
	if s.Clear(); take(dir, "a") != "" || collect(s) != nil {
		t.Error("an answer outlasted Clear")
	}
}

func TestAReceiptCountsForTheAnswerThatWasTaken(t *testing.T) {
	s, dir := stocked(t)
	take(dir, "a")
	later := 0
	s.Put(labelOf("a"), []byte("no"), func([]byte) { later++ })
	if got, earlier := take(dir, "a"), collect(s); got != "no" || len(earlier) != 1 || later != 1 {
		t.Errorf("got %q, and counted %d and %d", got, len(earlier), later)
	}
}

func TestAShelfThatCannotBeTrustedGivesNothing(t *testing.T) {
	for name, spoil := range map[string]func(s *counted, dir string) error{
		"its daemon has died": func(s *counted, _ string) error { return s.answers.Close() },
		"others can write":    func(_ *counted, dir string) error { return os.Chmod(dir, 0o770) },
		"no receipts":         func(s *counted, _ string) error { return os.Remove(s.receipts.Name()) },
		"cut short":           func(s *counted, _ string) error { return s.answers.Truncate(s.end - 1) },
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

func TestEachAnswerIsRightWhileTheShelfTurnsOver(t *testing.T) {
	s, dir := stocked(t)
	var hits atomic.Int64
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for i := range 1000 {
				name := fmt.Sprint(i / 3 % 50)
				if got, want := take(dir, name), strings.Repeat(name, 20_000); got == "" {
					s.put(name, want)
				} else if hits.Add(1); got != want {
					t.Errorf("got a wrong answer for %s", name)
				}
			}
		})
	}
	clients.Wait()
	if info, err := s.answers.Stat(); err != nil || info.Size() > s.limit || hits.Load() == 0 {
		t.Errorf("after %d hits, the shelf is %v: %v", hits.Load(), info, err)
	}
}

func TestEachAnswerIsCountedOnceWhileReceiptsOverflowAndAreCollected(t *testing.T) {
	s, dir := stocked(t)
	var taken [4][]string
	var clients sync.WaitGroup
	for client := range taken {
		clients.Go(func() {
			for i := range 1000 {
				if receipt := fmt.Sprintf("%d %d %5000s", client, i, ""); takeWith(dir, labelOf("a"), []byte(receipt)) != "" {
					taken[client] = append(taken[client], receipt)
				} else if i%10 == 0 {
					s.Collect()
				}
			}
		})
	}
	clients.Wait()
	s.Clear()
	s.Close()
	want := slices.Concat(taken[:]...)
	slices.Sort(want)
	if slices.Sort(s.seen); len(want) == 0 || !slices.Equal(s.seen, want) {
		t.Errorf("%d answers were taken, and %d counted", len(want), len(s.seen))
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestASuccessorStartsEmptyAndKeepsItsFiles(t *testing.T) {
	old, dir := stocked(t)
	next := open(t, dir, 1<<20)
	old.Close()
	next.put("b", "new")
	if got := take(dir, "a") + take(dir, "b"); got != "new" {
		t.Errorf("got %q", got)
	}
}

func TestASmallCacheHasNoShelf(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 4096)
	s.put("a", "yes")
	s.Clear()
	if made, _ := os.ReadDir(dir); len(made) > 0 || collect(s) != nil {
		t.Errorf("made %v", made)
	}
}
