package engine

import (
	"slices"
	"sync"
)

// troubles are the latest things that went wrong and that no other part keeps track of.
type troubles struct {
	mu    sync.Mutex
	lines []string
}

// noteTrouble puts a line in the log and among the problems in Stats, once however often it happens.
func (e *Engine) noteTrouble(line string) {
	const remembered = 8
	t := &e.troubles
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.lines, line) {
		e.log.Warn(line)
		t.lines = append(t.lines[max(len(t.lines)+1-remembered, 0):], line)
	}
}

func (t *troubles) list() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.lines)
}
