package store

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/cespare/xxhash/v2"
)

// Key names one result. It is a cryptographic hash, so equal keys mean equal work.
type Key [sha256.Size]byte

// NewKey returns the key of what the given optimizer build makes of module
// under a canonical configuration.
func NewKey(optimizer, config string, module []byte) Key {
	hash := sha256.New()
	for _, part := range [][]byte{[]byte(optimizer), []byte(config), module} {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write(part)
	}
	return Key(hash.Sum(nil))
}

// String returns the key in hexadecimal.
func (k Key) String() string { return hex.EncodeToString(k[:]) }

// slot is the short form of a key by which the index finds it. Keys may share
// one, so a look-up also compares the whole key in the record.
type slot uint64

func (k Key) slot() slot { return slot(xxhash.Sum64(k[:])) }
