package compile

import (
	"encoding/binary"
	"slices"
)

// glslc lists its includes as a std::unordered_set has them. So that a depfile is
// the same to the byte, whatever the checkout, this file follows libstdc++'s set.

// bucketCounts are the sizes that the set takes on as it grows.
var bucketCounts = []uint64{13, 29, 59, 127, 257, 541, 1109, 2357, 5087}

// inHashOrder returns paths, which are in the order of their first inclusion, as the set would give them.
func inHashOrder(paths []string) (order []string) {
	hashes := make(map[string]uint64, len(paths))
	counts := bucketCounts
	insert := func(path string) { // It goes before the others of its bucket, or else before all.
		bucket := hashes[path] % counts[0]
		at := slices.IndexFunc(order, func(other string) bool { return hashes[other]%counts[0] == bucket })
		order = slices.Insert(order, max(at, 0), path)
	}
	for _, path := range paths {
		if uint64(len(order)) == counts[0] && len(counts) > 1 {
			old := order
			order, counts = nil, counts[1:]
			for _, moved := range old {
				insert(moved)
			}
		}
		hashes[path] = stringHash([]byte(path))
		insert(path)
	}
	return order
}

// stringHash is std::hash<std::string>: MurmurHash64A, with libstdc++'s seed.
func stringHash(text []byte) uint64 {
	const seed, factor = 0xc70f6907, 0xc6a4a7935bd1e995
	mix := func(v uint64) uint64 { return v ^ v>>47 }
	hash := seed ^ uint64(len(text))*factor
	for ; len(text) >= 8; text = text[8:] {
		hash = (hash ^ mix(binary.LittleEndian.Uint64(text)*factor)*factor) * factor
	}
	if len(text) > 0 {
		var tail [8]byte
		copy(tail[:], text)
		hash = (hash ^ binary.LittleEndian.Uint64(tail[:])) * factor
	}
	return mix(mix(hash) * factor)
}
