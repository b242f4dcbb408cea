package mirror

import (
	"maps"
	"os"
	"time"

	"github.com/spvd/spvd/client/files"
)

// observer queues the sources that the watcher casts doubt on.
type observer struct{ *Mirror }

func (m observer) Touched(name string) {
	m.mu.Lock()
	defer m.unlockAndDispatch()
	switch in := m.inputs[m.Root.Source(name)]; {
	case in == nil:
		m.enqueueAll(m.source(name), created)
	case in.absent: // Its targets may have ended, while others still seek it as an include.
		m.enqueueAll(m.source(name), edited)
	case in.text:
		m.suspectLocked(in)
	default:
		m.alert(in, nil)
	}
}

func (m observer) Listed(folder string, names []string, err error) {
	listed := make(map[string]bool, len(names))
	for _, name := range names {
		listed[name] = true
		m.compare(name)
	}
	m.mu.Lock()
	defer m.unlockAndDispatch()
	if err != nil {
		m.unreadable[folder] = err
		return
	}
	delete(m.unreadable, folder)
	for name, targets := range m.folders[folder] {
		if !listed[name] {
			m.enqueueAll(targets, scanned)
		}
	}
}

// compare queues the targets of a listed source, but for those that are known to be current.
func (m observer) compare(name string) {
	path := m.Root.Source(name)
	stamp, err := files.StampOf(path)
	var current []*target
	m.mu.Lock()
	in := m.inputs[path]
	for _, t := range m.source(name) {
		switch seen := &t.seen; {
		case in != nil && in.known && stamp != in.stamp:
			m.enqueue(t, edited)
		case m.scannedOnce && in == nil && stamp.Recent(time.Now()) && !t.busy(): // As in a new folder, which has no watch at first.
			m.enqueue(t, created)
		case err != nil || in == nil || !in.text && !in.trusted || !seen.done || seen.missing || seen.unfinished:
			m.enqueue(t, scanned)
		case seen.failure == nil && t.plan.OutputName() != "":
			current = append(current, t)
		}
	}
	outputs := make([]string, len(current))
	for i, t := range current {
		outputs[i] = t.plan.Output()
	}
	m.unlockAndDispatch()

	for i, output := range outputs {
		if !exists(output) {
			m.mu.Lock()
			m.enqueue(m.target(current[i].name), scanned)
			m.unlockAndDispatch()
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (m observer) Scanned(folders map[string]bool) {
	m.mu.Lock()
	defer m.unlockAndDispatch()
	m.scannedOnce = true
	maps.DeleteFunc(m.unreadable, func(folder string, _ error) bool { return !folders[folder] })
	for folder, sources := range m.folders {
		if !folders[folder] {
			for _, targets := range sources {
				m.enqueueAll(targets, scanned)
			}
		}
	}
}

func (m *Mirror) enqueueAll(targets source, urgency urgency) {
	for _, t := range targets {
		m.enqueue(t, urgency)
	}
}
