package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"
)

// formatVersion names the layout of the file, which docs/store.md describes.
const formatVersion = 1

var (
	metaBucket    = []byte("meta")    // versionKey → version
	catalogBucket = []byte("catalog") // id → slot, time of use, size
	recordsBucket = []byte("records") // id → a bucket of its own, so that no write copies a neighbour
	versionKey    = []byte("version")
	recordKey     = []byte("r")
)

// seal encodes numbers, and a checksum after them.
func seal(numbers ...uint64) []byte {
	data := make([]byte, 0, 8*len(numbers)+8)
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, n)
	}
	return binary.BigEndian.AppendUint64(data, xxhash.Sum64(data))
}

// unseal decodes what seal made, and tells whether it was whole.
func unseal(data []byte, numbers []uint64) bool {
	end := 8 * len(numbers)
	if len(data) != end+8 || binary.BigEndian.Uint64(data[end:]) != xxhash.Sum64(data[:end]) {
		return false
	}
	for i := range numbers {
		numbers[i] = binary.BigEndian.Uint64(data[8*i:])
	}
	return true
}

func (e entry) name() []byte { return binary.BigEndian.AppendUint64(nil, e.id) }

func (e entry) row() []byte { return seal(e.id, uint64(e.slot), e.used, uint64(e.size)) }

// format writes the buckets of an empty store.
func (f *file) format() error {
	return f.update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{metaBucket, catalogBucket, recordsBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return tx.Bucket(metaBucket).Put(versionKey, seal(formatVersion))
	})
}

// A catalog is the list of entries in a file.
type catalog struct {
	entries []entry
	damaged int64 // Rows that could not be read.
}

// catalog checks the file's version and length, and lists its entries.
func (f *file) catalog() (catalog, error) {
	return transact(f, false, func(tx *bolt.Tx) (c catalog, err error) {
		var version [1]uint64
		meta := tx.Bucket(metaBucket)
		if meta == nil || !unseal(meta.Get(versionKey), version[:]) {
			return c, fmt.Errorf("%w: no format version", errBrokenFile)
		}
		if version[0] > formatVersion {
			return c, fmt.Errorf("%w (%d; this build reads %d)", ErrNewerFormat, version[0], formatVersion)
		}
		if info, err := os.Stat(tx.DB().Path()); err == nil && info.Size() < tx.Size() {
			return c, fmt.Errorf("%w: cut short", errBrokenFile)
		}
		err = tx.Bucket(catalogBucket).ForEach(func(name, row []byte) error {
			var n [4]uint64
			switch {
			case !unseal(row, n[:]) || !bytes.Equal(name, row[:8]):
				c.damaged++
			case len(c.entries) > 0 && n[0] <= c.entries[len(c.entries)-1].id:
				return fmt.Errorf("%w: catalog out of order", errBrokenFile)
			default:
				c.entries = append(c.entries, entry{id: n[0], slot: slot(n[1]), used: n[2], size: uint32(n[3])})
			}
			return nil
		})
		return c, err
	})
}

// read returns what use makes of e's record, which is intact, and valid only during the call.
func read[T any](f *file, e entry, use func(record) (T, error)) (T, error) {
	return transact(f, false, func(tx *bolt.Tx) (none T, _ error) {
		bucket := tx.Bucket(recordsBucket).Bucket(e.name())
		if bucket == nil {
			return none, errBadRecord
		}
		r := record(bucket.Get(recordKey))
		if len(r) != int(e.size) || !r.intact() || r.key().slot() != e.slot {
			return none, errBadRecord
		}
		return use(r)
	})
}

// A change is the content of one commit.
type change struct {
	removed, touched []entry
	added            []entry  // In the order of their ids, which are new.
	records          []record // Of added.
}

func (f *file) commit(c change) error {
	if len(c.removed)+len(c.touched)+len(c.added) == 0 {
		return nil
	}
	return f.update(func(tx *bolt.Tx) error {
		catalog, records := tx.Bucket(catalogBucket), tx.Bucket(recordsBucket)
		catalog.FillPercent, records.FillPercent = 1, 1 // Both grow only at the end.
		for _, e := range c.removed {
			if err := deleteRecord(records, e); err != nil {
				return err
			}
			if err := catalog.Delete(e.name()); err != nil {
				return err
			}
		}
		for _, e := range slices.Concat(c.touched, c.added) {
			if err := catalog.Put(e.name(), e.row()); err != nil {
				return err
			}
		}
		for i, e := range c.added {
			bucket, err := records.CreateBucket(e.name())
			if err != nil {
				return err
			}
			if err := bucket.Put(recordKey, c.records[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// deleteRecord first checks the header of the record's page: bbolt would free
// as many pages as it names, even billions.
func deleteRecord(records *bolt.Bucket, e entry) error {
	if bucket := records.Bucket(e.name()); bucket != nil && bucket.Root() != 0 {
		tx := records.Tx()
		page, err := tx.Page(int(bucket.Root()))
		if err != nil || page == nil || page.Type != "leaf" || page.Count != 1 ||
			page.OverflowCount > int(e.cost())/tx.DB().Info().PageSize {
			return fmt.Errorf("%w: bad page header", errBrokenFile)
		}
	}
	return records.DeleteBucket(e.name())
}

func (f *file) update(body func(*bolt.Tx) error) error {
	_, err := transact(f, true, func(tx *bolt.Tx) (struct{}, error) { return struct{}{}, body(tx) })
	return err
}
