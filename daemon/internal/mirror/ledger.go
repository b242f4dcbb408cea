package mirror

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spvd/spvd/store"
)

// record stands for one published result.
type record struct {
	source, variant string
	sum             uint64 // Of the result's bytes.
	key             store.Key
}

// ledger remembers what a mirror has published, and so what it may delete.
//
// Its file is a header and then a line for each change. It is not synced, and a
// damaged line is skipped: to forget a record costs at most an output left behind.
type ledger struct {
	path string
	log  *slog.Logger

	mu      sync.Mutex
	records map[string][]record // By source. A slice is replaced, never changed.
	file    *os.File            // Nil if it cannot be written.
	spare   int                 // Lines to append before the file is written anew.
}

const (
	ledgerHeader = "spvd ledger 1\n"
	ledgerLine   = "%c %q %q %x %x\n"
	putMark      = '+'
	forgetMark   = '-'
)

func openLedger(path string, log *slog.Logger) *ledger {
	l := &ledger{path: path, log: log, records: map[string][]record{}}
	text, _ := os.ReadFile(path)
	if lines, ok := strings.CutPrefix(string(text), ledgerHeader); ok {
		for line := range strings.Lines(lines) {
			var mark rune
			var r record
			var key []byte
			_, err := fmt.Sscanf(line, ledgerLine, &mark, &r.source, &r.variant, &r.sum, &key)
			if err == nil && copy(r.key[:], key) == len(r.key) && filepath.IsLocal(r.source) {
				l.apply(mark, r)
			}
		}
	}
	l.rewrite()
	return l
}

func (l *ledger) apply(mark rune, r record) {
	records := slices.DeleteFunc(slices.Clone(l.records[r.source]), func(old record) bool { return old.variant == r.variant })
	if mark == putMark {
		records = append(records, r)
	}
	if len(records) == 0 {
		delete(l.records, r.source)
	} else {
		l.records[r.source] = records
	}
}

func (r record) line(mark rune) []byte {
	return fmt.Appendf(nil, ledgerLine, mark, r.source, r.variant, r.sum, r.key[:])
}

// rewrite replaces the file with one that has only the live records.
func (l *ledger) rewrite() {
	l.closeFile()
	l.spare = 1000 + len(l.records)
	text := bytes.NewBufferString(ledgerHeader)
	for _, records := range l.records {
		for _, r := range records {
			text.Write(r.line(putMark))
		}
	}
	err := os.WriteFile(l.path+".new", text.Bytes(), 0o600)
	if err == nil {
		err = os.Rename(l.path+".new", l.path)
	}
	if err == nil {
		l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	l.check(err)
}

func (l *ledger) check(err error) {
	if err != nil {
		l.log.Warn("cannot record what a watch has published", "cause", err)
		l.closeFile()
	}
}

func (l *ledger) change(mark rune, r record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.apply(mark, r)
	if l.spare--; l.spare < 0 {
		l.rewrite()
	} else if l.file != nil {
		_, err := l.file.Write(r.line(mark))
		l.check(err)
	}
}

func (l *ledger) put(r record)    { l.change(putMark, r) }
func (l *ledger) forget(r record) { l.change(forgetMark, r) }

func (l *ledger) of(source string) []record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.records[source]
}

func (l *ledger) find(source, variant string) (record, bool) {
	for _, r := range l.of(source) {
		if r.variant == variant {
			return r, true
		}
	}
	return record{}, false
}

func (l *ledger) sources() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.records))
}

func (l *ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeFile()
}

func (l *ledger) closeFile() {
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}
