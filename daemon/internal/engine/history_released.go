package engine

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/state"
)

// convertReleasedHistory reads the file "history" of release ea25f57: a checksum,
// and then a gob of the lifetime counters and of a map from paths to visits.
func convertReleasedHistory(data []byte) (changes []state.Change, ours bool) {
	if len(data) <= 8 || binary.LittleEndian.Uint64(data) != xxhash.Sum64(data[8:]) {
		return nil, false
	}
	g := &gobReader{data[8:]}
	g.skipTypes()
	var c client.Counters
	g.fields(func() {
		g.fields(g.into(&c.Hits), g.into(&c.RemoteHits), g.into(&c.Misses), g.into(&c.Failures),
			func() { c.OptimizeSeconds = g.float() }, func() { c.SavedSeconds = g.float() })
	}, func() {
		g.repeat(func() { changes = append(changes, row(visitsTable, visitName(Optimizing, g.text()), g.visit())) })
	})
	slices.SortFunc(changes, func(a, b state.Change) int { return strings.Compare(a.Key, b.Key) })
	return append(changes, row(countersTable, lifetimeKey, &c)), true
}

func (g *gobReader) visit() *visit {
	var v visit
	var key []byte
	var content, config uint64
	var optimizer string
	var before, after int64
	g.fields(
		g.into(&v.Time),
		func() { g.repeat(func() { key = append(key, byte(g.unsigned())) }) },
		func() { content = g.unsigned() },
		func() { config = g.unsigned() },
		func() { optimizer = g.text() },
		func() { g.repeat(func() { v.Flags = append(v.Flags, g.text()) }) },
		func() { v.Cache = client.Outcome(g.text()) },
		func() { v.Reason = g.text() },
		g.into(&before), g.into(&after),
	)
	copy(v.Key[:], key)
	v.Before, v.After = int(before), int(after)
	v.Parts = []partSum{
		{contentPart, content, ""},
		{flagsPart, config, strings.Join(v.Flags, " ")},
		{optimizerPart, xxhash.Sum64String(optimizer), optimizer},
	}
	return &v
}

// gobReader reads values whose types are known, and zeros past the end. Package gob
// would add a twentieth to the start of every command, for a file that is read once.
type gobReader struct{ rest []byte }

func (g *gobReader) take(size uint64) (taken []byte) {
	size = min(size, uint64(len(g.rest)))
	taken, g.rest = g.rest[:size], g.rest[size:]
	return taken
}

// unsigned reads one byte below 128, or else a negated count and so many bytes.
func (g *gobReader) unsigned() (n uint64) {
	digits := g.take(1)
	if len(digits) == 1 && digits[0] >= 128 {
		digits = g.take(uint64(-digits[0]))
	}
	for _, digit := range digits {
		n = n<<8 | uint64(digit)
	}
	return n
}

func (g *gobReader) signed() int64 {
	n := g.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (g *gobReader) into(n *int64) func() { return func() { *n = g.signed() } }

func (g *gobReader) float() float64 { return math.Float64frombits(bits.ReverseBytes64(g.unsigned())) }

func (g *gobReader) text() string { return string(g.take(g.unsigned())) }

// repeat reads an array, a slice or a map.
func (g *gobReader) repeat(element func()) {
	for count := g.unsigned(); count > 0 && len(g.rest) > 0; count-- {
		element()
	}
}

// fields reads a struct, in which each field that is not zero follows its distance from the one before.
func (g *gobReader) fields(read ...func()) {
	for step := g.unsigned(); step > 0 && step <= uint64(len(read)); step = g.unsigned() {
		read[step-1]()
		read = read[step:]
	}
}

// skipTypes moves into the first message that is a value. Those that define a type begin with a negative number.
func (g *gobReader) skipTypes() {
	for len(g.rest) > 0 {
		if message := (gobReader{g.take(g.unsigned())}); message.signed() > 0 {
			*g = message
			return
		}
	}
}
