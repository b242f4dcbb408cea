package opt_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

var chainRounds = flag.Int("chains", 1, "how many samples of constants to try in each chain of two operations")

// family lists the operations on one kind of scalar. Those in unary and binary give
// the type of their operands, and so can be chained.
type family struct{ unary, binary, comparisons, ternary []spirv.Op }

func opRange(first, last spirv.Op) (ops []spirv.Op) {
	for op := first; op <= last; op++ {
		ops = append(ops, op)
	}
	return ops
}

func extOps(numbers ...spirv.Op) []spirv.Op {
	for i := range numbers {
		numbers[i] += testmod.GLSL
	}
	return numbers
}

var shiftOps = opRange(spirv.OpShiftRightLogical, spirv.OpShiftLeftLogical)

func familyOf(scalar *testmod.Type) family {
	switch scalar.Kind {
	case testmod.Bool:
		return family{unary: []spirv.Op{spirv.OpLogicalNot}, binary: opRange(spirv.OpLogicalEqual, spirv.OpLogicalAnd), ternary: []spirv.Op{spirv.OpSelect}}
	case testmod.Float:
		return family{
			unary: append(extOps(spirv.GLSLFAbs, spirv.GLSLFSign, spirv.GLSLFloor, spirv.GLSLCeil, spirv.GLSLTrunc, spirv.GLSLRound, spirv.GLSLRoundEven),
				spirv.OpFNegate),
			binary: append(extOps(spirv.GLSLFMin, spirv.GLSLFMax, spirv.GLSLNMin, spirv.GLSLNMax),
				spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv),
			comparisons: opRange(spirv.OpFOrdEqual, spirv.OpFUnordGreaterThanEqual),
			ternary:     extOps(spirv.GLSLFClamp, spirv.GLSLNClamp),
		}
	}
	f := family{
		unary: append(extOps(spirv.GLSLSAbs, spirv.GLSLSSign), spirv.OpSNegate, spirv.OpNot, spirv.OpBitReverse, spirv.OpBitCount),
		binary: slices.Concat(shiftOps, extOps(spirv.GLSLUMin, spirv.GLSLUMax, spirv.GLSLSMin, spirv.GLSLSMax), []spirv.Op{
			spirv.OpIAdd, spirv.OpISub, spirv.OpIMul, spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod, spirv.OpBitwiseAnd, spirv.OpBitwiseOr, spirv.OpBitwiseXor,
		}),
		comparisons: opRange(spirv.OpIEqual, spirv.OpSLessThanEqual),
		ternary:     extOps(spirv.GLSLUClamp, spirv.GLSLSClamp),
	}
	if !scalar.Signed {
		f.binary = append(f.binary, spirv.OpUDiv, spirv.OpUMod)
	}
	if scalar.Width == 32 { // GLSL.std.450 has these for no other width.
		f.unary = append(f.unary, extOps(spirv.GLSLFindILsb, spirv.GLSLFindSMsb, spirv.GLSLFindUMsb)...)
	}
	return f
}

// TestBoundaryValues checks the folding rules: each operation on each type, with
// operands of every shape that a rule looks for.
func TestBoundaryValues(t *testing.T) {
	scalars := []func(*testmod.Module) *testmod.Type{(*testmod.Module).Bool}
	for _, width := range []int{8, 16, 32, 64} {
		scalars = append(scalars,
			func(m *testmod.Module) *testmod.Type { return m.Int(width, false) },
			func(m *testmod.Module) *testmod.Type { return m.Int(width, true) })
		if width > 8 {
			scalars = append(scalars, func(m *testmod.Module) *testmod.Type { return m.Float(width) })
		}
	}
	for i, scalar := range scalars {
		for _, lanes := range []int{1, 2 + i%3} {
			t.Run(typeName(newBatch(scalar, lanes).t), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(uint64(i), uint64(lanes)))
				check := func(name string, add func(cases), inputs func(n int) [][2]int) {
					t.Run(name, func(t *testing.T) {
						b := newBatch(scalar, lanes)
						add(cases{b, familyOf(b.t.Scalar()), random})
						b.run(t, inputs(b.n))
					})
				}
				check("constants", cases.constantsOnly, func(int) [][2]int { return [][2]int{{0, 0}} })
				check("variable", cases.oneVariable, eachX)
				check("variables", cases.twoVariables, eachXAndY)
				for round := range *chainRounds {
					check(fmt.Sprint("chains", round), cases.chains, eachX)
				}
			})
		}
	}
}

