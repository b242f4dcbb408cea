package opt_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// term is a value that remembers how it was made, to name a case that fails.
type term struct {
	testmod.Value
	op       spirv.Op
	operands []*term
	lanes    []uint64 // Of a constant.
	name     string   // Of a variable.
}

func (t *term) String() string {
	switch {
	case t.lanes != nil:
		return fmt.Sprintf("%s%#x", typeName(t.Type.Scalar()), t.lanes)
	case t.name != "":
		return t.name
	}
	name := t.op.String()
	if t.op > testmod.GLSL {
		name = spirv.FindExtSet("GLSL.std.450").Instruction(uint32(t.op - testmod.GLSL)).Name
	}
	parts := make([]string, len(t.operands))
	for i, operand := range t.operands {
		parts[i] = operand.String()
	}
	return fmt.Sprintf("%s<%s>(%s)", name, typeName(t.Type), strings.Join(parts, ", "))
}

func typeName(t *testmod.Type) string {
	switch {
	case t.Kind == testmod.Vector:
		return fmt.Sprintf("%sx%d", typeName(t.Element), t.Length)
	case t.Kind == testmod.Struct:
		return "pair"
	case t.Kind == testmod.Bool:
		return "bool"
	case t.Kind == testmod.Float:
		return fmt.Sprint("f", t.Width)
	case t.Signed:
		return fmt.Sprint("i", t.Width)
	}
	return fmt.Sprint("u", t.Width)
}

// boundaries returns the bits of the values of a scalar type at which rules go wrong.
func boundaries(t *testmod.Type) []uint64 {
	if t.Kind == testmod.Bool {
		return []uint64{0, 1}
	}
	if t.Kind == testmod.Float {
		exponents := map[int]uint64{16: 5, 32: 8, 64: 11}[t.Width]
		leastNormal, greatest := uint64(1)<<(uint64(t.Width)-1-exponents), interp.FloatBits(math.Inf(1), t.Width)-1
		list := []uint64{leastNormal, greatest}
		for _, x := range []float64{0, math.Copysign(0, -1), 1, -1, 2, 0.5, 3, -2.5, 0.1, 128, -32768, math.Inf(1), math.Inf(-1), math.NaN()} {
			list = append(list, interp.FloatBits(x, t.Width))
		}
		return list
	}
	width, top := uint64(t.Width), uint64(1)<<(t.Width-1)
	ones := top<<1 - 1
	// The last but one lies just past a tie between two floats, and on it once rounded to a double.
	return []uint64{0, 1, 2, 3, width - 1, width, top >> 1, top - 1, top, top + 1, ones - 1, ones, top>>1 + top>>25 + 1, ones - 6}
}

// batch is a module that stores the results of many cases about one type. Its
// variables x and y take on boundary values from a buffer.
type batch struct {
	*testmod.Module
	t, pair   *testmod.Type
	n         int // The number of boundary values.
	x, y      *term
	main      testmod.Value
	constants map[constantIndex]*term
	results   map[*testmod.Type]*resultBuffer
	bindings  []*resultBuffer // From binding 1.
}

type constantIndex struct {
	t *testmod.Type
	i int
}

type resultBuffer struct {
	variable testmod.Value
	cases    []*term
}

// Enough for the cases of any batch. Memory is given only for those that there are.
const maxCases = 1 << 16

func newBatch(scalar func(*testmod.Module) *testmod.Type, lanes int) *batch {
	b := &batch{Module: testmod.New(spirv.Version15), constants: map[constantIndex]*term{}, results: map[*testmod.Type]*resultBuffer{}}
	b.Capability(spirv.CapabilityStorageBuffer8BitAccess)
	b.Capability(spirv.CapabilityStorageBuffer16BitAccess)
	b.t = b.Vector(scalar(b.Module), lanes)
	b.pair = b.Struct(b.t, b.t)
	b.n = len(boundaries(b.t.Scalar()))
	b.main, _, _ = b.Function(b.Void(), spirv.FunctionControlNone)

	stored := b.storable(b.t)
	inputs := b.arrayBuffer(stored, 0)
	variable := func(i int, name string) *term {
		v := b.Load(b.Chain(stored, inputs, b.Uint(0), b.Uint(i)))
		if stored != b.t {
			v = b.Op(spirv.OpINotEqual, b.t, v, b.Constant(stored, 0))
		}
		return &term{Value: v, name: name}
	}
	b.x, b.y = variable(0, "x"), variable(1, "y")
	return b
}

func (b *batch) arrayBuffer(element *testmod.Type, binding int) testmod.Value {
	block := b.Block(spirv.DecorationBlock, b.WithLayout(b.Array(element, maxCases)))
	return b.Buffer(spirv.StorageClassStorageBuffer, block, uint32(binding))
}

