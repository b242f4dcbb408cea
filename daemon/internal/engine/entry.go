package engine

import (
	"bytes"
	"encoding/json"
	"slices"
)

// An entry is an output as the caches hold it: a line of JSON with its
// kind, version, warnings and time, a line with its notes, and the data.
// Those of format 1 are laid out alike, without a kind, and must stay readable for Recall.
type entryHead struct {
	Kind
	Output
}

// encodeHead returns all of an entry that comes before the data.
func encodeHead(kind Kind, output Output) []byte {
	head, _ := json.Marshal(entryHead{kind, output})
	// In JSON a line break is only ever white space.
	return slices.Concat(head, newline, bytes.ReplaceAll(output.Notes, newline, nil), newline)
}

var newline = []byte("\n")

// DataOf returns the part of an entry that the store keeps once for all entries that have it.
func DataOf(entry []byte) []byte {
	lines := bytes.SplitN(entry, newline, 3)
	return lines[len(lines)-1]
}

func decodeEntry(value []byte) (Kind, Output, bool) {
	lines := bytes.SplitN(value, newline, 3)
	var head entryHead
	if len(lines) != 3 || json.Unmarshal(lines[0], &head) != nil {
		return Kind{}, Output{}, false
	}
	head.Notes, head.Data = lines[1], lines[2]
	return head.Kind, head.Output, true
}
