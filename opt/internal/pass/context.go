// Package pass holds the optimizer's passes. Each is a plain function over a module
// or one of its functions, and leaves the module valid, but for what Finish repairs.
package pass

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spvd/spvd/opt/internal/fold"
	"github.com/spvd/spvd/opt/internal/ir"
)

// Pass is a named transformation. It has one of the two functions.
type Pass struct {
	Name     string
	Module   func(*Context)
	Function func(*Context, *ir.Function) // Gets an analyzed function with a body.
	Sequence bool                         // It only runs other passes.
}

// Options are the settings that passes heed.
type Options struct {
	FastMath              bool
	PreserveBindings      bool
	PreserveInterface     bool
	PreserveSpecConstants bool
	Skip                  []string // Names of passes and folding rules.
	LimitRewrites         bool     // Make only the first MaxRewrites rewrites.
	MaxRewrites           int
	Timed                 bool
	// After, if set, is called after each pass that has changed something, with its function if it has one.
	After func(*Context, *Pass, *ir.Function)
}

// Effect is what all runs of a pass have done.
type Effect struct {
	Pass    string
	Removed int           // Instructions removed, less those added.
	Time    time.Duration // Only with Options.Timed.
}

// Rewrite names one change to a module.
type Rewrite struct{ Pass, Rule string }

// Context is what passes work in. It keeps their scratch memory from one module to the next.
type Context struct {
	M *ir.Module
	Options
	Warnings    []string
	Effects     []Effect
	Rewrites    int
	LastRewrite Rewrite

	ctx        context.Context
	current    *Pass
	goal       goal
	growthLeft int             // How many more instructions inlining and unrolling may add.
	uses       ir.Table[int32] // As counted by the last sweep.
	folder     fold.Folder
	measured   measurement

	links      ir.Slab[link]
	cloner     ir.Cloner
	splitter   splitter
	promoter   promoter
	simplifier simplifier
	propagator propagator
	sweeper    sweeper
	lanes      laneTrimmer
	marks      ir.Table[bool]
	related    ir.Table[*ir.Inst]
	users      ir.Table[*link]
	blockMarks []bool
	work       []*ir.Inst
}

// goal is what the running sequence of passes is after.
type goal uint8

const (
	onePass goal = iota
	speed
	size
	legality
)

// maxGrowth bounds the instructions that inlining and unrolling add to a module, beyond four times its size.
const maxGrowth = 1 << 20

// Begin readies c for the module that c.M now holds.
func (c *Context) Begin(ctx context.Context, options Options) {
	c.ctx, c.Options, c.goal, c.current = ctx, options, onePass, nil
	c.Warnings, c.Effects, c.Rewrites, c.LastRewrite = nil, c.Effects[:0], 0, Rewrite{}
	c.growthLeft = maxGrowth + 4*c.M.Allocated()
	c.measured = measurement{}
	c.uses.Reset()
	c.folder = fold.New(c.M, &c.uses, fold.Options{FastMath: options.FastMath, Skip: options.Skip})
}

// Abort is the panic with which a pass gives up. The caller of Run recovers it.
type Abort struct{ Err error }

func (c *Context) fail(err error) { panic(Abort{err}) }

func (c *Context) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *Context) checkCancelled() {
	if err := c.ctx.Err(); err != nil {
		c.fail(err)
	}
}

// Run runs a pass on the whole module.
func (c *Context) Run(p *Pass) {
	if p.Function == nil {
		c.run(p, nil)
		return
	}
	for _, f := range c.M.Functions {
		if len(f.Blocks) > 0 {
			c.run(p, f)
		}
	}
}

// run runs a pass on f, or with nil on the module, and tells whether it changed anything.
func (c *Context) run(p *Pass, f *ir.Function) (changed bool) {
	if slices.Contains(c.Skip, p.Name) {
		return false
	}
	c.checkCancelled()
	outer, rewrites := c.current, c.Rewrites
	c.current = p
	var start time.Time
	if c.Timed {
		start = time.Now()
	}
	// A pass that runs others is not charged with what they do.
	own := c.total()
	own.Removed += c.sizeOf(f)
	if f == nil {
		p.Module(c)
	} else {
		c.links.Reset()
		f.Analyze()
		p.Function(c, f)
		f.Analyze()
	}
	c.current, changed = outer, c.Rewrites > rewrites
	if p.Sequence {
		return changed
	}
	after, effect := c.total(), c.effectOf(p)
	effect.Removed += own.Removed - after.Removed - c.sizeOf(f)
	if c.Timed {
		effect.Time += time.Since(start) + own.Time - after.Time
	}
	// In the middle of another pass, the module need not be valid.
	if changed && c.After != nil && (outer == nil || outer.Sequence) {
		c.After(c, p, f)
	}
	return changed
}

func (c *Context) sizeOf(f *ir.Function) int {
	if f == nil {
		return c.M.Size()
	}
	if c.measured.f != f || c.measured.rewrites != c.Rewrites {
		c.measured = measurement{f, c.Rewrites, f.Size()}
	}
	return c.measured.size
}

// measurement is the size of a function. It holds until the next rewrite.
type measurement struct {
	f              *ir.Function
	rewrites, size int
}

func (c *Context) total() (sum Effect) {
	for i := range c.Effects {
		sum.Removed += c.Effects[i].Removed
		sum.Time += c.Effects[i].Time
	}
	return sum
}

func (c *Context) effectOf(p *Pass) *Effect {
	for i := range c.Effects {
		if c.Effects[i].Pass == p.Name {
			return &c.Effects[i]
		}
	}
	c.Effects = append(c.Effects, Effect{Pass: p.Name})
	return &c.Effects[len(c.Effects)-1]
}

// rewrite asks leave for one change, which must keep the module valid by itself. Every change
// is preceded by it: the count tells whether a pass did anything, and lets bisection stop anywhere.
func (c *Context) rewrite(rule string) bool {
	if c.LimitRewrites {
		if c.spent() {
			return false
		}
		c.LastRewrite = Rewrite{c.current.Name, rule}
	}
	c.Rewrites++
	return true
}

func (c *Context) spent() bool { return c.LimitRewrites && c.Rewrites >= c.MaxRewrites }

// grow tells whether n more instructions fit the budget, and takes them from it.
func (c *Context) grow(n int) bool {
	if n > c.growthLeft {
		return false
	}
	c.growthLeft -= n
	return true
}

// link is an element of a list of instructions. The lists last until the next function pass starts.
type link struct {
	inst *ir.Inst
	next *link
}

// addUser puts user on the list that c.users has for value.
func (c *Context) addUser(value, user *ir.Inst) {
	c.users.Set(value, c.links.New(link{user, c.users.Get(value)}))
}

// usersOf yields the list that c.users has for value, newest first, without removed instructions.
func (c *Context) usersOf(value *ir.Inst) func(yield func(*ir.Inst) bool) {
	return func(yield func(*ir.Inst) bool) {
		for l := c.users.Get(value); l != nil; l = l.next {
			if !l.inst.Removed() && !yield(l.inst) {
				return
			}
		}
	}
}
