package engine

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/state"
	"github.com/spvd/spvd/store"
)

// maxRemembered bounds the number of requests that can be explained.
const maxRemembered = 20_000

// The history's rows in the state, all in JSON.
const (
	visitsTable   = "visits"   // visitName → visit
	countersTable = "counters" // lifetimeKey → client.Counters
	lifetimeKey   = "lifetime"
)

// history counts requests, and remembers the last one of each kind for each file.
type history struct {
	state *state.State

	mu                sync.Mutex
	session, lifetime client.Counters
	saved             map[string][]byte // Visits of earlier daemons, which are decoded only when needed.
	visits            map[string]*visit
	unsaved           map[string]bool // Visits that were made or forgotten.
	counted           bool            // Whether lifetime is unsaved.
	latest            int64           // The time of the last visit. A coarse clock must not hide which came first.
}

// visit is one request for a file.
type visit struct {
	Time          int64 // In nanoseconds of Unix time.
	Key           store.Key
	Parts         []partSum
	Flags         []string
	Cache         client.Outcome // Empty for a failure.
	Reason        string
	Before, After int
}

// step is a visit with all that the counters need of it.
type step struct {
	kind Kind
	visit
	took time.Duration
}

// partSum is what it takes to tell that a Part has changed.
type partSum struct {
	Name  string
	Sum   uint64
	Shown string `json:",omitempty"`
}

func visitName(kind, path string) string { return kind + " " + path }

func loadHistory(dir string, st *state.State, log *slog.Logger) *history {
	if err := st.Adopt(filepath.Join(dir, "history"), convertReleasedHistory); err != nil {
		log.Warn("cannot take over the history of an earlier version", "error", err)
	}
	h := &history{state: st, saved: st.Load(visitsTable), visits: map[string]*visit{}, unsaved: map[string]bool{}}
	_ = json.Unmarshal(st.Load(countersTable)[lifetimeKey], &h.lifetime) // A new state has none.
	return h
}

// SaveHistory writes what has changed in the history. Nothing but insight is lost without it.
func (e *Engine) SaveHistory() {
	if err := e.history.state.Save(e.history.changes()...); err != nil {
		e.noteTrouble("cannot save the state: " + err.Error())
	}
}

func (h *history) changes() (changes []state.Change) {
	h.mu.Lock()
	if h.counted {
		changes = append(changes, row(countersTable, lifetimeKey, &h.lifetime))
	}
	visits := map[string]*visit{}
	for name := range h.unsaved {
		visits[name] = h.visits[name]
	}
	clear(h.unsaved)
	h.counted = false
	h.mu.Unlock()

	for _, name := range slices.Sorted(maps.Keys(visits)) { // In any other order bbolt takes quadratic time.
		changes = append(changes, row(visitsTable, name, visits[name]))
	}
	return changes
}

// row returns the change that saves value, or that deletes the row for nil.
func row[T visit | client.Counters](table, key string, value *T) state.Change {
	change := state.Change{Table: table, Key: key}
	if value != nil {
		change.Value, _ = json.Marshal(value)
	}
	return change
}

// record notes that a request for a got result, or else failed with err.
func (h *history) record(who Caller, a *Action, result Result, err error) {
	now := step{a.Kind, visit{Key: a.Key(), Flags: a.Flags, Cache: result.Outcome, Before: len(a.input), After: len(result.Data)}, result.Took}
	if who.Path != "" {
		now.Parts = make([]partSum, len(a.Parts))
		for i, part := range a.Parts {
			now.Parts[i] = partSum{part.Name, xxhash.Sum64(part.Data), part.Shown}
		}
	}
	if who.Trail != nil && err == nil {
		who.Trail.steps = append(who.Trail.steps, now)
	}
	h.note(who, now, err)
}

func (h *history) note(who Caller, now step, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count(now.addTo)
	if who.Path == "" {
		return
	}
	if err != nil {
		now.Reason = err.Error()
	} else {
		now.Reason = reason(cmp.Or(h.find(visitName(now.kind.Name, who.Output)), h.find(visitName(now.kind.Name, who.Path))), &now.visit)
	}
	h.rememberFor(who, now.kind, &now.visit)
}

func (h *history) bypass(who Caller, kind Kind, reason, detail string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count(func(c *client.Counters) {
		if c.CompileBypassed++; c.BypassReasons == nil {
			c.BypassReasons = map[string]int64{}
		}
		c.BypassReasons[reason]++
	})
	if detail != "" {
		reason += ": " + detail
	}
	h.rememberFor(who, kind, &visit{Cache: client.Bypassed, Reason: reason})
}

func (h *history) counters() (session, lifetime client.Counters) {
	h.mu.Lock()
	defer h.mu.Unlock()
	session, lifetime = h.session, h.lifetime
	session.BypassReasons, lifetime.BypassReasons = maps.Clone(session.BypassReasons), maps.Clone(lifetime.BypassReasons)
	return session, lifetime
}

func (h *history) last(kind, path string) *visit {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.find(visitName(kind, path))
}

// The methods below need the lock.

func (h *history) count(add func(*client.Counters)) {
	add(&h.session)
	add(&h.lifetime)
	h.counted = true
}

func (h *history) find(name string) *visit {
	if text, ok := h.saved[name]; ok {
		delete(h.saved, name)
		h.visits[name] = new(visit)
		_ = json.Unmarshal(text, h.visits[name]) // The state has checked it.
	}
	return h.visits[name]
}

func (h *history) rememberFor(who Caller, kind Kind, v *visit) {
	for _, path := range []string{who.Path, who.Output} {
		if path != "" {
			h.remember(visitName(kind.Name, path), new(*v))
		}
	}
}

func (h *history) remember(name string, v *visit) {
	const longestName = 8 << 10 // No system has longer paths, and the state has a limit.
	if len(name) > longestName {
		return
	}
	h.latest = max(time.Now().UnixNano(), h.latest+1)
	v.Time = h.latest
	delete(h.saved, name)
	h.visits[name], h.unsaved[name] = v, true
	if len(h.visits)+len(h.saved) > maxRemembered {
		h.forgetOldest(maxRemembered / 10)
	}
}

func (h *history) forgetOldest(count int) {
	for name := range h.saved {
		h.find(name)
	}
	times := make([]int64, 0, len(h.visits))
	for _, v := range h.visits {
		times = append(times, v.Time)
	}
	slices.Sort(times)
	for name, v := range h.visits {
		if v.Time <= times[count] {
			delete(h.visits, name)
			h.unsaved[name] = true
		}
	}
}

func (s step) addTo(c *client.Counters) {
	hits, remoteHits, misses, failures, spent := &c.Hits, &c.RemoteHits, &c.Misses, &c.Failures, &c.OptimizeSeconds
	if s.kind.Name == Compiling {
		hits, remoteHits, misses, failures, spent = &c.CompileHits, &c.CompileRemoteHits, &c.CompileMisses, &c.CompileFailures, &c.CompileSeconds
	}
	switch s.Cache {
	case client.Hit:
		*hits++
		c.SavedSeconds += s.took.Seconds()
	case client.RemoteHit:
		*remoteHits++
		c.SavedSeconds += s.took.Seconds()
	case client.Miss:
		*misses++
		*spent += s.took.Seconds()
	default:
		*failures++
	}
}
