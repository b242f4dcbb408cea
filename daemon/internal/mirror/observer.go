package mirror

import (
	"maps"
	"time"
)

// observer queues the files that the watcher casts doubt on.
type observer struct{ *Mirror }

func (m observer) Touched(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.file(name)
	if f.supersede != nil {
		f.supersede()
	}
	if f.seen.announced {
		m.enqueue(f, edited)
	} else {
		m.enqueue(f, created)
	}
}

func (m observer) Listed(folder string, names []string, err error) {
	listed := make(map[string]bool, len(names))
	for _, name := range names {
		listed[name] = true
		m.compare(name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.unreadable[folder] = err
		return
	}
	delete(m.unreadable, folder)
	for name, f := range m.folders[folder] {
		if !listed[name] {
			m.enqueue(f, scanned)
		}
	}
}

// compare queues a listed file unless it is known not to have changed.
func (m observer) compare(name string) {
	now, err := stampOf(m.Root.Source(name))
	intact := m.outputsExist(name)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch f := m.file(name); {
	case f.seen.announced && now != f.seen.stamp:
		m.enqueue(f, edited)
	case m.scannedOnce && now.recent(time.Now()) && !f.busy() && f.seen.stamp == (stamp{}): // As in a new folder, which has no watch at first.
		m.enqueue(f, created)
	case err != nil || now != f.seen.stamp || !f.seen.trusted || !intact:
		m.enqueue(f, scanned)
	}
}

func (m observer) Scanned(folders map[string]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scannedOnce = true
	maps.DeleteFunc(m.unreadable, func(folder string, _ error) bool { return !folders[folder] })
	for folder, files := range m.folders {
		if !folders[folder] {
			for _, f := range files {
				m.enqueue(f, scanned)
			}
		}
	}
}
