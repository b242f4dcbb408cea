package engine

import "sync"

// Reserve takes bytes out of the memory budget until release is called, as for
// a resident worker process. It takes nothing, and returns false, if they do not fit.
func (e *Engine) Reserve(bytes int64) (release func(), ok bool) {
	s := &e.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held+bytes > s.budget {
		return nil, false
	}
	s.held += bytes
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.held -= bytes
		s.dispatch()
	}), true
}

func memoryLimit() int64 { return 8 << 30 }
