package state

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *State {
	t.Helper()
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func TestChangesOutliveTheProcess(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	must(t, s.Save(Change{"a", "kept\xff", []byte("1")}, Change{"a", "empty", []byte{}}, Change{"a", "gone", []byte("2")}, Change{"b", "x", []byte("3")}))
	must(t, errors.Join(s.Save(Change{"a", "gone", nil}), s.Drop("b"), s.Drop("never written")))
	if s.Save(Change{"a", "half", []byte("4")}, Change{"a", "", []byte("5")}) == nil {
		t.Error("an empty key was taken")
	}
	must(t, s.Close())
	s = open(t, dir)
	if a := s.Load("a"); len(a) != 2 || string(a["kept\xff"]) != "1" || len(s.Load("b")) != 0 || s.Problem != "" {
		t.Errorf("got %q, and the problem %q", a, s.Problem)
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, errors.Join(s.Save(Change{metaTable, versionKey, []byte("2")}), s.Close()))
	before, _ := os.ReadFile(s.path)
	_, err := Open(filepath.Dir(s.path), s.log)
	if after, _ := os.ReadFile(s.path); !errors.Is(err, ErrNewerFormat) || !bytes.Equal(before, after) {
		t.Errorf("got %v; unchanged: %v", err, bytes.Equal(before, after))
	}
}

func TestDamageCostsOnlyTheRowsThatItHits(t *testing.T) {
	const rows = 1000
	dir := t.TempDir()
	s := open(t, dir)
	var changes []Change
	for i := range rows {
		changes = append(changes, Change{"t", strconv.Itoa(i), bytes.Repeat([]byte(strconv.Itoa(i)), 10)})
	}
	must(t, errors.Join(s.Save(changes...), s.Close()))
	whole, err := os.ReadFile(s.path)
	must(t, err)
	used := len(bytes.TrimRight(whole, "\x00"))
	random := rand.New(rand.NewPCG(1, 1))
	mended := 0
	for round := range 60 {
		data := bytes.Clone(whole)
		switch at := random.IntN(used); round % 3 {
		case 0:
			data[at] ^= 1 << random.IntN(8)
		case 1:
			data[at&^4095+random.IntN(48)] = byte(random.Uint32())
		case 2:
			data = data[:at]
		}
		must(t, os.WriteFile(s.path, data, 0o600))
		s = open(t, dir)
		left := s.Load("t")
		for key, value := range left {
			if !bytes.Equal(value, bytes.Repeat([]byte(key), 10)) {
				t.Fatalf("round %d: %q has the value %q", round, key, value)
			}
		}
		if s.Problem != "" && len(left) > rows*9/10 {
			mended++
		}
		must(t, errors.Join(s.Save(changes...), s.Close()))
	}
	if mended < 10 {
		t.Errorf("only %d files kept most of their rows", mended)
	}
}

func TestAdoptingSurvivesAKillBeforeTheOldFileGoes(t *testing.T) {
	dir := t.TempDir()
	s, old := open(t, dir), filepath.Join(dir, "old")
	convert := func(data []byte) ([]Change, bool) { return []Change{{"t", "k", data}}, true }
	must(t, os.WriteFile(old, []byte("released"), 0o600))
	// A folder in the file's place stops Adopt where a kill could: after the commit.
	if s.Adopt(old, func(data []byte) ([]Change, bool) {
		must(t, errors.Join(os.Rename(old, old+"~"), os.MkdirAll(filepath.Join(old, "x"), 0o700)))
		return convert(data)
	}) == nil || string(s.Load("t")["k"]) != "released" {
		t.Fatal("it did not stop between the commit and the removal")
	}
	must(t, errors.Join(os.RemoveAll(old), os.Rename(old+"~", old), s.Save(Change{"t", "k", []byte("later")})))

	must(t, s.Adopt(old, convert))
	if _, err := os.Stat(old); err == nil || string(s.Load("t")["k"]) != "later" || len(s.Load(adoptedTable)) > 0 {
		t.Errorf("the file: %v; the row: %q", err, s.Load("t")["k"])
	}
}
