package pipeline

import (
	"runtime"
	"sync"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
)

// spare keeps the memory of finished runs until a collection has passed. Nothing in it bears on a
// later result. A sync.Pool would grow one workspace for each processor that a run has met;
// a stack has one for each run at a time, and hands out the one that is still in the cache.
var spare struct {
	sync.Mutex
	workspaces []*pass.Context // Nil unless dropSpare is due.
}

// maxKept is the most instructions that a workspace may have held and still be kept.
const maxKept = 1 << 19

func takeWorkspace() *pass.Context {
	spare.Lock()
	defer spare.Unlock()
	last := len(spare.workspaces) - 1
	if last < 0 {
		return &pass.Context{M: new(ir.Module)}
	}
	c := spare.workspaces[last]
	spare.workspaces[last], spare.workspaces = nil, spare.workspaces[:last]
	return c
}

func keepWorkspace(c *pass.Context) {
	if c.M.Allocated() > maxKept {
		return
	}
	spare.Lock()
	defer spare.Unlock()
	if spare.workspaces == nil {
		runtime.SetFinalizer(new(*byte), dropSpare) // A cleanup would start a goroutine, and wake a thread for it.
	}
	spare.workspaces = append(spare.workspaces, c)
}

func dropSpare(**byte) {
	spare.Lock()
	defer spare.Unlock()
	spare.workspaces = nil
}

// Release gives the memory of the result's module and tallies to a later run.
func (r *Result) Release() {
	c := takeWorkspace()
	c.M.Recycle(r.encoded)
	c.Tallies = r.Tallies
	keepWorkspace(c)
	r.encoded, r.Tallies = nil, nil
}
