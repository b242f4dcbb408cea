package store

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"testing"
)

func TestTrimAndClearGiveSpaceBack(t *testing.T) {
	s := open(t, t.TempDir(), 64<<20)
	fill(t, s, 0, 500)
	wantHits(t, s, 0, 10, 10)

	report, err := s.Trim(1 << 20)
	if err != nil || report.Kept+report.Removed != 500 || report.SizeBefore < 4<<20 || report.SizeAfter > padded(5<<18) {
		t.Errorf("trim: %+v, %v", report, err)
	}
	s = reopen(t, s)
	wantHits(t, s, 0, 300, 10)
	wantHits(t, s, 0, 500, int(report.Kept))

	report, err = s.Clear()
	if err != nil || report.Kept != 0 || report.SizeAfter > minFileSize {
		t.Errorf("clear: %+v, %v", report, err)
	}
	fill(t, s, 500, 510)
	wantHits(t, reopen(t, s), 0, 510, 10)
}

func TestMaintenanceWhileInUse(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	const steady = 40
	fill(t, s, 0, steady)

	during := func(use func(round int), work ...func() (Report, error)) {
		ctx, stop := context.WithCancel(t.Context())
		var users sync.WaitGroup
		for range 2 {
			users.Go(func() {
				for round := 0; ctx.Err() == nil; round++ {
					use(round)
				}
			})
		}
		for i := range 5 * len(work) {
			if _, err := work[i%len(work)](); err != nil {
				t.Error(err)
			}
		}
		stop()
		users.Wait()
	}
	during(func(round int) {
		n := steady + round%100
		s.Put(keyOf(n), valueOf(n))
		if hits(t, s, n, n+1)+hits(t, s, 0, steady) != steady+1 {
			t.Error("an entry went missing")
		}
	}, func() (Report, error) { return s.Trim(DefaultMaxSize) }, func() (Report, error) { return s.Verify(t.Context()) })
	during(func(round int) {
		s.Put(keyOf(round%steady), valueOf(round%steady))
		hits(t, s, 0, steady)
	}, s.Clear, func() (Report, error) { return s.Trim(100 << 10) })

	if stats := s.Stats(); stats.Damaged+stats.SetAside+stats.Dropped != 0 {
		t.Errorf("got %+v", stats)
	}
}

func TestExportAndImport(t *testing.T) {
	from := open(t, t.TempDir(), 0)
	fill(t, from, 0, 200)
	wantHits(t, from, 0, 5, 5)
	var export bytes.Buffer
	if count, err := from.Export(t.Context(), &export); count != 200 || err != nil {
		t.Fatalf("exported %d entries: %v", count, err)
	}
	data := export.Bytes()

	to := open(t, t.TempDir(), 0)
	fill(t, to, 200, 210)
	if count, err := to.Import(t.Context(), bytes.NewReader(data)); count != 200 || err != nil {
		t.Fatalf("imported %d entries: %v", count, err)
	}
	wantHits(t, to, 0, 210, 210)

	small := open(t, t.TempDir(), 1<<20)
	_, err := small.Import(t.Context(), bytes.NewReader(data))
	must(t, err)
	wantHits(t, small, 0, 50, 5) // The most recently used stay.

	frugal, err := Open(t.TempDir(), Options{MaxImported: 1})
	must(t, err)
	defer frugal.Close()
	if count, err := frugal.Import(t.Context(), bytes.NewReader(data)); count != 0 || err != nil {
		t.Errorf("imported %d entries that are too large: %v", count, err)
	}

	flipped := bytes.Clone(data)
	flipped[len(data)/2] ^= 1
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "not a cache export"},
		{[]byte("#version 450\nvoid main() {}\n"), "not a cache export"},
		{[]byte("spvd export 2\n"), "newer format"},
		{data[:len(exportMagic)], "cut short"},
		{data[:len(data)/2], "cut short"},
		{flipped, "damaged"},
	} {
		s := open(t, t.TempDir(), 0)
		count, err := s.Import(t.Context(), bytes.NewReader(c.data))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		wantHits(t, s, 0, 200, int(count))
	}
}
