package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

// openSharing returns a store in which the body of a value is what follows its first line.
func openSharing(t *testing.T, dir string, maxSize int64) *Store {
	s, err := Open(dir, Options{MaxSize: maxSize, BodyOf: func(value []byte) []byte {
		_, body, _ := bytes.Cut(value, []byte("\n"))
		return body
	}})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func withBody(n, body int) []byte {
	data := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{byte(body), byte(body >> 8)}).Read(data)
	return append(fmt.Appendf(nil, "head %d\n", n), data...)
}

func TestEqualBodiesAreStoredOnce(t *testing.T) {
	dir := t.TempDir()
	s := openSharing(t, dir, 0)
	for n := range 200 {
		s.Put(keyOf(n), withBody(n, n%2))
	}
	check := func(what string, s *Store) {
		t.Helper()
		must(t, s.Flush())
		for n := range 200 {
			if value, _ := s.Get(keyOf(n)); !bytes.Equal(value, withBody(n, n%2)) {
				t.Fatalf("%s: key %d has %d bytes that are not its own", what, n, len(value))
			}
		}
		if stats := s.Stats(); stats.Entries != 200 || stats.Bytes > 120_000 || stats.Damaged > 0 {
			t.Errorf("%s: %+v", what, stats)
		}
	}
	check("as put", s)
	must(t, s.Close())
	s = openSharing(t, dir, 0)
	_, err := s.Trim(DefaultMaxSize)
	must(t, err)
	check("reopened and rewritten", s)

	var export bytes.Buffer
	_, err = s.Export(t.Context(), &export)
	must(t, err)
	to := openSharing(t, t.TempDir(), 0)
	for range 2 {
		_, err = to.Import(t.Context(), bytes.NewReader(export.Bytes()))
		must(t, err)
		check("imported", to)
	}
}

func TestEvictionTakesNoBodyThatIsInUse(t *testing.T) {
	s := openSharing(t, t.TempDir(), 1<<20)
	s.Put(keyOf(0), withBody(0, 0))
	s.Put(keyOf(1), withBody(1, 0))
	for n := 2; n < 150; n++ {
		s.Put(keyOf(n), withBody(n, n/2))
		must(t, s.Flush())
		if _, found := s.Get(keyOf(1)); !found {
			t.Fatalf("the entry in use went after %d puts", n)
		}
	}
	if report, err := s.Verify(t.Context()); err != nil || report.Removed > 0 || s.Stats().Evictions == 0 {
		t.Errorf("verify: %+v, %v; %+v", report, err, s.Stats())
	}
}

func TestSharingNeverMixesValues(t *testing.T) {
	s := openSharing(t, t.TempDir(), 200<<10)
	random := rand.New(rand.NewPCG(1, 1))
	latest := map[int][]byte{}
	for step := range 1500 {
		n := random.IntN(30)
		if random.IntN(3) == 0 {
			latest[n] = withBody(step, random.IntN(12))
			s.Put(keyOf(n), latest[n])
		} else if value, found := s.Get(keyOf(n)); found && !bytes.Equal(value, latest[n]) {
			t.Fatalf("step %d: key %d has another value than was put", step, n)
		}
	}
}
