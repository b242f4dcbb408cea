package service

import (
	"context"
	"slices"

	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/opt"
)

func (s *Service) shelve(labels *compile.Labels, answer *compile.Answer) {
	label := labels.Spelled
	if answer.Portable {
		label = labels.Portable
	}
	s.shelf.Put(label, compile.Encode(answer))
}

// ClearShelf is for when the store has lost or changed results.
func (s *Service) ClearShelf() { s.shelf.Clear() }

// CatchUp counts the hits that clients have taken from the shelf, and tells whether there were any.
func (s *Service) CatchUp() (counted bool) {
	s.shelf.Collect(func(receipt []byte) {
		s.count(receipt)
		counted = true
	})
	return counted
}

// count looks up what the query in a receipt would have. So the counters, the history and
// the order of eviction are as if it had come over the socket.
func (s *Service) count(receipt []byte) {
	var q compile.Query
	if compile.Decode(receipt, &q) == nil && q.Unit != nil && !s.isHit(&q) {
		s.shelf.Clear() // It has outlasted what the store holds.
	}
}

func (s *Service) isHit(q *compile.Query) bool {
	ctx, a, flags := context.Background(), actionsOf(q.Unit), q.Unit.Command.Flags
	asker := session{Service: s, who: engine.Caller{Path: q.Source, Output: q.Output}}
	result, found := asker.lookup(ctx, slices.Compact([]*engine.Action{a.portable, a.spelled}), true)
	if config, err := opt.ParseFlags(flags...); found && len(flags) > 0 && err == nil {
		_, found = s.engine.Lookup(ctx, asker.who, s.engine.Optimization(result.Data, config, flags))
	}
	return found
}
