// Package randprog generates random SPIR-V programs for property tests.
//
// Every program is valid, ends within some thousands of steps, and leaves only
// defined values behind, whatever its input. Each function folds what it computes
// into a running hash that reaches a buffer, so that one wrong value shows.
// Floats are used only in ways that have a single right answer.
//
// Buffers and pointer arguments may alias with or without the Aliased decoration,
// as they do in the output of real compilers.
package randprog

import (
	"math/rand/v2"

	"pgregory.net/rapid"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

type (
	value = testmod.Value
	typ   = testmod.Type
)

const glsl = testmod.GLSL

// Program is a module with inputs to run it on.
type Program struct {
	Module []byte
	Inputs []interp.Input
}

// GoString keeps the bytes of a program out of rapid's log.
func (Program) GoString() string { return "randprog.Program{...}" }

// Programs returns the generator. It draws one seed for the globals and one for each
// outermost statement, so that rapid shrinks a program by whole statements and functions.
func Programs() *rapid.Generator[Program] {
	statements := rapid.SliceOfN(rapid.Uint64(), 1, 8)
	return rapid.Custom(func(t *rapid.T) Program {
		return generate(
			rapid.Uint64().Draw(t, "seed"),
			rapid.SliceOfN(statements, 0, 3).Draw(t, "callees"),
			statements.Draw(t, "main"))
	})
}

type generator struct {
	*testmod.Module
	dice
	globals
	body // The open function.

	functions []*function
}

func generate(seed uint64, callees [][]uint64, main []uint64) Program {
	g := &generator{dice: dice{programSeed: seed}}
	g.reseed(uint64(len(callees)))
	g.Module = testmod.New(spirv.Version10 + uint32(g.below(7))<<8)
	g.declareGlobals()
	inputs := []interp.Input{g.input(), g.input(), g.input()}
	for _, seeds := range callees {
		g.functions = append(g.functions, g.callee(seeds))
	}
	return Program{g.Bytes(g.model, g.main(main)), inputs}
}

// dice is a source of random choices. A copy goes on to make the same choices.
type dice struct {
	programSeed uint64
	state       rand.PCG
}

// reseed spreads out rapid's seeds, which are mostly small numbers.
func (d *dice) reseed(seed uint64) {
	const golden = 0x9E3779B97F4A7C15
	d.state.Seed((d.programSeed+1)*golden, (seed+1)*golden)
}

func (d *dice) bits() uint64              { return d.state.Uint64() }
func (d *dice) below(n int) int           { return int(d.bits() % uint64(n)) }
func (d *dice) between(low, high int) int { return low + d.below(high-low+1) }
func (d *dice) oneIn(n int) bool          { return d.below(n) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.below(len(choices))] }

// pickWhere picks among the choices that suit, if there are any.
func pickWhere[T any](g *generator, choices []T, suits func(T) bool) (chosen T, ok bool) {
	seen := 0
	for _, choice := range choices {
		if suits(choice) {
			if seen++; g.oneIn(seen) {
				chosen = choice
			}
		}
	}
	return chosen, seen > 0
}

func repeat[T any](n int, next func(i int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = next(i)
	}
	return list
}
