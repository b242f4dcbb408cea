package daemon

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/store"
)

// entry is what the cache keeps of one run of the optimizer. Only the build
// that wrote an entry reads it, so its encoding needs no version.
type entry struct {
	Module   []byte        `json:"-"`
	Warnings []string      `json:"warnings,omitempty"`
	Took     time.Duration `json:"took"`
	passes   []byte        // JSON, which only an explanation needs decoded.
}

func newEntry(result *opt.Result, took time.Duration) *entry {
	effects := make([]client.PassEffect, len(result.Passes))
	for i, pass := range result.Passes {
		effects[i] = client.PassEffect{Name: pass.Name, Removed: pass.Removed}
	}
	passes, _ := json.Marshal(effects)
	return &entry{Module: result.Module, Warnings: result.Warnings, Took: took, passes: passes}
}

// encode returns two lines of JSON and the module.
func (e *entry) encode() []byte {
	head, _ := json.Marshal(e)
	return bytes.Join([][]byte{head, e.passes, e.Module}, []byte("\n"))
}

func decodeEntry(value []byte) (*entry, bool) {
	parts := bytes.SplitN(value, []byte("\n"), 3)
	var e entry
	if len(parts) != 3 || json.Unmarshal(parts[0], &e) != nil {
		return nil, false
	}
	e.passes, e.Module = parts[1], parts[2]
	return &e, true
}

// cached returns the entry that the local store has for key.
func (s *server) cached(key store.Key) (*entry, bool) {
	value, ok := s.store.Get(key)
	if !ok {
		return nil, false
	}
	return decodeEntry(value)
}
