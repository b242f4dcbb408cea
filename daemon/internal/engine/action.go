package engine

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/spvd/spvd/store"
)

// Kind is a sort of action. Its version is part of each key and each entry: raise
// it when the meaning of the parts or of the output changes.
type Kind struct {
	Name    string `json:"kind"`
	Version int    `json:"version"`
}

// The names of the kinds.
const (
	Optimizing = "optimize"
	Compiling  = "compile"
)

// Action is a key and a way to compute its output. It serves one call at a time.
type Action struct {
	Kind  Kind
	Parts []Part   // All that the output depends on.
	Flags []string // As the user gave them, for Explain.

	// Compute runs in a slot of the scheduler, so it must not wait for another action.
	// Its context ends when no caller is left, or at the time limit.
	Compute func(context.Context) (Output, error)
	Time    time.Duration // What computing is likely to take, and so how long a team tier may.
	Memory  int64         // What it is likely to need, in bytes.

	input     []byte                                // The module to optimize, of which the key may cover only the essence.
	isolated  func(context.Context) (Output, error) // Compute in a process of its own. It may be nil.
	key       store.Key
	askedTeam bool   // Whether Prefetch has asked the team tier,
	fromTeam  []byte // and what that had.
}

// Part is one input of an action. Only Data is in the key: the rest lets Explain say what changed.
type Part struct {
	Name  string // Such as "include common.glsl". Parts of two requests are matched by it.
	Data  []byte
	Shown string // A short form of the value, if it has one, to be quoted once it has changed.
}

// Output is what an action gives.
type Output struct {
	Data     []byte        `json:"-"` // Equal data is stored once.
	Notes    []byte        `json:"-"` // What else the kind must remember, as one line of JSON.
	Warnings []string      `json:"warnings,omitempty"`
	Took     time.Duration `json:"took"` // What a hit saves. If Compute leaves it zero, it is measured.
}

// Key returns the hash of the kind and the parts, which must not change afterwards.
func (a *Action) Key() store.Key {
	if a.key == (store.Key{}) {
		hash := sha256.New()
		var size [8]byte
		add := func(data []byte) {
			binary.BigEndian.PutUint64(size[:], uint64(len(data)))
			hash.Write(size[:])
			hash.Write(data)
		}
		add([]byte(a.Kind.Name + " " + strconv.Itoa(a.Kind.Version)))
		for _, part := range a.Parts {
			add(part.Data)
		}
		hash.Sum(a.key[:0])
	}
	return a.key
}

func (a *Action) size() (bytes int64) {
	for _, part := range a.Parts {
		bytes += int64(len(part.Data))
	}
	return bytes
}

// SkipTeam says that the team tier has just been asked for a, and did not have it.
func (a *Action) SkipTeam() { a.askedTeam = true }
