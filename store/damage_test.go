package store

import (
	"bytes"
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

var rounds = flag.Int("rounds", 40, "stores to damage in TestRandomDamage")

const sampleEntries = 120

// sampleFile returns a store with the keys below sampleEntries, and some free pages.
func sampleFile(t *testing.T) []byte {
	s := open(t, t.TempDir(), 0)
	fill(t, s, 0, sampleEntries)
	fill(t, s, 0, 20)
	must(t, s.Close())
	return readFile(t, s.path)
}

func openBytes(t *testing.T, data []byte) *Store {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, fileName), data, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, fileName+lockSuffix), nil, 0o600))
	return open(t, dir, 0)
}

// wantUsable checks that s can be filled again, and is then whole.
func wantUsable(t *testing.T, s *Store) {
	t.Helper()
	fill(t, s, 0, sampleEntries)
	hits(t, s, 0, sampleEntries)
	_, err := s.Verify(t.Context())
	must(t, err)
	for n := range sampleEntries { // Damage may have lain hidden until now.
		if !s.Has(keyOf(n)) {
			s.Put(keyOf(n), valueOf(n))
		}
	}
	s = reopen(t, s)
	wantHits(t, s, 0, sampleEntries, sampleEntries)
	must(t, s.Close())
}

func TestRandomDamage(t *testing.T) {
	sample := sampleFile(t)
	used := len(bytes.TrimRight(sample, "\x00"))
	page := os.Getpagesize()
	for seed := range *rounds {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		data := bytes.Clone(sample)
		switch seed % 5 {
		case 0:
			data = data[:random.IntN(used)>>random.IntN(8)]
		case 1:
			for range 1 + random.IntN(200) {
				data[random.IntN(used)] ^= 1 << random.IntN(8)
			}
		case 2: // Page headers and the first elements.
			for range 1 + random.IntN(200) {
				data[random.IntN(used/page)*page+random.IntN(48)] ^= 1 << random.IntN(8)
			}
		case 3:
			start := random.IntN(used)
			clear(data[start:min(used, start+random.IntN(used/4))])
		case 4:
			start := random.IntN(used)
			_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data[start:min(used, start+random.IntN(used/4))])
		}
		s := openBytes(t, data)
		if seed%2 == 0 { // Otherwise a write meets the damage first.
			hits(t, s, 0, sampleEntries)
		}
		wantUsable(t, s)
		must(t, os.RemoveAll(filepath.Dir(s.path)))
	}
}

func TestAFlippedByteCostsOneEntry(t *testing.T) {
	sample := sampleFile(t)
	victim := 20
	for len(valueOf(victim)) < 4*os.Getpagesize() {
		victim++
	}
	key := keyOf(victim)
	record := bytes.Index(sample, key[:]) - keyOffset
	page := record - record%os.Getpagesize()
	for name, offset := range map[string]int{
		"checksum": record, "key": record + keyOffset, "value": record + 500,
		"page number": page, "page type": page + 8, "page length": page + 15, "element": page + 23,
	} {
		t.Run(name, func(t *testing.T) {
			data := bytes.Clone(sample)
			data[offset] ^= 0x40
			s := openBytes(t, data)
			if got := hits(t, s, 0, sampleEntries); got < sampleEntries-1 {
				t.Fatalf("%d of %d entries are left", got, sampleEntries)
			}
			fill(t, s, victim, victim+1)
			wantHits(t, reopen(t, s), 0, sampleEntries, sampleEntries)
		})
	}
}

func TestVerifyFindsDamage(t *testing.T) {
	data := sampleFile(t)
	for _, n := range []int{30, 60, 90} {
		key := keyOf(n)
		data = bytes.ReplaceAll(data, key[:], make([]byte, len(key)))
	}
	s := openBytes(t, data)
	report, err := s.Verify(t.Context())
	if err != nil || report.Removed != 3 || report.Kept != sampleEntries-3 || report.SizeAfter > padded(report.SizeBefore-1) {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestABrokenFileIsSetAside(t *testing.T) {
	sample := sampleFile(t)
	for name, data := range map[string][]byte{
		"empty": nil, "text": bytes.Repeat([]byte("not a database\n"), 1<<13), "cut short": sample[:1<<17],
	} {
		t.Run(name, func(t *testing.T) {
			s := openBytes(t, data)
			must(t, s.Flush())
			if s.Stats().SetAside != 1 || !bytes.Equal(readFile(t, s.path+brokenSuffix), data) {
				t.Errorf("not set aside: %+v", s.Stats())
			}
			wantUsable(t, s)
		})
	}
}

func TestTruncationWhileInUse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
	t.Parallel()
	for _, size := range []int64{0, 1 << 17} {
		s := openBytes(t, sampleFile(t))
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() { hits(t, s, 0, sampleEntries) })
		}
		must(t, os.Truncate(s.path, size))
		readers.Wait()
		wantUsable(t, s)
	}
}

func TestPagesThatLeadInCircles(t *testing.T) {
	sample := sampleFile(t)
	size := os.Getpagesize()
	const branch, leaf, freelist = 0x01, 0x02, 0x10
	tried := 0
	for page := 2; page < len(sample)/size; page++ {
		header := sample[page*size:]
		isRecord := header[8] == leaf && header[10] == 1
		if binary.NativeEndian.Uint64(header) != uint64(page) || isRecord && page%16 != 0 {
			continue
		}
		tried++
		data := bytes.Clone(sample)
		clear(data[page*size+8 : (page+1)*size])
		data[page*size+8], data[page*size+10] = []byte{branch, freelist}[tried%2], 1
		binary.NativeEndian.PutUint64(data[page*size+24:], uint64(page))
		s := openBytes(t, data)
		hits(t, s, 0, sampleEntries)
		wantUsable(t, s)
	}
	if tried < 5 {
		t.Errorf("only %d pages were found", tried)
	}
}

func TestOtherFilesInTheFolderAreLeftAlone(t *testing.T) {
	for _, suffix := range []string{"", newSuffix, brokenSuffix, lockSuffix} {
		dir := t.TempDir()
		theirs := filepath.Join(dir, fileName+suffix)
		must(t, os.WriteFile(theirs, []byte("mine"), 0o600))
		s := open(t, dir, 0)
		_, err := s.Clear()
		must(t, err)
		fill(t, s, 0, 3)
		wantHits(t, reopen(t, s), 0, 3, 3)
		if got := readFile(t, theirs); string(got) != "mine" {
			t.Errorf("%s now holds %.20q", theirs, got)
		}
	}
}
