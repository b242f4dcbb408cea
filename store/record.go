package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// MaxValueSize is the size in bytes of the largest value that is kept.
const MaxValueSize = 512 << 20

// A record is a value as it lies on disk, on a server or in an export: a
// checksum of all that follows it, the key, the codec and the packed value.
type record []byte

const (
	keyOffset     = 8
	codecOffset   = keyOffset + sha256.Size
	recordHeader  = codecOffset + 1
	maxRecordSize = MaxValueSize + 1<<20 // Packing may grow a value a little.
)

type codec byte

const (
	codecNone   codec = iota // In exports, which are compressed as a whole.
	codecS2                  // On disk, where the time to unpack counts.
	codecZstd                // On servers, where the size counts.
	codecHolder              // On disk: see sharing.go.
	codecBorrower
)

var errBadRecord = errors.New("damaged entry")

// The options are constant and valid, so the constructors cannot fail.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2))
		return encoder
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxValueSize))
		return decoder
	})
)

func newRecord(key Key, value []byte, c codec) record {
	return packRecord(key, c, nil, value)
}

// packRecord puts preface, as it is, before the packed value.
func packRecord(key Key, c codec, preface, value []byte) record {
	r := make(record, recordHeader, recordHeader+len(preface)+s2.MaxEncodedLen(len(value)))
	copy(r[keyOffset:], key[:])
	r[codecOffset] = byte(c)
	r = append(r, preface...)
	switch c {
	case codecNone:
		r = append(r, value...)
	case codecS2, codecHolder, codecBorrower:
		r = r[:len(r)+len(s2.Encode(r[len(r):cap(r)], value))]
	case codecZstd:
		r = zstdEncoder().EncodeAll(value, r)
	}
	binary.BigEndian.PutUint64(r, xxhash.Sum64(r[keyOffset:]))
	return r
}

// intact tells whether r matches its checksum. The other methods assume so.
func (r record) intact() bool {
	return len(r) >= recordHeader && binary.BigEndian.Uint64(r) == xxhash.Sum64(r[keyOffset:])
}

func (r record) key() Key { return Key(r[keyOffset:codecOffset]) }

// value unpacks the value into memory of its own.
func (r record) value() ([]byte, error) {
	packed := r[recordHeader:]
	switch codec(r[codecOffset]) {
	case codecNone:
		return bytes.Clone(packed), nil
	case codecS2:
		return unpackS2(packed)
	case codecZstd:
		return zstdDecoder().DecodeAll(packed, nil)
	}
	return nil, errBadRecord
}

func unpackS2(packed []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(packed); err != nil || size > MaxValueSize {
		return nil, errBadRecord
	}
	return s2.Decode(nil, packed)
}
