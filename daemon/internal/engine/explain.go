package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spvd/spvd/client"
)

// Stats returns the counters, and the figures of the store and the team tiers.
func (e *Engine) Stats() client.Stats {
	stats, local := e.teams.stats(), e.store.Stats()
	stats.Entries, stats.Bytes, stats.MaxBytes, stats.Evictions = local.Entries, local.Bytes, local.MaxSize, local.Evictions
	stats.Counters, stats.Lifetime = e.history.counters()
	stats.Problems = slices.Concat(stats.Problems, []string{local.Problem, e.options.State.Problem}, e.troubles.list())
	stats.Problems = slices.DeleteFunc(stats.Problems, func(line string) bool { return line == "" })
	return stats
}

// Explain describes the last request for a file, or returns nil if none is remembered.
func (e *Engine) Explain(path string) *client.Explanation {
	compiled, optimized := e.explain(Compiling, path), e.explain(Optimizing, path)
	if compiled == nil {
		return optimized
	}
	if optimized != nil && !optimized.Time.Before(compiled.Time) {
		compiled.Then = optimized
	}
	return compiled
}

func (e *Engine) explain(kind, path string) *client.Explanation {
	v := e.history.last(kind, path)
	if v == nil {
		return nil
	}
	explanation := &client.Explanation{
		Path: path, Step: kind, Time: time.Unix(0, v.Time), Flags: v.Flags, Cache: v.Cache, Reason: v.Reason,
		BytesBefore: v.Before, BytesAfter: v.After,
	}
	if kind == Optimizing {
		value, _ := e.store.Get(v.Key)
		_, output, _ := decodeEntry(value)
		_ = json.Unmarshal(output.Notes, &explanation.Passes) // There are none once the result has left the cache.
	}
	return explanation
}

// reason says why the request now hit or missed, given the one before it for the same file.
func reason(before, now *visit) string {
	switch {
	case now.Cache == client.RemoteHit:
		return "the team tier had this content with these flags"
	case now.Cache == client.Hit && before != nil && before.Key == now.Key && now.contentSum() != before.contentSum():
		return "the file changed only in debug information that the flags strip"
	case now.Cache == client.Hit:
		return "the cache had this content with these flags"
	case before == nil:
		return "new content: the first request for this file"
	case before.Cache == client.Bypassed:
		return "the request before it was not cached"
	case before.Key == now.Key && before.Cache == "":
		return "the request before it failed"
	case before.Key == now.Key:
		return "evicted: the result had left the cache"
	}
	changes := changedParts(before.Parts, now.Parts)
	if most := 8; len(changes) > most {
		changes = append(changes[:most], fmt.Sprintf("and %d more", len(changes)-most))
	}
	return cmp.Or(strings.Join(changes, ", "), "the same inputs in another order, or for another version of spvd")
}

// contentSum is zero for all but an optimization.
func (v *visit) contentSum() uint64 {
	if len(v.Parts) == 0 || v.Parts[0].Name != contentPart {
		return 0
	}
	return v.Parts[0].Sum
}

// usualChanges are the phrases for the parts that every optimization has.
var usualChanges = map[string]string{contentPart: "new content", flagsPart: "other flags", optimizerPart: "new optimizer"}

func changedParts(before, now []partSum) (changes []string) {
	old := map[string][]partSum{}
	for _, part := range before {
		old[part.Name] = append(old[part.Name], part)
	}
	for _, part := range now {
		if len(old[part.Name]) == 0 {
			changes = append(changes, part.Name+" is new")
			continue
		}
		was := old[part.Name][0]
		if old[part.Name] = old[part.Name][1:]; was.Sum == part.Sum {
			continue
		}
		change := cmp.Or(usualChanges[part.Name], part.Name+" changed")
		if was.Shown != "" && was.Shown != part.Shown {
			change += " (before: " + was.Shown + ")"
		}
		changes = append(changes, change)
	}
	for _, part := range before {
		if len(old[part.Name]) > 0 {
			old[part.Name] = old[part.Name][1:]
			changes = append(changes, part.Name+" is gone")
		}
	}
	return changes
}
