package engine

import "github.com/spvd/spvd/client"

// Trail notes the results that a caller gets, so that they can count as hits later without being read.
type Trail struct{ steps []step }

// Retrace counts a hit on each result of a trail.
func (e *Engine) Retrace(who Caller, t *Trail) {
	for _, s := range t.steps {
		s.Cache = client.Hit
		e.store.Touch(s.Key)
		e.history.note(who, s, nil)
	}
}
