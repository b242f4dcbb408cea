package publish

import (
	"encoding/binary"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/daemon/internal/state"
	"github.com/spvd/spvd/store"
)

// Name is that of a result within its root.
type Name struct{ Source, Variant string }

// Record is what subscribers were last told of a result.
type Record struct {
	Marks
	Sum    uint64 // Of the last good result's bytes.
	Key    store.Key
	Output string // Its file, below the mirror's folder. Empty if it has none.
}

// Marks are the states of a record.
type Marks uint8

// The marks are stored, so each keeps its value.
const (
	Good     Marks = 1 << iota // There has been a result, which the other fields describe.
	Failed                     // The last event was a failure.
	Removed                    // The last event was its removal, but the output could not be deleted yet.
	OnDemand                   // No project lists it.
)

// Is tells whether mark is set.
func (m Marks) Is(mark Marks) bool { return m&mark != 0 }

func (n Name) key() string { return n.Source + "\x00" + n.Variant }

func (r Record) encode() []byte {
	value := binary.LittleEndian.AppendUint64([]byte{byte(r.Marks)}, r.Sum)
	return append(append(value, r.Key[:]...), r.Output...)
}

func decodeRecord(value []byte) (r Record, ok bool) {
	const keyAt, outputAt = 9, 9 + len(r.Key)
	if len(value) < outputAt {
		return r, false
	}
	r = Record{Marks(value[0]), binary.LittleEndian.Uint64(value[1:]), store.Key(value[keyAt:outputAt]), string(value[outputAt:])}
	return r, r.Output == "" || filepath.IsLocal(r.Output)
}

// Ledger remembers what a mirror has published, and so what it may delete. It is safe for concurrent use.
//
// Changes are saved behind the events. To lose one in a crash costs at most an output left behind.
type Ledger struct {
	state *state.State
	table string
	log   *slog.Logger

	saving sync.Mutex // Keeps saves in order.

	mu      sync.Mutex
	records map[Name]Record
	unsaved map[Name]bool
	timer   *time.Timer   // Set while a save is due.
	pause   time.Duration // Before a save. It grows with their cost, so that a burst is not spent saving.
}

// lastUse is the table that has, for the table of each ledger, when that was last saved.
const lastUse = "mirrors"

func tableOf(root, out string) string {
	return fmt.Sprintf("mirror %016x", xxhash.Sum64String(root+"\x00"+out))
}

func usedAt(table string, when time.Time) state.Change {
	return state.Change{Table: lastUse, Key: table, Value: binary.LittleEndian.AppendUint64(nil, uint64(when.Unix()))}
}

// OpenLedger returns the ledger of the mirror of root in out. Only one may be open at a time.
func OpenLedger(s *state.State, root, out string, log *slog.Logger) *Ledger {
	l := &Ledger{state: s, table: tableOf(root, out), log: log, records: map[Name]Record{}, unsaved: map[Name]bool{}}
	for key, value := range s.Load(l.table) {
		source, variant, _ := strings.Cut(key, "\x00")
		if record, ok := decodeRecord(value); ok && filepath.IsLocal(source) {
			l.records[Name{source, variant}] = record
		}
	}
	return l
}

// DropLedger forgets all of the mirror of root in out.
func DropLedger(s *state.State, root, out string) error { return drop(s, tableOf(root, out)) }

func drop(s *state.State, table string) error {
	if err := s.Drop(table); err != nil {
		return err
	}
	return s.Save(state.Change{Table: lastUse, Key: table})
}

// DropOldLedgers bounds what is kept for folders that no one watches any more.
func DropOldLedgers(s *state.State, open []*Ledger) error {
	const lifetime = 90 * 24 * time.Hour
	for table, value := range s.Load(lastUse) {
		old := len(value) == 8 && time.Since(time.Unix(int64(binary.LittleEndian.Uint64(value)), 0)) > lifetime
		if old && !slices.ContainsFunc(open, func(l *Ledger) bool { return l.table == table }) {
			if err := drop(s, table); err != nil {
				return err
			}
		}
	}
	return nil
}

// Find returns the record of a result, if it has one.
func (l *Ledger) Find(name Name) (Record, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	record, ok := l.records[name]
	return record, ok
}

// All yields the records as they are at the call.
func (l *Ledger) All() iter.Seq2[Name, Record] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.All(maps.Clone(l.records))
}

// Put sets the record of a result. The zero Record forgets it.
func (l *Ledger) Put(name Name, record Record) {
	const leastPause = 2 * time.Millisecond // For the event to get on its way.
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records[name] == record {
		return
	} else if record == (Record{}) {
		delete(l.records, name)
	} else {
		l.records[name] = record
	}
	if l.unsaved[name] = true; l.timer == nil {
		l.timer = time.AfterFunc(max(leastPause, l.pause), l.Flush)
	}
}

// Flush returns once every change before the call is saved.
func (l *Ledger) Flush() { l.save(false) }

// Close saves the ledger, whose lifetime counts from now.
func (l *Ledger) Close() { l.save(true) }

func (l *Ledger) save(always bool) {
	l.saving.Lock()
	defer l.saving.Unlock()
	changes := l.takeChanges()
	if len(changes) == 0 && !always {
		return
	}
	began := time.Now()
	slices.SortFunc(changes, func(a, b state.Change) int { return strings.Compare(a.Key, b.Key) })
	if err := l.state.Save(append(changes, usedAt(l.table, began))...); err != nil {
		l.log.Warn("cannot record what a watch has published", "cause", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pause = min(4*time.Since(began), time.Second)
}

func (l *Ledger) takeChanges() (changes []state.Change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	for name := range l.unsaved {
		change := state.Change{Table: l.table, Key: name.key()}
		if record, ok := l.records[name]; ok {
			change.Value = record.encode()
		}
		changes = append(changes, change)
	}
	clear(l.unsaved)
	return changes
}
