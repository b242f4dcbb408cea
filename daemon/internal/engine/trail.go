package engine

import (
	"slices"

	"github.com/spvd/spvd/client"
)

// Trail notes the results that a caller gets, so that they can count as hits later without being read.
type Trail struct{ steps []step }

// Has tells whether the result of a is among them.
func (t *Trail) Has(a *Action) bool {
	return slices.ContainsFunc(t.steps, func(s step) bool { return s.Key == a.Key() })
}

// Retrace counts a hit on each result of a trail. For the first of them,
// this caller has its own flags, and its own Shown for the first parts.
func (e *Engine) Retrace(who Caller, t *Trail, flags, shown []string) {
	for i, s := range t.steps {
		if s.Cache = client.Hit; i == 0 {
			s.Flags, s.Parts = flags, slices.Clone(s.Parts)
			for j := range min(len(shown), len(s.Parts)) {
				s.Parts[j].Shown = shown[j]
			}
		}
		e.store.Touch(s.Key)
		e.history.note(who, s, nil)
	}
}
