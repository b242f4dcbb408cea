package publish

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spvd/spvd/daemon/internal/state"
)

// AdoptLedgers moves the ledgers of format 1 into the state. That
// format had a file for each in the folder "ledgers", named by the same hash.
func AdoptLedgers(s *state.State, dir string) (err error) {
	folder := filepath.Join(dir, "ledgers")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		hash, isDraft := strings.CutSuffix(entry.Name(), ".new")
		err = errors.Join(err, s.Adopt(filepath.Join(folder, entry.Name()), func(data []byte) ([]state.Change, bool) {
			lines, ours := strings.CutPrefix(string(data), "spvd ledger 1\n")
			if !ours || isDraft {
				return nil, ours
			}
			return convertLedger("mirror "+hash, lines), true
		}))
	}
	if len(entries) > 0 {
		_ = syscall.Rmdir(folder) // It stays if it holds anything else.
	}
	return err
}

// convertLedger replays lines that each put or forget a record. One that a crash cut short is skipped.
func convertLedger(table, lines string) []state.Change {
	values := map[string][]byte{}
	for line := range strings.Lines(lines) {
		var mark rune
		var name Name
		var key []byte
		record := Record{Marks: Good}
		_, err := fmt.Sscanf(line, "%c %q %q %x %x\n", &mark, &name.Source, &name.Variant, &record.Sum, &key)
		if err != nil || copy(record.Key[:], key) != len(record.Key) {
			continue
		}
		if record.Output = name.Source; name.Variant != "" {
			record.Output = strings.TrimSuffix(name.Source, ".spv") + "." + name.Variant + ".spv"
		}
		if values[name.key()] = record.encode(); mark != '+' {
			delete(values, name.key())
		}
	}
	changes := []state.Change{usedAt(table, time.Now())}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		changes = append(changes, state.Change{Table: table, Key: key, Value: values[key]})
	}
	return changes
}
