//go:build unix

package watcher

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

var errOverBudget = errors.New("too many files: this system takes a descriptor to watch each")

// budget is the number of descriptors that all of a process's watches may take. kqueue needs
// one for each entry of a watched folder, and a daemon with none left can neither listen nor write.
type budget struct {
	mu          sync.Mutex // Also guards the notifiers that draw on the budget.
	size, spent int
}

// newBudget allows a quarter of the process's limit, and no large part of the machine's.
func newBudget() *budget {
	const most = 8192
	limit := syscall.Rlimit{Cur: 256}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return &budget{size: int(min(limit.Cur/4, most))}
}

// ration keeps the notifiers of open within the budget. Folders that they refuse must be polled.
func (b *budget) ration(open opener) opener {
	return func(l listener) (notifier, error) {
		return &rationed{budget: b, open: open, listener: l, costs: map[string]int{}}, nil
	}
}

type rationed struct {
	*budget
	open     opener
	listener listener
	inner    notifier       // Nil while nothing is watched.
	costs    map[string]int // Of each watched folder.
}

func (r *rationed) watch(folder string) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refund(folder)
	room := r.size*3/4 - r.spent // The rest is for watched folders to grow into.
	cost := 1 + countEntries(folder, room)
	if cost > room {
		return errOverBudget
	}
	if r.inner == nil {
		counting := r.listener
		counting.event = r.count
		if r.inner, err = r.open(counting); err != nil {
			return err
		}
	}
	if err := r.inner.watch(folder); err != nil {
		r.inner.unwatch(folder) // It may have got halfway.
		return err
	}
	r.costs[folder] = cost
	r.spent += cost
	return nil
}

func countEntries(folder string, most int) (count int) {
	file, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return 0
	}
	defer file.Close()
	for count < most && err == nil {
		var names []string
		names, err = file.Readdirnames(most - count)
		count += len(names)
	}
	return count
}

// count follows the growth of watched folders. fsnotify opens each new entry once its event has
// been taken, and only closing it ends that. The scan that follows watches again what still fits.
func (r *rationed) count(path string, what change) {
	r.mu.Lock()
	switch folder := filepath.Dir(path); {
	case what == created && r.costs[folder] > 0:
		r.costs[folder]++
		r.spent++
	case what == removed && r.costs[folder] > 1:
		r.costs[folder]--
		r.spent--
	}
	overdrawn := what == created && r.spent > r.size
	r.mu.Unlock()
	if overdrawn {
		r.close()
		r.listener.lost(errOverBudget)
	}
	r.listener.event(path, what)
}

func (r *rationed) refund(folder string) {
	r.spent -= r.costs[folder]
	delete(r.costs, folder)
}

func (r *rationed) unwatch(folder string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.costs[folder] > 0 {
		r.inner.unwatch(folder)
		r.refund(folder)
	}
}

func (r *rationed) watched() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inner == nil {
		return nil
	}
	return r.inner.watched()
}

func (r *rationed) busy() bool { return false }

func (r *rationed) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inner != nil {
		r.inner.close()
		r.inner = nil
	}
	for folder := range r.costs {
		r.refund(folder)
	}
}
