package mirror

import (
	"context"
	"errors"
	"fmt"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/publish"
)

// The limits on permutations that no project lists.
const (
	maxOnDemand = project.MaxVariants // Of one source.
	maxIDLength = 8 << 10
)

// Get returns a result of a source as that is now, and follows it from then on. The variant
// is the ID of a result, and defines add to it. For a broken source it returns the last good result.
func (m *Mirror) Get(ctx context.Context, name, variant string, defines []string) (*client.Published, error) {
	plan, err := m.Root.Find(name, variant, defines)
	if err != nil {
		return nil, err
	}
	t, seen, err := m.refresh(ctx, plan)
	if err != nil {
		return nil, err
	} else if seen.missing {
		return nil, project.ErrNoSource
	}
	record, _ := m.Ledger.Find(t.name)
	var stale string
	switch {
	case seen.hasResult():
		record.Sum, record.Key = seen.sum, seen.key // The mirror has another, if it could not be written.
	case seen.failure != nil:
		stale = seen.failure.cause
	}
	if seen.hasResult() || record.Is(publish.Good) {
		if module, ok := m.recall(record); ok {
			return &client.Published{Module: module, Stale: stale}, nil
		}
	}
	if stale != "" {
		return nil, errors.New(stale)
	}
	// The cache has dropped the result, and no mirror holds it.
	source, content := read(plan.Source())
	if content.problem != "" {
		return nil, errors.New(content.problem)
	}
	module, _, err := job{Mirror: m, Target: plan, priority: engine.Awaited}.make(ctx, source, &observation{})
	return &client.Published{Module: module}, err
}

// refresh looks at a target at once. It waits for a save that is under way.
func (m *Mirror) refresh(ctx context.Context, plan project.Target) (*target, observation, error) {
	m.mu.Lock()
	t, err := m.follow(plan)
	if err != nil {
		m.mu.Unlock()
		return nil, observation{}, err
	}
	t.fetched, t.asked = true, true
	done := m.hurry(t)
	m.mu.Unlock()
	seen := func() observation {
		m.mu.Lock()
		defer m.mu.Unlock()
		return t.seen
	}
	err = m.wait(ctx, done)
	if now := seen(); err == nil && (!now.done || !now.doubt().IsZero()) {
		err = m.settle(ctx, []*target{t})
	}
	return t, seen(), err
}

// follow returns the entry for plan. It needs the lock.
func (m *Mirror) follow(plan project.Target) (*target, error) {
	if len(plan.ID) > maxIDLength {
		return nil, fmt.Errorf("the defines are longer than the limit of %d KiB", maxIDLength>>10)
	}
	if siblings := m.known(plan.Name); plan.OnDemand && siblings[plan.ID] == nil && len(siblings) >= len(m.Root.Targets(plan.Name))+maxOnDemand {
		return nil, fmt.Errorf("it has reached the limit of %d permutations on demand; a new watch begins with none", maxOnDemand)
	}
	t := m.target(publish.Name{Source: plan.Name, Variant: plan.ID})
	t.plan = plan
	return t, nil
}
