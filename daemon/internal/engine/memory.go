package engine

import (
	"fmt"
	"math"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// MemoryLimit returns the least of the machine's memory, the container's limit, "ulimit -d" and GOMEMLIMIT.
func MemoryLimit() int64 {
	limit := uint64(debug.SetMemoryLimit(-1))
	for _, source := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup, processLimit} {
		if bytes, err := source(); err == nil {
			limit = min(limit, bytes)
		}
	}
	return int64(min(limit, math.MaxInt64))
}

// Of the limit, half is for jobs and resident workers and a quarter for requests,
// so that neither starves the other. The rest is for the store's queue and for garbage.
const jobShare, requestShare = 2, 4

// Reserve takes bytes out of the jobs' memory until release is called, as for a
// resident worker process. It takes nothing, and returns false, if they do not fit.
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

// Hold counts bytes that a request has brought, until they are given to Release. If they do not
// fit it fails with ErrBusy: requests that waited for each other's memory might wait for ever.
func (e *Engine) Hold(bytes int64) error {
	if budget := e.options.Memory / requestShare; e.requestBytes.Add(bytes) > budget {
		e.Release(bytes)
		return fmt.Errorf("%w: requests may hold %d MiB of memory", ErrBusy, budget>>20)
	}
	return nil
}

// Release undoes Hold.
func (e *Engine) Release(bytes int64) { e.requestBytes.Add(-bytes) }
