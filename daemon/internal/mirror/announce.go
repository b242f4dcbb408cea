package mirror

import (
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/publish"
)

// publish makes a result fetchable, and then announces it if it is new or ends a failure.
func (j job) publish(seen *observation, module []byte) {
	before, _ := j.Ledger.Find(j.entry.name)
	now := publish.Record{Marks: publish.Good | j.demandMark(), Sum: seen.sum, Key: seen.key, Output: j.OutputName()}
	known := before.Is(publish.Good) && !before.Is(publish.Removed)
	var previous *reflection
	if known && before.Sum != now.Sum {
		previous = j.reflectionOf(before) // While the mirror still has it.
	}
	if err := j.write(before, module); err != nil {
		seen.failure, seen.unfinished = &failure{cause: err.Error()}, true
		return
	}
	seen.failure, seen.unfinished = nil, false
	j.Ledger.Put(j.entry.name, now)

	event := client.Event{Type: client.Updated, Output: j.Output(), Diagnostics: seen.diagnostics}
	switch {
	case !known:
		event.Changes = []string{"first result"}
	case before.Sum != now.Sum:
		current := reflectOn(module, now.Sum)
		j.lastEdit.Store(current)
		event.Changes, event.LayoutCompatible = compareInterfaces(previous, current)
	case before.Is(publish.Failed):
		event.LayoutCompatible = true
	default:
		return
	}
	event.InterfaceChanged = len(event.Changes) > 0
	j.announce(event)
}

func (j job) write(before publish.Record, module []byte) error {
	if j.OutputName() != before.Output { // As when a project drops a permutation that a client still asks for.
		if err := j.delete(before); err != nil {
			return err
		}
	}
	if j.OutputName() == "" {
		return nil
	} else if err := j.services.Guard.Claim(j.Target); err != nil {
		return err
	}
	return j.services.Writer.Write(j.Output(), module)
}

func (j job) demandMark() publish.Marks {
	if j.OnDemand {
		return publish.OnDemand
	}
	return 0
}

// recall returns the result that a record stands for, from the mirror or the cache.
func (m *Mirror) recall(r publish.Record) ([]byte, bool) {
	if output := m.Root.Output(r.Output); output != "" {
		if module, ok := publish.Read(output, r.Sum); ok {
			return module, true
		}
	}
	return m.services.Recall(r.Key)
}

// report announces a failure once its inputs have rested for a while.
func (j job) report(seen observation) observation {
	if seen.deadline = (time.Time{}); seen.failure == nil || seen.failure.told {
		return seen
	}
	delay := j.delays.module
	if j.Compiled() {
		delay = j.delays.compile
	}
	for _, u := range seen.inputs {
		if due := u.since.Add(delay); due.After(time.Now()) {
			seen.deadline = later(seen.deadline, due)
		}
	}
	if seen.unsettled() {
		return seen
	}
	told := *seen.failure
	told.told, seen.failure = true, &told
	record, _ := j.Ledger.Find(j.entry.name)
	record.Marks |= publish.Failed | j.demandMark()
	j.Ledger.Put(j.entry.name, record)
	j.services.Log.Warn("no result", "file", j.Source(), "variant", j.ID, "cause", told.cause)
	j.announce(client.Event{Type: client.Failed, Error: told.cause, Diagnostics: seen.diagnostics})
	return seen
}

// withdraw ends a result whose source or variant is gone. Its record stays until its output could be deleted.
func (j job) withdraw() observation {
	record, told := j.Ledger.Find(j.entry.name)
	err := j.delete(record)
	if err == nil {
		j.Ledger.Put(j.entry.name, publish.Record{})
	} else if !record.Is(publish.Removed) {
		j.services.Log.Warn("an output stays for now", "cause", err)
		j.Ledger.Put(j.entry.name, publish.Record{Marks: publish.Removed, Sum: record.Sum, Output: record.Output})
	}
	if told && (!record.Is(publish.Removed) || record.Is(publish.Failed)) {
		j.announce(client.Event{Type: client.Removed, Output: j.Mirror.Root.Output(record.Output)})
	}
	return observation{missing: true, unfinished: err != nil}
}

func (j job) delete(record publish.Record) error {
	root := j.Mirror.Root
	if output := root.Output(record.Output); output != "" && j.services.Guard.Release(root, j.entry.name.Source, output) {
		return j.services.Writer.Delete(root.Out, output, record.Sum)
	}
	return nil
}

func (j job) announce(event client.Event) {
	event.Root, event.Path, event.Variant = j.Mirror.Root.Path, j.entry.name.Source, j.entry.name.Variant
	if j.Variant != nil {
		event.Defines = j.Defines
	}
	j.services.Announce(event)
}
