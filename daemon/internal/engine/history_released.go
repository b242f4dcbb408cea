package engine

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/state"
	"github.com/spvd/spvd/store"
)

// releasedHistory is the file "history" of release ea25f57: a checksum, and this as a gob.
type releasedHistory struct {
	Lifetime client.Counters
	Visits   map[string]struct {
		Time            int64
		Key             store.Key
		Content, Config uint64
		Optimizer       string
		Flags           []string
		Cache           client.Outcome
		Reason          string
		Before, After   int
	}
}

func convertReleasedHistory(data []byte) ([]state.Change, bool) {
	var old releasedHistory
	if len(data) <= 8 || binary.LittleEndian.Uint64(data) != xxhash.Sum64(data[8:]) ||
		gob.NewDecoder(bytes.NewReader(data[8:])).Decode(&old) != nil {
		return nil, false
	}
	changes := []state.Change{row(countersTable, lifetimeKey, &old.Lifetime)}
	for _, path := range slices.Sorted(maps.Keys(old.Visits)) {
		v := old.Visits[path]
		changes = append(changes, row(visitsTable, visitName(Optimizing, path), &visit{
			Time: v.Time, Key: v.Key, Flags: v.Flags, Cache: v.Cache, Reason: v.Reason, Before: v.Before, After: v.After,
			Parts: []partSum{
				{contentPart, v.Content, ""},
				{flagsPart, v.Config, strings.Join(v.Flags, " ")},
				{optimizerPart, xxhash.Sum64String(v.Optimizer), v.Optimizer},
			},
		}))
	}
	return changes, true
}
