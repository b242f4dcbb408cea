package watcher

import "sync"

// notifier is the system's source of events. Paths are absolute.
type notifier interface {
	// watch asks for the events of a folder and of its entries.
	watch(folder string) error
	unwatch(folder string)
	// watched lists the folders whose watches the system has not dropped.
	watched() []string
	// busy tells whether events are being held back, since opening their files now could make a writer fail.
	busy() bool
	// close does not wait for the listener's calls to end.
	close()
}

type opener func(listener) (notifier, error)

// listener is what a notifier reports to, from a goroutine that it counts in running.
type listener struct {
	tree    string // If set, every watch is at or below this folder.
	event   func(path string, what change)
	lost    func(cause error)
	running *sync.WaitGroup
}

type change uint8

const (
	written change = iota
	created
	removed
)
