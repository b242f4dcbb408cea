package mirror

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/publish"
)

// Sync returns once every write that ended before the call is published or reported as failed.
// It also tries again what may have failed by chance.
func (m *Mirror) Sync(ctx context.Context) error {
	if err := m.watcher.Rescan(ctx); err != nil {
		return err
	}
	var behind []*target
	m.mu.Lock()
	for t := range m.targets {
		if t.seen.failure.mayPass() && t.seen.failure.told {
			t.asked = true
		}
		if t.asked || t.busy() || t.seen.unsettled() {
			behind = append(behind, t)
		}
	}
	done := m.revisit(behind)
	m.mu.Unlock()
	if err := m.wait(ctx, done); err != nil {
		return err
	}
	defer m.Ledger.Flush()
	return m.settle(ctx, behind)
}

// settle waits out the doubts that there are now about targets. What
// is still in doubt after that has been written to in the meantime.
func (m *Mirror) settle(ctx context.Context, targets []*target) error {
	settled := func(t *target) bool { return t.seen.final() }
	var latest time.Time
	m.mu.Lock()
	targets = slices.DeleteFunc(targets, settled)
	all := newWaiter(len(targets))
	for _, t := range targets {
		latest, t.settlers = later(latest, t.seen.deadline), append(t.settlers, all)
	}
	m.mu.Unlock()

	passed, cancel := context.WithDeadline(ctx, latest)
	defer cancel()
	_ = m.wait(passed, all.done) // The wait below has any error but the deadline's.
	m.mu.Lock()
	done := m.revisit(slices.DeleteFunc(targets, settled))
	m.mu.Unlock()
	return m.wait(ctx, done)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (m *Mirror) wait(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-m.ctx.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	if m.ctx.Err() != nil {
		return ErrClosed
	}
	return nil
}

// Status returns the present counts.
func (m *Mirror) Status() client.WatchStatus {
	status := client.WatchStatus{Polling: m.watcher.Polling()}
	status.Root, status.Out, status.Poll = m.Root.Path, m.Root.Out, m.Root.Poll
	m.mu.Lock()
	defer m.mu.Unlock()
	for t := range m.targets {
		if !m.counts(t) {
			continue
		}
		switch status.Files++; {
		case t.busy() || t.seen.unsettled():
			status.Waiting++
		case t.seen.failure != nil:
			status.Failed++
		}
	}
	return status
}

// counts leaves out a result that is gone, and a permutation on
// demand that has never compiled: it may be a client's slip.
func (m *Mirror) counts(t *target) bool {
	if t.plan.Variant == nil || t.seen.missing && !t.seen.unsettled() {
		return false
	} else if !t.plan.OnDemand {
		return true
	}
	record, _ := m.Ledger.Find(t.name)
	return record.Is(publish.Good)
}

// Summarize adds the mirror's results to summary.
func (m *Mirror) Summarize(summary *client.Summary) {
	if reason := m.watcher.Polling(); reason != "" && !m.Root.Poll {
		summary.Warnings = append(summary.Warnings, fmt.Sprintf("%s: polling, because %s", m.Root.Path, reason))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for folder, err := range m.unreadable {
		summary.Failures = append(summary.Failures, client.Failure{Path: m.Root.Source(folder), Error: files.Cause(err).Error()})
	}
	for t := range m.targets {
		switch seen := &t.seen; {
		case seen.missing || !m.counts(t):
		case seen.failure == nil:
			summary.Files++
			summary.BytesIn += seen.bytesIn
			summary.BytesOut += seen.bytesOut
			if seen.hit {
				summary.Hits++
			}
			for _, warning := range seen.warnings {
				summary.Warnings = append(summary.Warnings, t.plan.String()+": "+warning)
			}
		case seen.failure.told:
			summary.Failures = append(summary.Failures, client.Failure{
				Path: t.plan.Source(), Variant: t.plan.ID, Error: seen.failure.cause, Diagnostics: seen.diagnostics,
			})
		}
	}
	slices.SortFunc(summary.Failures, func(a, b client.Failure) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Variant, b.Variant))
	})
}
