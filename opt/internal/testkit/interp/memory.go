package interp

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// pointer carries its own type, because the declared one lacks the layout of a matrix.
type pointer struct {
	object int
	typ    *typ
	offset int
}

func (p pointer) scalar() scalar {
	return scalar{bits: uint64(p.object)<<48 | uint64(p.typ.index)<<32 | uint64(p.offset)}
}

func (m *machine) pointer(id uint32) pointer {
	bits := m.known(id)
	return pointer{int(bits >> 48), m.types[uint16(bits>>32)], int(uint32(bits))}
}

func (p pointer) part(i int64) pointer {
	part := p.typ.part(i)
	return pointer{p.object, part.typ, p.offset + part.offset}
}

// port returns the port through which a variable is bound, if any.
func (m *machine) port(variable instruction) (port Port, ok bool) {
	number := func(decoration uint32) uint32 { return m.decorations[decorated{variable.result, whole, decoration}] }
	if builtIn, ok := m.decorations[decorated{variable.result, whole, spirv.DecorationBuiltIn}]; ok {
		return Port{BuiltIn, builtIn}, true
	}
	switch variable.args[0] {
	case spirv.StorageClassUniform, spirv.StorageClassStorageBuffer:
		return Port{Binding, number(spirv.DecorationDescriptorSet)<<16 | number(spirv.DecorationBinding)}, true
	case spirv.StorageClassPushConstant:
		return Port{Kind: PushConstants}, true
	case spirv.StorageClassInput:
		return Port{InputLocation, number(spirv.DecorationLocation)}, true
	case spirv.StorageClassOutput:
		return Port{OutputLocation, number(spirv.DecorationLocation)}, true
	}
	return Port{}, false
}

func (m *machine) declareVariable(in instruction) {
	t := m.typeOf(in.result).element
	port, shared := m.port(in)
	if target, ok := m.input.Aliases[port]; ok {
		port = target
	}
	memory, bound := m.ports[port]
	if !bound {
		memory = Memory{Bytes: make([]byte, t.size), Undefined: make([]bool, t.size)}
		if class := in.args[0]; class == spirv.StorageClassFunction || class == spirv.StorageClassPrivate {
			memory.unset = make([]bool, t.size)
		} else {
			fill(memory.Undefined, true)
		}
		if shared {
			m.ports[port] = memory
		}
	}
	if max(len(m.objects), len(m.types)) > math.MaxUint16 {
		fail(ErrUnsupported, "more variables or types than a pointer can name")
	}
	m.value(in.result)[0] = pointer{object: len(m.objects), typ: t}.scalar()
	m.objects = append(m.objects, memory)
}

// initialize starts the life of a variable: a local one forgets the previous call.
func (m *machine) initialize(variable instruction) {
	p := m.pointer(variable.result)
	switch memory := m.objects[p.object]; {
	case len(variable.args) > 1:
		m.write(p, m.value(variable.args[1]))
	case memory.unset != nil:
		clear(memory.Bytes)
		clear(memory.Undefined)
		fill(memory.unset, true)
	}
}

// cell returns the bytes of the scalar at p.
func (m *machine) cell(p pointer) Memory {
	memory, end := m.objects[p.object], p.offset+p.typ.size
	if end > len(memory.Bytes) {
		fail(ErrUndefinedBehaviour, "access at byte %d of %d", p.offset, len(memory.Bytes))
	}
	return Memory{Bytes: memory.Bytes[p.offset:end], Undefined: memory.Undefined[p.offset:end]}
}

// eachScalar pairs the scalars of value with their places in the memory at p.
func eachScalar(p pointer, value []scalar, visit func(pointer, *scalar)) {
	if len(value) != p.typ.scalars {
		panic("a value and a pointer differ in type")
	}
	if p.typ.parts() == 0 && len(value) == 1 {
		visit(p, &value[0])
	}
	for i := range int64(p.typ.parts()) {
		part := p.typ.part(i)
		eachScalar(p.part(i), value[part.first:][:part.typ.scalars], visit)
	}
}

