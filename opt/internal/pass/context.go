// Package pass holds the optimizer's passes. Each is a plain function over a module or one of its
// functions, and leaves the module valid, but for what Finish repairs. Package pipeline lists them.
package pass

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/spvd/spvd/opt/internal/ir"
)

// Pass is a named transformation. It has one of the two functions.
type Pass struct {
	Name     string // What --skip-pass takes and reports show.
	Module   func(*Context, *Policy)
	Function func(*Context, *ir.Function, *Policy) // Gets an analyzed function with a body.
	Sequence bool                                  // It only runs other passes.
	OnlyRaw  bool                                  // It has work only in a Raw module.
	leaves   work
}

// OnModule returns a pass that does the same under every policy.
func OnModule(name string, run func(*Context)) *Pass {
	return &Pass{Name: name, Module: func(c *Context, _ *Policy) { run(c) }}
}

// OnFunctions is OnModule for a pass that works on each function by itself.
func OnFunctions(name string, run func(*Context, *ir.Function)) *Pass {
	return &Pass{Name: name, Function: func(c *Context, f *ir.Function, _ *Policy) { run(c, f) }}
}

// Sequence returns a pass that runs others in order.
func Sequence(name string, passes ...*Pass) *Pass {
	return &Pass{Name: name, Sequence: true, Module: func(c *Context, policy *Policy) { c.Run(policy, passes...) }}
}

// Options are the user's settings.
type Options struct {
	FastMath              bool
	PreserveBindings      bool
	PreserveInterface     bool
	PreserveSpecConstants bool
	Skip                  []string // Names of passes and folding rules.
	LimitRewrites         bool     // Make only the first MaxRewrites rewrites.
	MaxRewrites           int
	Timed                 bool
	After                 func(*Context, *Pass) // If set, called after each pass that has changed something.
}

// Tally is what all runs of a pass have done.
type Tally struct {
	Pass    string
	Removed int           // Instructions removed, less those added.
	Time    time.Duration // Only with Options.Timed.
}

// Rewrite names one change to a module.
type Rewrite struct{ Pass, Rule string }

// Context is what every pass needs: the module, the settings, and the accounts of the run.
type Context struct {
	M *ir.Module
	Options
	Warnings    []string
	Tallies     []Tally
	Rewrites    int
	LastRewrite Rewrite
	TryInlining bool // Whether Policy.KeepCalls has left calls without which the module may be smaller.

	ctx        context.Context
	current    *Pass
	total      Tally // Of all passes.
	lastTally  int
	growthLeft int // How many more instructions passes may add.
	phisLeft   int // Likewise for promotion, which must not go without because of them.
	scratch    map[reflect.Type]any
}

// Scratch returns the one T of a context. A pass keeps its working memory there, under a type
// of its own, from one run and module to the next. Nothing left in it may bear on a result.
func Scratch[T any](c *Context) *T {
	kept, ok := c.scratch[reflect.TypeFor[T]()].(*T)
	if !ok {
		if kept = new(T); c.scratch == nil {
			c.scratch = map[reflect.Type]any{}
		}
		c.scratch[reflect.TypeFor[T]()] = kept
	}
	return kept
}

// growthBudget returns how many instructions inlining, unrolling and splitting may add to a module that has so many.
func growthBudget(size int) int { return 1<<16 + min(16*size, 1<<20+4*size) }

// usualPasses is about how many -O runs.
const usualPasses = 20

// Begin readies c for the module that c.M now holds.
func (c *Context) Begin(ctx context.Context, options Options) {
	*c = Context{M: c.M, Options: options, Tallies: ir.Emptied(c.Tallies, usualPasses), ctx: ctx, scratch: c.scratch}
	c.growthLeft = growthBudget(c.M.Allocated())
	c.phisLeft = c.growthLeft
}

// Abort is the panic with which a pass gives up. The caller of Run recovers it.
type Abort struct{ Err error }

// Failf ends the run with an error.
func (c *Context) Failf(format string, args ...any) { panic(Abort{fmt.Errorf(format, args...)}) }

// Warnf adds a warning to the result.
func (c *Context) Warnf(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *Context) checkCancelled() {
	if err := c.ctx.Err(); err != nil {
		panic(Abort{err})
	}
}

// Run runs passes on the whole module, in order.
func (c *Context) Run(policy *Policy, passes ...*Pass) {
	for _, p := range passes {
		if p.Function == nil {
			c.RunOn(nil, policy, p)
			continue
		}
		for _, f := range c.M.Functions {
			if len(f.Blocks) > 0 {
				c.RunOn(f, policy, p)
			}
		}
	}
}

// RunOn runs a pass on f, or with nil on the module, and tells whether it changed anything.
func (c *Context) RunOn(f *ir.Function, policy *Policy, p *Pass) (changed bool) {
	if p.OnlyRaw && !c.M.Raw || slices.Contains(c.Skip, p.Name) {
		return false
	}
	c.checkCancelled()
	outer, rewrites, before := c.current, c.Rewrites, c.total
	c.current = p
	var start time.Time
	if c.Timed {
		start = time.Now()
	}
	var removed int
	if f == nil {
		removed = c.M.Size()
		p.Module(c, policy)
		removed -= c.M.Size()
	} else {
		removed = f.Size()
		f.Analyze()
		p.Function(c, f, policy)
		f.Analyze()
		removed -= f.Size()
	}
	c.current, changed = outer, c.Rewrites > rewrites
	if p.Sequence {
		return changed
	}
	// A pass that runs others is not charged with what they do.
	own := Tally{Pass: p.Name, Removed: removed - (c.total.Removed - before.Removed)}
	if c.Timed {
		own.Time = time.Since(start) - (c.total.Time - before.Time)
	}
	c.charge(own)
	// In the middle of another pass, the module need not be valid.
	if changed && c.After != nil && (outer == nil || outer.Sequence) {
		c.After(c, p)
	}
	return changed
}

func (c *Context) charge(run Tally) {
	c.total.add(run)
	for range c.Tallies { // Passes mostly run in the order of their first runs.
		if c.lastTally++; c.lastTally >= len(c.Tallies) {
			c.lastTally = 0
		}
		if t := &c.Tallies[c.lastTally]; t.Pass == run.Pass {
			t.add(run)
			return
		}
	}
	c.Tallies = append(c.Tallies, run)
}

// TakeTallies returns the tallies, which the next run then leaves alone.
func (c *Context) TakeTallies() (tallies []Tally) {
	tallies, c.Tallies = c.Tallies, nil
	return tallies
}

func (t *Tally) add(run Tally) { t.Removed, t.Time = t.Removed+run.Removed, t.Time+run.Time }

// Change asks leave for one rewrite, which must keep the module valid by itself. Every change
// is preceded by it: the count tells whether a pass did anything, and lets bisection stop anywhere.
func (c *Context) Change(rule string) bool {
	if c.LimitRewrites {
		if c.Spent() {
			return false
		}
		c.LastRewrite = Rewrite{c.current.Name, rule}
	}
	c.Rewrites++
	return true
}

// Spent tells whether bisection allows no more rewrites.
func (c *Context) Spent() bool { return c.LimitRewrites && c.Rewrites >= c.MaxRewrites }

// Grow tells whether n more instructions fit the module's budget, and takes them from it.
func (c *Context) Grow(n int) bool {
	if n > c.growthLeft {
		return false
	}
	c.growthLeft -= n
	return true
}
