package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

// An entry is an output as the caches hold it: a line with its kind, its version, its nanoseconds
// and any warnings as JSON; a line with its notes; and the data. A usual hit thus reads no JSON.

// encodeHead returns all of an entry that comes before the data.
func encodeHead(kind Kind, output Output) []byte {
	var warnings []byte
	if len(output.Warnings) > 0 {
		warnings, _ = json.Marshal(output.Warnings)
	}
	// In JSON a line break is only ever white space.
	return fmt.Appendf(nil, "%s %d %d %s\n%s\n", kind.Name, kind.Version, output.Took, warnings, bytes.ReplaceAll(output.Notes, newline, nil))
}

var newline = []byte("\n")

// DataOf returns the part of an entry that the store keeps once for all entries that have it.
func DataOf(entry []byte) []byte {
	lines := bytes.SplitN(entry, newline, 3)
	return lines[len(lines)-1]
}

func decodeEntry(value []byte) (Kind, Output, bool) {
	lines := bytes.SplitN(value, newline, 3)
	head := bytes.SplitN(lines[0], []byte(" "), 4)
	if len(lines) != 3 || len(head) != 4 {
		return Kind{}, Output{}, false
	}
	version, versionErr := strconv.Atoi(string(head[1]))
	took, tookErr := strconv.ParseInt(string(head[2]), 10, 64)
	output := Output{Data: lines[2], Notes: lines[1], Took: time.Duration(took)}
	if versionErr != nil || tookErr != nil || len(head[3]) > 0 && json.Unmarshal(head[3], &output.Warnings) != nil {
		return Kind{}, Output{}, false
	}
	return Kind{string(head[0]), version}, output, true
}
