package store

import (
	"bytes"
	"errors"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

func keyOf(n int) Key { return NewKey("test", "-O", []byte(strconv.Itoa(n))) }

// valueOf returns 100 bytes to 100 KB, mostly few, which pack about as well as shaders do.
func valueOf(n int) []byte {
	random := rand.NewPCG(uint64(n), 1)
	size := 100 << (random.Uint64() % 10)
	size += int(random.Uint64() % uint64(size))
	value := make([]byte, 0, size+16)
	for len(value) < size {
		value = append(strconv.AppendUint(value, random.Uint64()>>40, 36), "OpLoad "...)
	}
	return value
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, maxSize int64) *Store {
	t.Helper()
	s, err := Open(dir, Options{MaxSize: maxSize})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func reopen(t testing.TB, s *Store) *Store {
	t.Helper()
	must(t, s.Close())
	return open(t, filepath.Dir(s.path), s.maxSize)
}

func fill(t testing.TB, s *Store, from, to int) {
	t.Helper()
	for n := from; n < to; n++ {
		s.Put(keyOf(n), valueOf(n))
	}
	must(t, s.Flush())
}

// hits counts the keys that s has, and fails the test on a wrong value.
func hits(t testing.TB, s *Store, from, to int) (count int) {
	t.Helper()
	for n := from; n < to; n++ {
		if value, found := s.Get(keyOf(n)); found {
			count++
			if !bytes.Equal(value, valueOf(n)) {
				t.Errorf("wrong value for key %d", n)
			}
		}
	}
	return count
}

func wantHits(t testing.TB, s *Store, from, to, want int) {
	t.Helper()
	if got := hits(t, s, from, to); got != want {
		t.Fatalf("%d hits among keys %d to %d, want %d", got, from, to, want)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestKeysSeparateTheirParts(t *testing.T) {
	keys := map[Key]bool{
		NewKey("ab", "", nil): true, NewKey("a", "b", nil): true, NewKey("a", "", []byte("b")): true,
		NewKey("", "ab", nil): true, NewKey("", "", []byte("ab")): true,
	}
	if len(keys) != 5 {
		t.Errorf("%d different keys, want 5", len(keys))
	}
}

func TestPutsAreSeenAtOnceAndAfterReopening(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "new", "folder"), 0)
	for n := range 300 {
		value := valueOf(n)
		s.Put(keyOf(n), value)
		clear(value)
		wantHits(t, s, n, n+2, 1)
	}
	if got := s.Stats().Entries; got != 300 || !s.Has(keyOf(299)) || s.Has(keyOf(300)) {
		t.Errorf("%d entries, or Has is wrong", got)
	}
	wantHits(t, reopen(t, s), 0, 301, 300)
	wantHits(t, s, 0, 300, 0)
}

func TestTheLastPutWins(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	for n := range 50 {
		s.Put(keyOf(49), valueOf(n))
	}
	s.Put(keyOf(0), nil)
	wantHits(t, s, 49, 50, 1)
	s = reopen(t, s)
	wantHits(t, s, 49, 50, 1)
	if value, found := s.Get(keyOf(0)); !found || len(value) != 0 || s.Stats().Entries != 2 {
		t.Errorf("empty value: got %q, %v, with %+v", value, found, s.Stats())
	}
}

// padded returns the length of a file of the given size. On Windows, bbolt rounds it up to a power of two.
func padded(size int64) int64 {
	if runtime.GOOS == "windows" {
		return 1 << bits.Len64(uint64(size-1))
	}
	return size
}

func TestTenTimesTheCap(t *testing.T) {
	t.Parallel()
	for _, maxSize := range []int64{1 << 20, 4 << 20} {
		s := open(t, t.TempDir(), maxSize)
		const favourites = 8
		fill(t, s, 0, favourites)
		n, largest := favourites, int64(0)
		for written := int64(0); written < 20*maxSize; n++ { // Values pack to over half.
			s.Put(keyOf(n), valueOf(n))
			written += int64(len(valueOf(n)))
			if n%8 == 0 {
				must(t, s.Flush())
				wantHits(t, s, 0, favourites, favourites)
				largest = max(largest, s.fileSize())
			}
		}
		s = reopen(t, s)
		wantHits(t, s, n-10, n, 10)
		wantHits(t, s, favourites, n/2, 0)
		if stats := s.Stats(); largest > padded(maxSize*3/2) || stats.Bytes < maxSize*8/10 {
			t.Errorf("the file reached %d bytes; %+v", largest, stats)
		}
		t.Logf("cap %d: the file reached %.2f times that", maxSize, float64(largest)/float64(maxSize))
	}
}

func TestRecencyOutlivesTheProcess(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 0)
	fill(t, s, 0, 400)
	wantHits(t, s, 0, 9, 9)
	s.Touch(keyOf(9))
	must(t, s.Close())

	s = open(t, dir, 1<<20)
	eventually(t, "the file fits the lowered cap", func() bool { return s.fileSize() <= padded(3<<19) })
	wantHits(t, s, 0, 200, 10)
}

func TestAHugeValueEvictsNothing(t *testing.T) {
	s := open(t, t.TempDir(), 1<<20)
	fill(t, s, 0, 10)
	huge := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(huge)
	s.Put(keyOf(10), huge)
	must(t, s.Flush())
	wantHits(t, s, 0, 11, 10)
	if dropped := s.Stats().Dropped; dropped != 1 {
		t.Errorf("%d values dropped, want 1", dropped)
	}
}

func TestOneProcessAtATime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	open(t, dir, 0)
	if _, err := Open(dir, Options{}); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v, want ErrInUse", err)
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 0)
	fill(t, s, 0, 10)
	must(t, s.Close())
	db, err := bolt.Open(s.path, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error {
		return errors.Join(tx.Bucket(metaBucket).Put(versionKey, seal(formatVersion+1)), tx.DeleteBucket(catalogBucket))
	}))
	must(t, db.Close())
	before := readFile(t, s.path)
	for range 2 {
		if _, err := Open(dir, Options{}); !errors.Is(err, ErrNewerFormat) {
			t.Fatalf("got %v, want ErrNewerFormat", err)
		}
	}
	if !bytes.Equal(before, readFile(t, s.path)) {
		t.Error("the file was changed")
	}
}

// The files in testdata/v1 were written by format version 1, and must never be regenerated.
func TestFormatVersion1(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	s := open(t, dir, 0)
	wantHits(t, s, 0, 12, 12)
	if report, err := s.Verify(t.Context()); err != nil || report.Kept != 12 || report.Removed != 0 {
		t.Errorf("verify: %+v, %v", report, err)
	}
	fill(t, s, 12, 20)
	wantHits(t, reopen(t, s), 0, 20, 20)
	if c, err := readCatalog(s.path); err != nil || c.version != formatVersion {
		t.Errorf("after a write the version is %d: %v", c.version, err)
	}

	s = open(t, t.TempDir(), 0)
	_, err := s.Import(t.Context(), bytes.NewReader(readFile(t, "testdata/v1/export")))
	must(t, err)
	wantHits(t, s, 0, 12, 12)
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}
