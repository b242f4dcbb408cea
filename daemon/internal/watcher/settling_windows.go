package watcher

import (
	"sync/atomic"
	"time"
)

// Windows refuses to rename onto a file that anyone has open, however it is shared. A file that has just
// been replaced may be replaced again, so its event waits for a pause: as long as the burst has
// lasted, within these bounds. Writing in place is never hindered, and is reported at once.
const (
	shortestPause = 30 * time.Millisecond
	longestPause  = 500 * time.Millisecond
	settleStep    = 5 * time.Millisecond
)

// settling holds back the events of files whose names are changing hands.
type settling struct {
	files    map[string]burst
	any      atomic.Bool // Whether files is not empty, for other goroutines.
	nextLook time.Time
}

type burst struct{ first, last time.Time }

func (s *settling) holds(path string, what change, now time.Time) bool {
	b, held := s.files[path]
	if what == written {
		return held
	} else if !held {
		b.first = now
	}
	b.last = now
	s.files[path] = b
	s.any.Store(true)
	return true
}

// release reports the files that have settled. Whether one was created or removed is for the listener to find.
func (s *settling) release(now time.Time, report func(string, change)) {
	if now.Before(s.nextLook) {
		return
	}
	s.nextLook = now.Add(settleStep / 2)
	for path, b := range s.files {
		if now.Sub(b.last) >= min(shortestPause+b.last.Sub(b.first), longestPause) {
			delete(s.files, path)
			report(path, created)
		}
	}
	s.any.Store(len(s.files) > 0)
}