func eachX(n int) (pairs [][2]int) {
	for i := range n {
		pairs = append(pairs, [2]int{n + i, 0})
	}
	return pairs
}

func eachXAndY(n int) (pairs [][2]int) {
	for i := range n {
		for _, step := range []int{0, 1, n / 2, n - 1} {
			pairs = append(pairs, [2]int{n + i, n + (i+step)%n})
		}
	}
	return pairs
}

// cases adds cases to a batch.
type cases struct {
	*batch
	family
	random *rand.Rand
}

func (c cases) bools() *testmod.Type { return c.like(c.Bool()) }

func (c cases) twoOperandOps() []spirv.Op { return slices.Concat(c.binary, c.comparisons) }

// do applies an operation of the family.
func (c cases) do(op spirv.Op, operands ...*term) *term {
	if slices.Contains(c.comparisons, op) {
		return c.apply(op, c.bools(), operands...)
	}
	return c.apply(op, c.t, operands...)
}

// eitherWay applies op to its operands in a random order, more often the given one.
func (c cases) eitherWay(op spirv.Op, a, b *term) *term {
	if c.random.IntN(3) == 0 {
		a, b = b, a
	}
	return c.do(op, a, b)
}

// some returns a random boundary constant. As a vector, it is mostly the same in all lanes.
func (c cases) some() *term { return c.constant(c.random.IntN(c.n) + c.n*(c.random.IntN(4)/3)) }

func (c cases) constantsOnly() {
	for i := range c.n {
		a := c.constant(c.n + i)
		c.singleOperand(a)
		// The lanes of a vector cover the pairs between them.
		for j := 0; j < c.n; j += c.t.Lanes() {
			c.operandPair(a, c.constant(2*c.n+j))
			for _, op := range c.ternary {
				c.check(c.do(op, a, c.constant(j), c.some()))
			}
		}
	}
}

func (c cases) oneVariable() {
	c.singleOperand(c.x)
	c.operandPair(c.x, c.x)
	for i := range c.n {
		operands := []*term{c.constant(i)}
		if c.t.Kind == testmod.Vector && i%4 == 0 { // What holds of the first lane does not hold of all.
			operands = append(operands, c.constant(c.n+i))
		}
		for _, k := range operands {
			c.operandPair(c.x, k)
			c.operandPair(k, c.x)
			for _, op := range c.ternary {
				c.check(c.do(op, c.x, k, k))
				c.check(c.do(op, c.x, k, c.some()))
				c.check(c.do(op, k, c.x, c.some()))
				c.check(c.do(op, c.x, c.x, k))
			}
		}
	}
}

func (c cases) operandPair(a, b *term) {
	for _, op := range c.twoOperandOps() {
		c.check(c.do(op, a, b))
	}
	if scalar := c.t.Scalar(); scalar.Kind == testmod.Int {
		ops := opRange(spirv.OpIAddCarry, spirv.OpUMulExtended)
		if scalar.Signed {
			ops = []spirv.Op{spirv.OpSMulExtended}
		}
		for _, op := range ops {
			c.check(c.apply(op, c.pair, a, b))
		}
	}
}

func (c cases) singleOperand(a *term) {
	for _, op := range c.unary {
		c.check(c.do(op, a))
	}
	for _, converted := range c.conversions(a) {
		c.check(converted)
		if a == c.x {
			for _, again := range c.conversions(converted) {
				c.check(again)
			}
		}
	}
	switch c.t.Scalar().Kind {
	case testmod.Float:
		c.check(c.apply(spirv.OpIsNan, c.bools(), a))
		c.check(c.apply(spirv.OpIsInf, c.bools(), a))
	case testmod.Int:
		c.bitFields(a)
	case testmod.Bool:
		if c.t.Kind == testmod.Vector {
			c.check(c.apply(spirv.OpAny, c.Bool(), a))
			c.check(c.apply(spirv.OpAll, c.Bool(), a))
		}
	}
}

// conversions returns a as each other numeric type, by value and by bits.
func (c cases) conversions(a *term) (results []*term) {
	from := a.Type.Scalar()
	if from.Kind == testmod.Bool {
		return nil
	}
	for _, width := range []int{8, 16, 32, 64} {
		targets := []*testmod.Type{c.Int(width, false), c.Int(width, true)}
		if width > 8 {
			targets = append(targets, c.Float(width))
		}
		for _, to := range targets {
			for _, op := range conversionOps(from, to) {
				results = append(results, c.apply(op, c.Vector(to, a.Type.Lanes()), a))
			}
			if bits := a.Type.Lanes() * from.Width; to != from && bits%width == 0 && bits/width <= 4 {
				results = append(results, c.apply(spirv.OpBitcast, c.Vector(to, bits/width), a))
			}
		}
	}
	return results
}