func (m *machine) read(p pointer, into []scalar) {
	eachScalar(p, into, func(p pointer, s *scalar) {
		cell := m.cell(p)
		own := m.objects[p.object].unset
		*s = scalar{unset: own != nil && own[p.offset]}
		for i, b := range cell.Bytes {
			s.bits |= uint64(b) << (8 * i)
			s.undefined = s.undefined || cell.Undefined[i]
		}
	})
}

func (m *machine) write(p pointer, value []scalar) {
	own := m.objects[p.object].unset
	if own == nil && !slices.ContainsFunc(value, func(s scalar) bool { return !s.unset }) {
		return
	}
	eachScalar(p, value, func(p pointer, s *scalar) {
		cell, bits := m.cell(p), s.bits
		if own != nil {
			own[p.offset] = s.unset
		}
		if p.typ.float && math.IsNaN(FloatValue(bits, p.typ.width)) {
			bits = FloatBits(math.NaN(), p.typ.width)
		}
		for i := range cell.Bytes {
			cell.Bytes[i], cell.Undefined[i] = byte(bits>>(8*i)), s.undefined
		}
	})
}

// access executes in if it works on memory, and tells whether it did.
func (m *machine) access(in instruction) bool {
	args, result := in.args, m.value(in.result)
	switch in.op {
	case spirv.OpVariable:
		m.initialize(in)
	case spirv.OpLoad, spirv.OpAtomicLoad:
		m.read(m.pointer(args[0]), result)
	case spirv.OpStore:
		m.write(m.pointer(args[0]), m.value(args[1]))
	case spirv.OpAtomicStore:
		m.write(m.pointer(args[0]), m.value(args[3]))
	case spirv.OpCopyMemory:
		source := m.pointer(args[1])
		value := make([]scalar, source.typ.scalars)
		m.read(source, value)
		m.write(m.pointer(args[0]), value)
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		p := m.pointer(args[0])
		for _, id := range args[1:] {
			p = p.part(m.index(id))
		}
		result[0] = p.scalar()
	case spirv.OpArrayLength:
		p := m.pointer(args[0]).part(int64(args[1]))
		result[0] = scalar{bits: uint64((len(m.objects[p.object].Bytes) - p.offset) / p.typ.stride)}
	default:
		if in.op < spirv.OpAtomicExchange || in.op > spirv.OpAtomicXor {
			return false
		}
		p := m.pointer(args[0])
		m.read(p, result)
		m.write(p, []scalar{m.afterAtomic(in, result[0])})
	}
	return true
}

var atomicOperations = map[spirv.Op]operation{
	spirv.OpAtomicIIncrement: spirv.OpIAdd, spirv.OpAtomicIDecrement: spirv.OpISub,
	spirv.OpAtomicIAdd: spirv.OpIAdd, spirv.OpAtomicISub: spirv.OpISub,
	spirv.OpAtomicSMin: glsl + spirv.GLSLSMin, spirv.OpAtomicUMin: glsl + spirv.GLSLUMin,
	spirv.OpAtomicSMax: glsl + spirv.GLSLSMax, spirv.OpAtomicUMax: glsl + spirv.GLSLUMax,
	spirv.OpAtomicAnd: spirv.OpBitwiseAnd, spirv.OpAtomicOr: spirv.OpBitwiseOr, spirv.OpAtomicXor: spirv.OpBitwiseXor,
}

// afterAtomic returns what an atomic instruction leaves in memory that held old.
func (m *machine) afterAtomic(in instruction, old scalar) scalar {
	operand := scalar{bits: 1}
	if len(in.args) > 3 {
		operand = m.value(in.args[len(in.args)-1])[0]
	}
	switch {
	case in.op == spirv.OpAtomicExchange:
		return operand
	case old.undefined || operand.undefined:
		return undefined
	case in.op != spirv.OpAtomicCompareExchange:
		width := m.typeOf(in.result).width
		return integerOperation(atomicOperations[in.op], operands{old.bits, operand.bits}, width, width)
	case old.bits == operand.bits:
		return m.value(in.args[4])[0]
	}
	return old
}
