package pipeline

import (
	"sync"
	"weak"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
)

// spare keeps the memory of finished runs until the next collection. Nothing in it bears on a
// later result. A sync.Pool would grow one workspace for each processor that a run has met;
// a stack has one for each run at a time, and hands out the one that is still in the cache.
var spare struct {
	sync.Mutex
	workspaces []weak.Pointer[pass.Context]
}

// maxKept is the most instructions that a workspace may have held and still be kept.
const maxKept = 1 << 19

func takeWorkspace() *pass.Context {
	spare.Lock()
	defer spare.Unlock()
	for len(spare.workspaces) > 0 {
		last := len(spare.workspaces) - 1
		c := spare.workspaces[last].Value()
		if spare.workspaces = spare.workspaces[:last]; c != nil {
			return c
		}
	}
	return &pass.Context{M: new(ir.Module)}
}

func keepWorkspace(c *pass.Context) {
	if c.M.Allocated() <= maxKept {
		spare.Lock()
		defer spare.Unlock()
		spare.workspaces = append(spare.workspaces, weak.Make(c))
	}
}

// Release gives the memory of the result's module and tallies to a later run.
func (r *Result) Release() {
	c := takeWorkspace()
	c.M.Recycle(r.encoded)
	c.Tallies = r.Tallies
	keepWorkspace(c)
	r.encoded, r.Tallies = nil, nil
}
