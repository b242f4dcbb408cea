package daemon

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/store"
)

// maxRemembered bounds the number of files that can be explained.
const maxRemembered = 20_000

// history counts requests and remembers the last one for each file. It outlives
// the daemon in a file, and nothing but insight is lost with that file.
type history struct {
	path string

	mu      sync.Mutex
	session client.Counters
	saved   savedHistory
	changed bool
}

type savedHistory struct {
	Lifetime client.Counters
	Visits   map[string]visit
}

// visit is the last request for a file.
type visit struct {
	Time            int64 // In nanoseconds of Unix time.
	Key             store.Key
	Content, Config uint64 // Hashes of the parts of Key, to tell which one changed.
	Optimizer       string
	Flags           []string
	Cache           client.Outcome
	Reason          string
	Before, After   int
}

func loadHistory(path string) *history {
	h := &history{path: path}
	data, _ := os.ReadFile(path)
	whole := len(data) > 8 && binary.LittleEndian.Uint64(data) == xxhash.Sum64(data[8:])
	if !whole || gob.NewDecoder(bytes.NewReader(data[8:])).Decode(&h.saved) != nil || h.saved.Visits == nil {
		h.saved.Visits = map[string]visit{}
	}
	return h
}

// save writes a checksum and the history, if that has changed.
func (h *history) save() error {
	h.mu.Lock()
	if !h.changed {
		h.mu.Unlock()
		return nil
	}
	snapshot := savedHistory{h.saved.Lifetime, maps.Clone(h.saved.Visits)}
	h.changed = false
	h.mu.Unlock()

	data := bytes.NewBuffer(make([]byte, 8))
	if err := gob.NewEncoder(data).Encode(snapshot); err != nil {
		return err
	}
	binary.LittleEndian.PutUint64(data.Bytes(), xxhash.Sum64(data.Bytes()[8:]))
	if err := os.WriteFile(h.path+".new", data.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(h.path+".new", h.path)
}

// record notes that r got the answer a, or else failed with err.
func (h *history) record(r *request, optimizer string, a answer, err error) {
	now := visit{
		Time: time.Now().UnixNano(), Key: r.key, Optimizer: optimizer, Flags: r.flags, Cache: a.cache, Before: len(r.module),
		Content: xxhash.Sum64(r.module), Config: xxhash.Sum64String(r.config.String()),
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changed = true
	count(&h.session, a)
	count(&h.saved.Lifetime, a)
	if r.path == "" {
		return
	}
	if err != nil {
		now.Reason = err.Error()
	} else {
		now.Reason, now.After = reason(h.saved.Visits[r.path], now), len(a.Module)
	}
	h.saved.Visits[r.path] = now
	if len(h.saved.Visits) > maxRemembered {
		h.forgetOldest(maxRemembered / 10)
	}
}

func count(c *client.Counters, a answer) {
	switch a.cache {
	case client.Hit:
		c.Hits++
		c.SavedSeconds += a.Took.Seconds()
	case client.RemoteHit:
		c.RemoteHits++
		c.SavedSeconds += a.Took.Seconds()
	case client.Miss:
		c.Misses++
		c.OptimizeSeconds += a.Took.Seconds()
	default:
		c.Failures++
	}
}

// reason says why the request now hit or missed, given the one before it for the same file.
func reason(before, now visit) string {
	switch {
	case now.Cache == client.RemoteHit:
		return "the team tier had this content with these flags"
	case now.Cache == client.Hit && before.Key == now.Key && before.Content != now.Content:
		return "the file changed only in debug information that the flags strip"
	case now.Cache == client.Hit:
		return "the cache had this content with these flags"
	case before.Time == 0:
		return "new content: the first request for this file"
	case before.Key == now.Key && before.Cache == "":
		return "the request before it failed"
	case before.Key == now.Key:
		return "evicted: the result had left the cache"
	}
	var changes []string
	if before.Content != now.Content {
		changes = append(changes, "new content")
	}
	if before.Config != now.Config {
		changes = append(changes, "other flags (before: "+strings.Join(before.Flags, " ")+")")
	}
	if before.Optimizer != now.Optimizer {
		changes = append(changes, "new optimizer (before: "+before.Optimizer+")")
	}
	return strings.Join(changes, ", ")
}

func (h *history) forgetOldest(count int) {
	times := make([]int64, 0, len(h.saved.Visits))
	for _, v := range h.saved.Visits {
		times = append(times, v.Time)
	}
	slices.Sort(times)
	maps.DeleteFunc(h.saved.Visits, func(_ string, v visit) bool { return v.Time <= times[count] })
}

func (h *history) last(path string) (visit, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	v, ok := h.saved.Visits[path]
	return v, ok
}

func (h *history) counters() (session, lifetime client.Counters) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.session, h.saved.Lifetime
}
