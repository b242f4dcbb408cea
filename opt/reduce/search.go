package reduce

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// search goes round the reductions until none of them helps. Each is first applied at all of
// its places, and where that is too much, at each half of them. The later half comes first:
// uses go before their definitions, and the earlier places keep their numbers.
type search struct {
	oracle
	m    *ir.Module // Scratch memory.
	best []byte
	at   cursor
}

// span is a range of the places at which a reduction applies.
type span struct {
	from, to int
	// suspect is set on the later half of a span that failed the test. If it passes,
	// the cause is in the earlier half, and no test is needed to show that.
	suspect bool
}

// cursor is what remains to be tried. A copy is independent of the original.
type cursor struct {
	started int    // How many reductions have been begun, over all rounds.
	idle    int    // How many of those since the last success.
	untried []span // Of the current reduction, the next one last.
}

func (c *cursor) reduction() reduction { return reductions[(c.started-1)%len(reductions)] }

// pop returns the next span to try, unless a whole round has brought nothing.
func (c *cursor) pop() (next span, ok bool) {
	if n := len(c.untried); n > 0 {
		next, c.untried = c.untried[n-1], c.untried[:n-1]
		return next, true
	}
	if c.idle == len(reductions) {
		return span{}, false
	}
	c.started++
	c.idle++
	return span{to: math.MaxInt}, true
}

func (c *cursor) halve(s span, failedTest bool) {
	if middle := (s.from + s.to) / 2; middle > s.from {
		c.untried = append(slices.Clip(c.untried), span{from: s.from, to: middle}, span{middle, s.to, failedTest})
	}
}

// passed returns the cursor that follows the success of s, which has just been popped.
func (c cursor) passed(s span) cursor {
	if c.idle = 0; s.suspect {
		earlier, _ := c.pop()
		c.halve(earlier, true)
	}
	return c
}

// candidate is a module that is worth a test, and how to go on if it passes.
type candidate struct {
	module []byte
	then   cursor
}

// step tests the next candidates, each of which supposes that those before it fail, and takes
// the first that passes. So the search takes the same path for any number of jobs.
func (s *search) step(ctx context.Context, jobs int) (more bool, err error) {
	var batch []candidate
	var modules [][]byte
	for len(batch) < jobs {
		c, ok := s.next(ctx)
		if !ok {
			break
		}
		batch, modules = append(batch, c), append(modules, c.module)
	}
	err = s.learn(ctx, modules...)
	for _, c := range batch {
		if interesting, _ := s.verdict(c.module); interesting {
			s.best, s.at = c.module, c.then
			break
		}
	}
	return len(batch) > 0, err
}

// next returns the next candidate, and moves on as if that failed.
func (s *search) next(ctx context.Context) (candidate, bool) {
	for ctx.Err() == nil {
		places, ok := s.at.pop()
		if !ok {
			break
		}
		e := &editor{Module: s.m, ctx: ctx, places: places}
		module := e.apply(s.at.reduction(), s.best)
		switch {
		case bytes.Equal(module, s.best): // Then no part of the span does anything either.
		case module == nil || !isSmaller(module, s.best):
			s.at.halve(e.places, false)
		default:
			c := candidate{module, s.at.passed(e.places)}
			s.at.halve(e.places, true)
			if interesting, known := s.verdict(module); interesting || !known {
				return c, true
			}
		}
	}
	return candidate{}, false
}

func (s *search) result() Result { return Result{s.best, s.runs()} }

// isSmaller orders modules by size, and then by the size of their functions, so
// that a constant may take the place of an instruction that is no longer than it.
func isSmaller(a, b []byte) bool {
	return len(a) < len(b) || len(a) == len(b) && declarationWords(a) > declarationWords(b)
}

func declarationWords(module []byte) (words int) {
	binary, _ := spirv.Parse(nil, module) // It has been decoded or encoded before.
	for op, operands := range binary.All() {
		if op == spirv.OpFunction {
			break
		}
		words += 1 + len(operands)
	}
	return words
}
