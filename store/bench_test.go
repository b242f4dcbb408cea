package store

import (
	"path/filepath"
	"runtime"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

// BenchmarkHundredThousandEntries fills a store with values of 2 to 16 KB, beside
// a bbolt file that takes one commit for each, and then opens the store again.
func BenchmarkHundredThousandEntries(b *testing.B) {
	const entries, plainEntries = 100_000, 2000
	var values [][]byte
	for n := 0; len(values) < 256; n++ {
		if value := valueOf(n); len(value) >= 2000 && len(value) <= 16000 {
			values = append(values, value)
		}
	}
	for b.Loop() {
		db, err := bolt.Open(filepath.Join(b.TempDir(), "plain.db"), 0o600, nil)
		must(b, err)
		start := time.Now()
		for n := range plainEntries {
			key := keyOf(n)
			must(b, db.Update(func(tx *bolt.Tx) error {
				bucket, err := tx.CreateBucketIfNotExists(recordsBucket)
				if err != nil {
					return err
				}
				return bucket.Put(key[:], values[n%len(values)])
			}))
		}
		plainRate := plainEntries / time.Since(start).Seconds()
		must(b, db.Close())

		dir := b.TempDir()
		s := open(b, dir, 0)
		start = time.Now()
		var heap uint64
		for n := range entries {
			s.Put(keyOf(n), values[n%len(values)])
			if n%1000 == 0 {
				heap = max(heap, heapInUse())
			}
		}
		must(b, s.Close())
		rate := entries / time.Since(start).Seconds()

		start = time.Now()
		s = open(b, dir, 0)
		if _, found := s.Get(keyOf(0)); !found || s.Stats().Entries != entries {
			b.Fatalf("got %+v", s.Stats())
		}
		b.ReportMetric(time.Since(start).Seconds()*1000, "ms-to-first-hit")
		b.ReportMetric(rate, "puts/s")
		b.ReportMetric(rate/plainRate, "x-one-commit-each")
		b.ReportMetric(float64(heap)/1e6, "MB-peak-heap")
		runtime.GC()
		b.ReportMetric(float64(heapInUse())/1e6, "MB-resting-heap")
	}
}

func heapInUse() uint64 {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return memory.HeapAlloc
}

func BenchmarkGet(b *testing.B) {
	s := open(b, b.TempDir(), 0)
	n := 0
	for len(valueOf(n))/1000 != 16 {
		n++
	}
	fill(b, s, 0, n+100)
	key := keyOf(n)
	b.ReportAllocs()
	for b.Loop() {
		if _, found := s.Get(key); !found {
			b.Fatal("miss")
		}
	}
}
