package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/opt"
)

// delays say how long bad news waits, because tools pass through such states as they
// write: CMake even unlinks the file. A whole module is published at once.
type delays struct{ failure, removal time.Duration }

var defaultDelays = delays{failure: time.Second, removal: 250 * time.Millisecond}

// observation is what a job found.
type observation struct {
	stamp   stamp
	trusted bool   // While the stamp stays the same, another job would find the same.
	sum     uint64 // Of the source's bytes.

	missing   bool
	failures  []failure
	deadline  time.Time // When to believe that it is missing or broken; zero once that is announced.
	announced bool      // Subscribers may know of the file.

	warnings          []string
	hit               bool
	bytesIn, bytesOut int64
}

type failure struct {
	variant, cause string
	transient      bool // It came from the file system, so the same bytes may yet succeed.
}

func (o *observation) unsettled() bool { return !o.deadline.IsZero() }

func (o *observation) transient() bool {
	return slices.ContainsFunc(o.failures, func(f failure) bool { return f.transient })
}

// job is one look at one source. No two jobs for a source run at the same time.
type job struct {
	*Mirror
	name   string
	urgent bool
}

// run makes the results match the source, and returns what it found.
func (j job) run(ctx context.Context, before observation) observation {
	source, err := j.readSource(j.name)
	switch {
	case errors.Is(err, errNoSource):
		return j.runMissing(before)
	case errors.Is(err, errChanging):
		before.trusted, before.deadline = false, time.Now().Add(j.delays.removal)
		return before
	}

	now := observation{sum: xxhash.Sum64(source.bytes), announced: before.announced}
	same := now.sum == before.sum && !before.missing
	if same && err == nil && !before.transient() && (len(before.failures) > 0 || j.outputsExist(j.name)) {
		now = before
	} else if j.update(ctx, source.bytes, err, &now); ctx.Err() != nil {
		// Some variants may be new, so the next job must not take the old bytes as done.
		return observation{announced: now.announced}
	}
	now.stamp, now.trusted = source.stamp, source.trusted && !now.transient()

	switch {
	case len(now.failures) == 0:
		now.deadline = time.Time{}
	case !same || !slices.Equal(now.failures, before.failures):
		now.deadline = time.Now().Add(j.delays.failure)
	case time.Now().Before(before.deadline):
		now.deadline = before.deadline
	case before.unsettled():
		now.deadline, now.announced = time.Time{}, true
		for _, f := range now.failures {
			j.services.Log.Warn("no result", "file", j.Root.Source(j.name), "variant", f.variant, "cause", f.cause)
			j.announce(client.Event{Type: client.Failed, Variant: f.variant, Error: f.cause})
		}
	}
	return now
}

func (j job) runMissing(before observation) observation {
	records := j.ledger.of(j.name)
	switch {
	case len(records) == 0 && !before.announced:
		return observation{missing: true}
	case !before.missing:
		return observation{missing: true, announced: true, deadline: time.Now().Add(j.delays.removal)}
	case time.Now().Before(before.deadline):
		return before
	}
	for _, record := range records {
		j.withdraw(record)
	}
	if len(records) == 0 {
		j.announce(client.Event{Type: client.Removed})
	}
	return observation{missing: true}
}

// update publishes each variant of module, and notes in seen how that went.
func (j job) update(ctx context.Context, module []byte, readErr error, seen *observation) {
	variants := j.Root.Variants(j.name)
	for _, record := range j.ledger.of(j.name) {
		if !slices.ContainsFunc(variants, func(v project.Variant) bool { return v.Name == record.variant }) {
			j.withdraw(record)
		}
	}
	unfit := readErr
	if unfit == nil {
		unfit = j.Root.Conflict(j.name)
	}
	if unfit == nil {
		unfit = opt.Complete(module)
	}
	seen.hit = true
	for _, variant := range variants {
		var result Result
		err, transient := unfit, readErr != nil
		if err == nil {
			result, err = j.services.Optimize(ctx, Request{j.Root.Source(j.name), module, variant, j.urgent})
		}
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			err, transient = j.publish(variant.Name, result), true
		}
		if err != nil {
			seen.hit = false
			seen.failures = append(seen.failures, failure{variant.Name, err.Error(), transient})
			continue
		}
		seen.announced, seen.hit = true, seen.hit && result.Hit
		seen.warnings = append(seen.warnings, result.Warnings...)
		seen.bytesIn += int64(len(module))
		seen.bytesOut += int64(len(result.Module))
	}
}

// publish makes result fetchable, and then announces it if it is new.
func (j job) publish(variant string, result Result) error {
	now := record{j.name, variant, xxhash.Sum64(result.Module), result.Key}
	before, known := j.ledger.find(j.name, variant)
	var previous []byte
	if known && before.sum != now.sum {
		previous, _ = j.recall(before) // While the mirror still has it.
	}
	if err := j.writeOutput(now, result.Module); err != nil {
		return err
	}
	if now != before {
		j.ledger.put(now)
	}
	if known && before.sum == now.sum {
		return nil
	}
	changes := []string{"first result"}
	if known {
		changes = interfaceChanges(previous, result.Module)
	}
	j.announce(client.Event{Type: client.Updated, Variant: variant, Output: j.outputPath(now), InterfaceChanged: len(changes) > 0, Changes: changes})
	return nil
}

func (j job) withdraw(record record) {
	if err := j.deleteOutput(record); err != nil {
		j.services.Log.Warn("cannot delete an output", "cause", err)
	}
	j.ledger.forget(record)
	j.announce(client.Event{Type: client.Removed, Variant: record.variant, Output: j.outputPath(record)})
}

func (j job) announce(event client.Event) {
	event.Root, event.Path = j.Root.Path, j.name
	j.services.Announce(event)
}

// interfaceChanges errs on the side of a change, which costs only a new pipeline layout.
func interfaceChanges(previous, current []byte) []string {
	if previous == nil {
		return []string{"the previous result is no longer at hand to compare with"}
	}
	before, err := opt.Reflect(previous)
	if err != nil {
		return []string{"previous result: " + err.Error()}
	}
	after, err := opt.Reflect(current)
	if err != nil {
		return []string{err.Error()}
	}
	return before.Changes(after)
}

// cause returns the text of err without the operation and path, for a message that names the file itself.
func cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return err.Error()
}
