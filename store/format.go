package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"

	"github.com/spvd/spvd/store/boltscan"
)

// formatVersion names the layout of the file, which docs/store.md describes.
const formatVersion = 2

var (
	metaBucket    = []byte("meta")    // versionKey → version
	catalogBucket = []byte("catalog") // id → slot, time of use, size, and for a shared body its slot and whether the record holds it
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

func (e entry) row() []byte {
	if e.role == plain {
		return seal(e.id, uint64(e.slot), e.used, uint64(e.size))
	}
	return seal(e.id, uint64(e.slot), e.used, uint64(e.size), uint64(e.body), uint64(e.role))
}

func parseRow(name, row []byte) (entry, bool) {
	var n [6]uint64
	if !unseal(row, n[:4]) && !unseal(row, n[:]) || !bytes.Equal(name, row[:8]) {
		return entry{}, false
	}
	return entry{id: n[0], slot: slot(n[1]), used: n[2], size: uint32(n[3]), body: slot(n[4]), role: role(n[5])}, true
}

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
	version uint64 // Zero if the file has none.
	entries []entry
	damaged int64 // Entries that could not be read.
}

// readCatalog lists the entries that can be reached, also when it returns errBrokenFile. It changes nothing.
func readCatalog(path string) (c catalog, err error) {
	var records []uint64
	err = boltscan.Scan(path, func(bucket string, name, row []byte) {
		switch version := [1]uint64{}; {
		case bucket == string(metaBucket) && bytes.Equal(name, versionKey) && unseal(row, version[:]):
			c.version = version[0]
		case bucket == string(recordsBucket) && len(name) == 8 && row == nil:
			records = append(records, binary.BigEndian.Uint64(name))
		case bucket == string(catalogBucket):
			if e, ok := parseRow(name, row); ok {
				c.entries = append(c.entries, e)
			} else {
				c.damaged++
			}
		}
	})
	switch {
	case c.version > formatVersion:
		return c, fmt.Errorf("%w (%d; this build reads %d)", ErrNewerFormat, c.version, formatVersion)
	case err != nil && !errors.Is(err, boltscan.ErrDamaged):
		return c, err
	}
	slices.Sort(records)
	listed := len(c.entries)
	c.entries = slices.DeleteFunc(byID(c.entries), func(e entry) bool {
		_, found := slices.BinarySearch(records, e.id)
		return !found
	})
	c.damaged += int64(listed - len(c.entries))
	switch {
	case err != nil:
		return c, fmt.Errorf("%w: %w", errBrokenFile, err)
	case c.version == 0:
		return c, fmt.Errorf("%w: no format version", errBrokenFile)
	case c.damaged > 0 || len(records) != listed:
		return c, fmt.Errorf("%w: damaged catalog", errBrokenFile)
	}
	return c, nil
}

// read returns what use makes of e's record, which is intact, and valid only during the call.
func read[T any](f *file, e entry, use func(record) (T, error)) (T, error) {
	return transact(f, false, func(tx *bolt.Tx) (none T, _ error) {
		bucket := tx.Bucket(recordsBucket).Bucket(e.name())
		if bucket == nil {
			return none, errBadRecord
		}
		if err := f.checkPage(bucket, e); err != nil {
			return none, err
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
	// A file of version 1 is one of version 2 in which nothing is shared.
	upgrade := f.version < formatVersion && len(c.added) > 0
	err := f.update(func(tx *bolt.Tx) error {
		if upgrade {
			if err := tx.Bucket(metaBucket).Put(versionKey, seal(formatVersion)); err != nil {
				return err
			}
		}
		catalog, records := tx.Bucket(catalogBucket), tx.Bucket(recordsBucket)
		catalog.FillPercent, records.FillPercent = 1, 1 // Both grow only at the end.
		for _, e := range c.removed {
			if err := f.deleteRecord(records, e); err != nil {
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
	if err == nil && upgrade {
		f.version = formatVersion
	}
	return err
}

func (f *file) deleteRecord(records *bolt.Bucket, e entry) error {
	if bucket := records.Bucket(e.name()); bucket != nil {
		if err := f.checkPage(bucket, e); err != nil {
			return err
		}
	}
	return records.DeleteBucket(e.name())
}

// checkPage looks at the one page of e that opening the file did not. bbolt would
// follow it in a circle, or free as many pages as it names, even billions.
func (f *file) checkPage(bucket *bolt.Bucket, e entry) error {
	if bucket.Root() != 0 && !boltscan.IsLeaf(f.handle, uint64(bucket.Root()), f.pageSize, e.cost()) {
		return fmt.Errorf("%w: bad page header", errBrokenFile)
	}
	return nil
}

func (f *file) update(body func(*bolt.Tx) error) error {
	_, err := transact(f, true, func(tx *bolt.Tx) (struct{}, error) { return struct{}{}, body(tx) })
	return err
}
