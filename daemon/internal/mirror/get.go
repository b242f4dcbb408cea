package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spvd/spvd/daemon/internal/project"
)

// ErrNotFound is wrapped by the error for a file or variant that does not exist.
var ErrNotFound = errors.New("not found")

// Get returns the result for a source as it is now. If the source is broken,
// it returns the last good result, with the cause in stale.
func (m *Mirror) Get(ctx context.Context, name, variant string) (module []byte, stale string, err error) {
	variants := m.Root.Variants(name)
	wanted := slices.IndexFunc(variants, func(v project.Variant) bool { return v.Name == variant })
	if wanted < 0 {
		return nil, "", fmt.Errorf("variant %q %w", variant, ErrNotFound)
	}
	seen, err := m.refresh(ctx, name)
	if err != nil {
		return nil, "", err
	}
	if seen.missing {
		return nil, "", fmt.Errorf("file %w", ErrNotFound)
	}
	for _, failure := range seen.failures {
		if failure.variant == variant {
			stale = failure.cause
		}
	}
	if record, known := m.ledger.find(name, variant); known {
		if module, ok := m.recall(record); ok {
			return module, stale, nil
		}
	}
	if stale != "" {
		return nil, "", errors.New(stale)
	}
	// The cache has dropped the result, and no mirror holds it.
	source, err := m.readSource(name)
	if err != nil {
		return nil, "", err
	}
	result, err := m.services.Optimize(ctx, Request{m.Root.Source(name), source.bytes, variants[wanted], true})
	return result.Module, "", err
}

// refresh looks at a file at once. It gives one that has just vanished the time to come back.
func (m *Mirror) refresh(ctx context.Context, name string) (observation, error) {
	m.mu.Lock()
	f := m.file(name)
	done := m.hurry(f)
	m.mu.Unlock()
	seen := func() observation {
		m.mu.Lock()
		defer m.mu.Unlock()
		return f.seen
	}
	err := m.wait(ctx, done)
	if err == nil && seen().missing {
		err = m.settle(ctx, []*file{f})
	}
	return seen(), err
}
