package pass

import (
	"fmt"

	"github.com/spvd/spvd/opt/internal/ir"
)

// This file has what a pass in another package needs of the Context.

// Change asks leave for one change, which must keep the module valid by itself.
func (c *Context) Change(rule string) bool { return c.rewrite(rule) }

// Failf ends the run with an error.
func (c *Context) Failf(format string, args ...any) { c.fail(fmt.Errorf(format, args...)) }

// Warnf adds a warning to the result.
func (c *Context) Warnf(format string, args ...any) { c.warn(format, args...) }

// Grow tells whether n more instructions fit the module's budget, and takes them from it.
func (c *Context) Grow(n int) bool { return c.grow(n) }

// DropRemoved is Module.DropRemoved for a module whose debug instructions may speak of what was removed.
func (c *Context) DropRemoved() { c.dropRemoved() }

// RunOn runs a pass on one function, and tells whether it changed anything.
func (c *Context) RunOn(p *Pass, f *ir.Function) (changed bool) { return c.run(p, f) }

// Settle repeats the passes of -O on f until they have nothing left to do.
func (c *Context) Settle(f *ir.Function) { c.settle(f, maxRounds) }

// AimForLegality makes the passes do whatever it takes to trace resources, until restore is called.
func (c *Context) AimForLegality() (restore func()) { return c.aimFor(legality) }

// Spent tells whether bisection allows no more changes.
func (c *Context) Spent() bool { return c.spent() }
