package randprog

import (
	"encoding/binary"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/interp"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

const (
	maxScalars  = 20 // In one aggregate.
	resultWords = 4
	specIDs     = 3
)

// globals is what all functions of a program share.
type globals struct {
	model  uint32
	source uint32 // The file that OpLine names, or 0 for no lines.

	u32, i32, f32 *typ
	integers      []*typ // Scalars.
	floats        []*typ
	palette       []*typ        // The types that a program prefers. With few, values are often reused.
	plain         map[*typ]*typ // For a type with a layout, its twin without. Nil for a block.

	shared   []fact
	unset    []value // Variables that main must store to before anything loads them.
	results  value   // The buffer that hashes go to.
	specUint value

	ports   []port
	aliases map[interp.Port]interp.Port
}

// port is memory that an input must fill.
type port struct {
	interp.Port
	typ *typ
}

func (g *generator) declareGlobals() {
	g.model = pick[uint32](g, spirv.ExecutionModelFragment, spirv.ExecutionModelGLCompute)
	if g.oneIn(4) {
		g.source = g.DebugString("random.glsl")
	}
	g.declareBuffers(g.declareTypes())
	g.declareSpecConstants()
	for range g.between(1, 3) {
		g.shared = append(g.shared, g.private())
	}
	if g.model == spirv.ExecutionModelGLCompute {
		g.declareUnset(spirv.StorageClassWorkgroup, g.Array(g.u32, 2))
		return
	}
	for location, scalar := range []*typ{g.i32, g.f32} {
		t := g.Vector(scalar, 4)
		input := g.Variable(spirv.StorageClassInput, t)
		g.Decorate(input.ID, spirv.DecorationLocation, uint32(location))
		g.Decorate(input.ID, spirv.DecorationFlat)
		g.ports = append(g.ports, port{interp.Port{Kind: interp.InputLocation, Number: uint32(location)}, t})
		g.shared = append(g.shared, fact{value: input})
	}
	g.Decorate(g.declareUnset(spirv.StorageClassOutput, g.Vector(g.u32, 4)).ID, spirv.DecorationLocation, 0)
}

// declareTypes fills the palette, and returns the part of it that buffers can hold.
func (g *generator) declareTypes() (hosted []*typ) {
	g.u32, g.i32, g.f32 = g.Int(32, false), g.Int(32, true), g.Float(32)
	g.integers, g.floats = []*typ{g.u32, g.i32}, []*typ{g.f32}
	column := g.Vector(g.f32, g.between(2, 4))
	g.palette = []*typ{g.u32, g.i32, g.f32, g.Vector(pick(g, g.u32, g.i32), g.between(2, 4)), column}
	if g.oneIn(2) {
		g.palette = append(g.palette, g.Matrix(column, g.between(2, 4)))
	}
	for range g.between(2, 3) {
		g.palette = append(g.palette, g.aggregateType())
	}
	hosted = slices.Clone(g.palette)

	for range g.below(3) {
		t := g.Int(pick(g, 8, 16, 64), g.oneIn(2))
		g.integers, g.palette = append(g.integers, t), append(g.palette, g.Vector(t, pick(g, 1, 1, 2, 3, 4)))
	}
	if g.oneIn(3) {
		t := g.Float(pick(g, 16, 64))
		g.floats, g.palette = append(g.floats, t), append(g.palette, g.Vector(t, pick(g, 1, 1, 2, 3)))
	}
	g.palette = append(g.palette, g.Vector(g.Bool(), pick(g, 1, 1, 1, 2, 3)))
	g.palette = append(g.palette, g.aggregateType(), g.u32, g.i32)
	return hosted
}

func (g *generator) aggregateType() *typ {
	n := g.between(1, 4)
	part := func(int) *typ {
		t, _ := pickWhere(g, g.palette, func(t *typ) bool { return scalars(t)*n <= maxScalars })
		return t
	}
	switch g.below(5) {
	case 0, 1:
		return g.Array(part(0), n)
	case 2: // Looks like an array.
		return g.Struct(slices.Repeat([]*typ{part(0)}, n)...)
	}
	return g.Struct(repeat(n, part)...)
}

func scalars(t *typ) (n int) {
	for i := range uint32(t.Parts()) {
		n += scalars(t.At(i))
	}
	return max(n, 1)
}

func (g *generator) someType() *typ { return pick(g, g.palette...) }

// shape returns t without its layout.
func (g *generator) shape(t *typ) *typ {
	if plain, ok := g.plain[t]; ok {
		return plain
	}
	return t
}

func (g *generator) block(decoration uint32, members ...*typ) *typ {
	t := g.Block(decoration, repeat(len(members), func(i int) *typ {
		twin := g.WithLayout(members[i])
		g.pairTypes(twin, members[i])
		return twin
	})...)
	g.plain[t] = nil
	return t
}

func (g *generator) pairTypes(twin, plain *typ) {
	if twin != plain {
		g.plain[twin] = plain
		for i := range uint32(twin.Parts()) {
			g.pairTypes(twin.At(i), plain.At(i))
		}
	}
}

func (g *generator) declareBuffers(hosted []*typ) {
	g.plain = map[*typ]*typ{}
	bind := func(class uint32, t *typ) value {
		binding := uint32(len(g.ports))
		g.ports = append(g.ports, port{interp.Port{Kind: interp.Binding, Number: binding}, t})
		return g.Buffer(class, t, binding)
	}
	class, decoration := uint32(spirv.StorageClassStorageBuffer), uint32(spirv.DecorationBlock)
	if g.Version < spirv.Version14 && g.oneIn(2) {
		class, decoration = spirv.StorageClassUniform, spirv.DecorationBufferBlock
	}
	g.results = bind(class, g.block(decoration, g.Array(g.u32, resultWords)))
	g.shared = append(g.shared, fact{value: bind(spirv.StorageClassUniform, g.block(spirv.DecorationBlock, hosted...))})

	data := g.block(decoration, g.Array(g.u32, 2), pick(g, hosted...), hosted[len(hosted)-1])
	first, second := fact{value: bind(class, data), writable: true}, fact{value: bind(class, data), writable: g.oneIn(2)}
	g.aliases = map[interp.Port]interp.Port{g.ports[3].Port: g.ports[2].Port}
	g.shared = append(g.shared, first, second)
	if !second.writable {
		g.Decorate(second.ID, spirv.DecorationNonWritable)
	}
	if g.oneIn(2) {
		g.Decorate(first.ID, spirv.DecorationAliased)
		g.Decorate(second.ID, spirv.DecorationAliased)
	}
	if g.oneIn(3) {
		descriptors := g.Array(g.block(decoration, g.i32, g.u32), 2)
		g.plain[descriptors], descriptors.Stride = nil, interp.DescriptorStride
		g.shared = append(g.shared, fact{value: bind(class, descriptors), writable: true})
	}
	if g.oneIn(3) {
		t := g.block(spirv.DecorationBlock, g.i32, pick(g, hosted...))
		g.ports = append(g.ports, port{interp.Port{Kind: interp.PushConstants}, t})
		g.shared = append(g.shared, fact{value: g.Variable(spirv.StorageClassPushConstant, t)})
	}
}

func (g *generator) declareSpecConstants() {
	g.specUint = g.Global(spirv.OpSpecConstant, g.u32, uint32(g.below(4)))
	constants := []value{
		g.specUint,
		g.Global(spirv.OpSpecConstant, g.i32, uint32(g.between(-1, 1))),
		g.Global(pick(g, spirv.OpSpecConstantTrue, spirv.OpSpecConstantFalse), g.Bool()),
	}
	for id, c := range constants {
		g.Decorate(c.ID, spirv.DecorationSpecId, uint32(id))
	}
	constants = append(constants,
		g.specOp(pick(g, spirv.OpIAdd, spirv.OpIMul, spirv.OpBitwiseXor), g.i32, constants[1], g.constant(g.i32)),
		g.specOp(spirv.OpULessThan, g.Bool(), g.specUint, g.Uint(2)),
		g.specOp(spirv.OpSelect, g.u32, constants[2], g.Uint(1), g.Uint(0)),
		g.Global(spirv.OpSpecConstantComposite, g.Vector(g.u32, 2), g.specUint.ID, g.Uint(1).ID))
	for _, c := range constants {
		if g.oneIn(3) {
			g.shared = append(g.shared, fact{value: c})
		}
	}
}

func (g *generator) specOp(op spirv.Op, t *typ, operands ...value) value {
	return g.Global(spirv.OpSpecConstantOp, t, append([]uint32{uint32(op)}, testmod.IDs(operands...)...)...)
}

func (g *generator) private() fact {
	t := g.someType()
	return variableFact(g.Variable(spirv.StorageClassPrivate, t, g.constant(t)))
}

func (g *generator) declareUnset(class uint32, t *typ) value {
	v := g.Variable(class, t)
	g.unset, g.shared = append(g.unset, v), append(g.shared, variableFact(v))
	return v
}

func (g *generator) input() interp.Input {
	input := interp.Input{Memory: map[interp.Port][]byte{}, Spec: map[uint32]uint64{}}
	for _, p := range g.ports {
		input.Memory[p.Port] = g.appendContents(nil, p.typ)
	}
	if !g.oneIn(4) {
		input.Aliases = g.aliases
	}
	for id := range uint32(specIDs) {
		if !g.oneIn(4) {
			input.Spec[id] = uint64(g.below(4))
		}
	}
	return input
}

// appendContents appends random bytes for a value of type t, whose scalars are 32 bits wide.
func (g *generator) appendContents(data []byte, t *typ) []byte {
	start := len(data)
	padTo := func(offset int) { data = append(data, make([]byte, max(0, start+offset-len(data)))...) }
	switch t.Kind {
	case testmod.Int, testmod.Float:
		return binary.LittleEndian.AppendUint32(data, uint32(g.number(t)))
	case testmod.Matrix: // Enough for either order of rows and columns.
		for i := range 4 {
			padTo(i * testmod.Slot)
			data = g.appendContents(data, g.Vector(g.f32, 4))
		}
		return data
	}
	for i := range t.Parts() {
		if t.Kind == testmod.Struct {
			padTo(t.Offsets[i])
		} else {
			padTo(i * t.Stride)
		}
		data = g.appendContents(data, t.At(uint32(i)))
	}
	return data
}
