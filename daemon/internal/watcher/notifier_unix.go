//go:build unix

package watcher

import "github.com/fsnotify/fsnotify"

// watchesTrees tells whether the watch of a listener's tree covers all the folders in it.
const watchesTrees = false

type fsNotifier struct{ system *fsnotify.Watcher }

func openFSNotifier(l listener) (notifier, error) {
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	n := fsNotifier{system}
	l.running.Go(func() { n.drain(l) })
	return n, nil
}

func (n fsNotifier) watch(folder string) error { return n.system.Add(folder) }
func (n fsNotifier) unwatch(folder string)     { _ = n.system.Remove(folder) } // The kernel has often dropped it already.
func (n fsNotifier) watched() []string         { return n.system.WatchList() }
func (n fsNotifier) busy() bool                { return false }
func (n fsNotifier) close()                    { _ = n.system.Close() }

// drain must not add or remove a watch: on Linux, fsnotify holds its lock while it reports an error.
func (n fsNotifier) drain(l listener) {
	for {
		select {
		case event, open := <-n.system.Events:
			switch {
			case !open:
				return
			case event.Has(fsnotify.Create):
				l.event(event.Name, created)
			case event.Has(fsnotify.Remove | fsnotify.Rename):
				l.event(event.Name, removed)
			default:
				l.event(event.Name, written)
			}
		case err, open := <-n.system.Errors:
			if !open {
				return
			}
			l.lost(err)
		}
	}
}
