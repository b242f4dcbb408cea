package watcher

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestOverflowLeadsToAScan(t *testing.T) {
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || limit > 1<<18 {
		t.Skipf("the kernel's queue is too long to fill (%d, %v)", limit, err)
	}
	w, r := startWatcher(t, func(*Watcher) {})
	r.stall.Lock()
	var files [2]*os.File // The kernel merges equal events in a row.
	for i := range files {
		files[i], err = os.Create(w.abs(fmt.Sprint(i, ".spv")))
		must(t, err)
		defer files[i].Close()
	}
	for i := range limit + 5000 {
		_, err = files[i%2].WriteAt([]byte("x"), 0)
		must(t, err)
	}
	create(t, w, "lost/lost.spv")
	r.stall.Unlock()
	await(t, "lost/lost.spv", func() {}, &r.listed)
	awaitEvent(t, w, r, "lost/later.spv")
}

// greedy takes descriptors as kqueue does: one for each entry of a watched folder.
type greedy struct {
	notifier
	mu   sync.Mutex
	held map[string][]*os.File
}

func openGreedy(l listener) (_ notifier, err error) {
	g := &greedy{held: map[string][]*os.File{}}
	deliver := l.event
	l.event = func(path string, what change) {
		deliver(path, what)
		if what == created {
			_ = g.hold(filepath.Dir(path), 1)
		}
	}
	g.notifier, err = openFSNotifier(l)
	return g, err
}

func (g *greedy) hold(folder string, count int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for ; count > 0 && g.held != nil; count-- {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return err
		}
		g.held[folder] = append(g.held[folder], file)
	}
	return nil
}

func (g *greedy) watch(folder string) error {
	entries, _ := os.ReadDir(folder)
	return errors.Join(g.hold(folder, 1+len(entries)), g.notifier.watch(folder))
}

func (g *greedy) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, held := range g.held {
		for _, file := range held {
			file.Close()
		}
	}
	g.held = nil
	g.notifier.close()
}

func TestALargeTreeLeavesDescriptorsForTheDaemon(t *testing.T) {
	const limit = 256
	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: old.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old)) }()

	fill := func(w *Watcher, folder string, count int) {
		create(t, w, folder+"/0.spv")
		for i := 1; i < count; i++ {
			must(t, os.Link(w.abs(folder+"/0.spv"), w.abs(fmt.Sprintf("%s/%d.spv", folder, i))))
		}
	}
	w, r := startWatcher(t, func(w *Watcher) {
		w.open = newBudget().ration(openGreedy)
		fill(w, "early", 10)
		for i := range 50 {
			fill(w, fmt.Sprint("large", i), 1000)
		}
	})
	leavesRoom := func() {
		t.Helper()
		if open, err := os.ReadDir("/proc/self/fd"); err != nil || len(open) > limit/2 {
			t.Fatalf("%d descriptors of %d are in use (%v)", len(open), limit, err)
		}
	}
	leavesRoom()
	if !strings.Contains(w.Polling(), "too many files") {
		t.Errorf("polling because %q", w.Polling())
	}
	awaitEvent(t, w, r, "early/heard.spv")
	create(t, w, "large49/polled.spv")
	await(t, "large49/polled.spv", leavesRoom, &r.listed)

	fill(w, "early2", 1)
	awaitEvent(t, w, r, "early2/heard.spv")
	fill(w, "early2", 2*limit) // It outgrows the budget while it is watched.
	await(t, fmt.Sprintf("early2/%d.spv", 2*limit-1), leavesRoom, &r.listed)
	leavesRoom()
	awaitEvent(t, w, r, "early/again.spv")
}