func conversionOps(from, to *testmod.Type) []spirv.Op {
	switch {
	case from.Kind == to.Kind && from.Width == to.Width:
		return nil
	case from.Kind == testmod.Float && to.Kind == testmod.Float:
		return []spirv.Op{spirv.OpFConvert}
	case to.Kind == testmod.Float:
		return []spirv.Op{spirv.OpConvertSToF, spirv.OpConvertUToF}
	case from.Kind == testmod.Float && to.Signed:
		return []spirv.Op{spirv.OpConvertFToS}
	case from.Kind == testmod.Float:
		return []spirv.Op{spirv.OpConvertFToS, spirv.OpConvertFToU}
	case to.Signed:
		return []spirv.Op{spirv.OpSConvert}
	}
	return []spirv.Op{spirv.OpSConvert, spirv.OpUConvert}
}

// bitFields adds the operations whose counts need not have the width of a.
func (c cases) bitFields(a *term) {
	width := c.t.Scalar().Width
	for _, field := range [][2]int{{0, 0}, {0, 1}, {0, width}, {width, 0}, {1, width - 1}, {width - 1, 1}, {2, 5}, {1, width}} {
		offset, count := c.literal(c.Int(32, false), field[0]), c.literal(c.Int(32, true), field[1])
		c.check(c.do(spirv.OpBitFieldUExtract, a, offset, count))
		c.check(c.do(spirv.OpBitFieldSExtract, a, offset, count))
		c.check(c.do(spirv.OpBitFieldInsert, a, c.some(), offset, count))
	}
	for _, op := range shiftOps {
		for _, countWidth := range []int{8, 64} {
			for _, count := range []int{0, 1, width - 1, width} {
				c.check(c.do(op, a, c.literal(c.like(c.Int(countWidth, false)), count)))
			}
		}
	}
}

func (c cases) twoVariables() {
	x, y := c.x, c.y
	for _, outer := range c.twoOperandOps() {
		for _, inner := range c.binary {
			c.check(c.eitherWay(outer, c.do(inner, x, y), []*term{x, y, c.constant(0)}[c.random.IntN(3)]))
		}
		for _, inner := range c.unary {
			c.check(c.eitherWay(outer, c.do(inner, x), []*term{x, y, c.do(inner, y)}[c.random.IntN(3)]))
		}
	}
	for _, outer := range c.unary {
		for _, inner := range c.binary {
			c.check(c.do(outer, c.do(inner, x, y)))
		}
	}
	for _, op := range c.comparisons {
		condition := c.do(op, x, y)
		c.check(c.apply(spirv.OpLogicalNot, c.bools(), condition))
		c.check(c.do(spirv.OpSelect, condition, x, y))
		c.check(c.do(spirv.OpSelect, condition, y, x))
		for _, other := range c.comparisons {
			logic := spirv.OpLogicalOr + spirv.Op(c.random.IntN(2))
			c.check(c.apply(logic, c.bools(), condition, c.eitherWay(other, x, y)))
		}
	}
}

// chains tries every pair of operations, with a sample of constants. Pairs that may
// well be combined get more.
func (c cases) chains() {
	for _, outer := range c.twoOperandOps() {
		for _, inner := range c.binary {
			k := c.some()
			c.check(c.do(outer, c.do(inner, c.x, k), k))
			samples := 2
			if inner == outer {
				samples = 2 * c.n
			}
			for range samples {
				c.check(c.eitherWay(outer, c.eitherWay(inner, c.x, c.some()), c.some()))
			}
		}
		for _, inner := range c.unary {
			c.check(c.eitherWay(outer, c.do(inner, c.x), c.some()))
		}
		for _, inner := range c.comparisons {
			chosen := c.do(spirv.OpSelect, c.do(inner, c.x, c.some()), c.some(), c.some())
			c.check(c.eitherWay(outer, chosen, c.some()))
		}
	}
	for _, outer := range c.unary {
		for _, inner := range c.unary {
			c.check(c.do(outer, c.do(inner, c.x)))
		}
		for _, inner := range c.binary {
			c.check(c.do(outer, c.eitherWay(inner, c.x, c.some())))
		}
	}
	for _, op := range c.comparisons {
		for i := range c.n {
			c.check(c.apply(spirv.OpLogicalNot, c.bools(), c.eitherWay(op, c.x, c.constant(i))))
		}
	}
}