// like returns the type with the batch's lanes and the given scalar.
func (b *batch) like(scalar *testmod.Type) *testmod.Type { return b.Vector(scalar, b.t.Lanes()) }

func (b *batch) storable(t *testmod.Type) *testmod.Type {
	if t.Scalar().Kind == testmod.Bool {
		return b.Vector(b.Int(32, false), t.Lanes())
	}
	return t
}

// lanesAt returns boundary value i of t. A vector has it in all lanes for i below
// the number of values, and from there on has different values in its lanes.
func lanesAt(t *testmod.Type, i int) []uint64 {
	values, lanes := boundaries(t.Scalar()), make([]uint64, t.Lanes())
	for lane := range lanes {
		lanes[lane] = values[(i+i/len(values)*lane)%len(values)]
	}
	return lanes
}

func (b *batch) constantOf(t *testmod.Type, i int) *term {
	c := b.constants[constantIndex{t, i}]
	if c != nil {
		return c
	}
	c = &term{lanes: lanesAt(t, i)}
	parts := make([]testmod.Value, t.Lanes())
	for lane, bits := range c.lanes {
		parts[lane] = b.Constant(t.Scalar(), bits)
	}
	if c.Value = parts[0]; t.Kind == testmod.Vector {
		c.Value = b.Composite(t, parts...)
	}
	b.constants[constantIndex{t, i}] = c
	return c
}

func (b *batch) constant(i int) *term { return b.constantOf(b.t, i) }

func (b *batch) literal(t *testmod.Type, n int) *term {
	return &term{Value: b.Constant(t, uint64(n)), lanes: []uint64{uint64(n)}}
}

func (b *batch) apply(op spirv.Op, t *testmod.Type, operands ...*term) *term {
	values := make([]testmod.Value, len(operands))
	for i, operand := range operands {
		values[i] = operand.Value
	}
	return &term{Value: b.Op(op, t, values...), op: op, operands: operands}
}

// check adds a case.
func (b *batch) check(result *term) {
	v, t := result.Value, b.storable(result.Type)
	if t.Kind == testmod.Struct {
		for i := range uint32(t.Parts()) {
			b.check(&term{Value: b.Extract(v, i), op: spirv.OpCompositeExtract, operands: []*term{result}})
		}
		return
	}
	if t != v.Type {
		v = b.Op(spirv.OpSelect, t, v, b.Constant(t, 1), b.Constant(t, 0))
	}
	buffer := b.results[t]
	if buffer == nil {
		buffer = &resultBuffer{variable: b.arrayBuffer(t, 1+len(b.bindings))}
		b.results[t], b.bindings = buffer, append(b.bindings, buffer)
	}
	b.Store(b.Chain(t, buffer.variable, b.Uint(0), b.Uint(len(buffer.cases))), v)
	buffer.cases = append(buffer.cases, result)
}

// input sets x and y to the boundary values i and j.
func (b *batch) input(i, j int) interp.Input {
	variables := make([]byte, 2*testmod.Slot)
	for slot, index := range []int{i, j} {
		for lane, bits := range lanesAt(b.t, index) {
			binary.LittleEndian.PutUint64(variables[slot*testmod.Slot+lane*b.storable(b.t).Scalar().Width/8:], bits)
		}
	}
	memory := map[interp.Port][]byte{{Kind: interp.Binding}: variables}
	for i, buffer := range b.bindings {
		memory[interp.Port{Kind: interp.Binding, Number: uint32(i + 1)}] = make([]byte, len(buffer.cases)*testmod.Slot)
	}
	return interp.Input{Memory: memory, TolerateDivision: true}
}

// run optimizes the batch, and compares the results for each pair of boundary values of x and y.
func (b *batch) run(t *testing.T, pairs [][2]int) {
	t.Helper()
	b.Emit(spirv.OpReturn)
	b.EndFunction()
	module := b.Bytes(spirv.ExecutionModelGLCompute, b.main)
	output, err := optimizeTwice(t.Context(), module, "-O")
	for _, pair := range pairs {
		if err != nil {
			break
		}
		err = sameResults(module, output, b.input(pair[0], pair[1]))
		if d, ok := errors.AsType[*interp.Difference](err); ok && d.Port.Number > 0 {
			err = fmt.Errorf("%v with x = %#x, y = %#x: %w",
				b.bindings[d.Port.Number-1].cases[d.Offset/testmod.Slot], lanesAt(b.t, pair[0]), lanesAt(b.t, pair[1]), err)
		}
	}
	if err != nil {
		t.Fatalf("-O: %v\n%s", err, new(evidence).save(module, output))
	}
}
