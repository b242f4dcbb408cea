package interp

import (
	"math"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// evaluateFloats executes in if it is a float instruction that does more than map
// lanes to lanes, and tells whether it did.
func (m *machine) evaluateFloats(in instruction) bool {
	switch op := in.op - glsl; {
	case in.op == spirv.OpTranspose:
		assign(m.value(in.result), transpose(m.value(in.args[0]), m.typeOf(in.args[0]).length))
	case in.op >= spirv.OpVectorTimesMatrix && in.op <= spirv.OpDot,
		op >= spirv.GLSLLength && op <= spirv.GLSLRefract, op == spirv.GLSLDeterminant, op == spirv.GLSLMatrixInverse:
		m.evaluateLinear(in)
	case op == spirv.GLSLModf, op == spirv.GLSLModfStruct, op == spirv.GLSLFrexp, op == spirv.GLSLFrexpStruct:
		m.evaluateSplit(in)
	case op >= spirv.GLSLPackSnorm4x8 && op <= spirv.GLSLPackHalf2x16:
		m.value(in.result)[0] = pack(op, m.value(in.args[0]))
	case op >= spirv.GLSLUnpackSnorm2x16 && op <= spirv.GLSLUnpackUnorm4x8:
		unpack(op, m.value(in.result), m.value(in.args[0])[0])
	default:
		return false
	}
	return true
}

// evaluateLinear carries undefined lanes through the formulas as NaNs. A lane of the
// result is undefined if it is a NaN and some operand had an undefined lane.
func (m *machine) evaluateLinear(in instruction) {
	var x [3][]float64
	tainted := false
	for i, id := range in.args {
		for _, s := range m.value(id) {
			number := FloatValue(s.bits, m.typeOf(id).width)
			if s.undefined {
				number, tainted = math.NaN(), true
			}
			x[i] = append(x[i], number)
		}
	}
	result, width := m.value(in.result), m.typeOf(in.result).width
	numbers := precision(width).linear(in.op, x[0], x[1], x[2], m.typeOf(in.args[0]).length)
	for i, number := range numbers {
		result[i] = scalar{bits: FloatBits(number, width), undefined: tainted && math.IsNaN(number)}
	}
}

// linear works on vectors, and on matrices as their columns in order. n is the
// number of lanes or columns of a.
func (p precision) linear(op operation, a, b, c []float64, n int) []float64 {
	switch op {
	case spirv.OpDot, spirv.OpVectorTimesMatrix, spirv.OpMatrixTimesVector, spirv.OpMatrixTimesMatrix:
		return p.product(a, b, n)
	case spirv.OpOuterProduct:
		return p.product(a, b, 1)
	case glsl + spirv.GLSLDeterminant:
		return []float64{p.determinant(a, n)}
	case glsl + spirv.GLSLMatrixInverse:
		determinant := p.determinant(a, n)
		return lanes(n*n, func(i int) float64 { return p.div(p.cofactor(a, n, i%n, i/n), determinant) })
	case glsl + spirv.GLSLLength:
		return []float64{p.length(a)}
	case glsl + spirv.GLSLDistance:
		return []float64{p.length(lanes(len(a), func(i int) float64 { return p.sub(a[i], b[i]) }))}
	case glsl + spirv.GLSLCross:
		return lanes(3, func(i int) float64 {
			return p.sub(p.mul(a[(i+1)%3], b[(i+2)%3]), p.mul(b[(i+1)%3], a[(i+2)%3]))
		})
	case glsl + spirv.GLSLNormalize:
		return lanes(len(a), func(i int) float64 { return p.div(a[i], p.length(a)) })
	case glsl + spirv.GLSLFaceForward:
		if p.dot(c, b) < 0 {
			return a
		}
		return lanes(len(a), func(i int) float64 { return -a[i] })
	case glsl + spirv.GLSLReflect:
		return lanes(len(a), func(i int) float64 { return p.sub(a[i], p.mul(p.mul(2, p.dot(b, a)), b[i])) })
	}
	return p.refract(a, b, c[0])
}

func (p precision) refract(incident, normal []float64, eta float64) []float64 {
	cosine := p.dot(normal, incident)
	k := p.sub(1, p.mul(p.mul(eta, eta), p.sub(1, p.mul(cosine, cosine))))
	if k < 0 {
		return make([]float64, len(incident))
	}
	scale := p.add(p.mul(eta, cosine), p.round(math.Sqrt(k)))
	return lanes(len(incident), func(i int) float64 { return p.sub(p.mul(eta, incident[i]), p.mul(scale, normal[i])) })
}

func lanes[T any](n int, lane func(int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = lane(i)
	}
	return list
}

func transpose[T any](matrix []T, columns int) []T {
	rows := len(matrix) / columns
	return lanes(len(matrix), func(i int) T { return matrix[i%columns*rows+i/columns] })
}

func (p precision) dot(a, b []float64) float64 {
	sum := p.mul(a[0], b[0])
	for i := 1; i < len(a); i++ {
		sum = p.add(sum, p.mul(a[i], b[i]))
	}
	return sum
}

func (p precision) length(a []float64) float64 { return p.round(math.Sqrt(p.dot(a, a))) }

// product multiplies a matrix of n columns by one of n rows.
func (p precision) product(a, b []float64, n int) []float64 {
	rows, byRow := len(a)/n, transpose(a, n)
	return lanes(rows*len(b)/n, func(i int) float64 { return p.dot(byRow[i%rows*n:][:n], b[i/rows*n:][:n]) })
}

func (p precision) determinant(a []float64, n int) float64 {
	if n == 1 {
		return a[0]
	}
	return p.dot(a[:n], lanes(n, func(row int) float64 { return p.cofactor(a, n, 0, row) }))
}

func (p precision) cofactor(a []float64, n, column, row int) float64 {
	var minor []float64
	for i, x := range a {
		if i/n != column && i%n != row {
			minor = append(minor, x)
		}
	}
	return float64(1-(column+row)%2*2) * p.determinant(minor, n-1)
}

// evaluateSplit executes Modf and Frexp, whose second result goes to a member or through a pointer.
func (m *machine) evaluateSplit(in instruction) {
	value, width := m.value(in.args[0]), m.typeOf(in.args[0]).width
	first, second := make([]scalar, len(value)), make([]scalar, len(value))
	for i, s := range value {
		x := FloatValue(s.bits, width)
		unknown := s.undefined || math.IsNaN(x) || math.IsInf(x, 0)
		if in.op == glsl+spirv.GLSLModf || in.op == glsl+spirv.GLSLModfStruct {
			integer, fraction := math.Modf(x)
			first[i], second[i] = scalar{bits: FloatBits(fraction, width), undefined: unknown}, scalar{bits: FloatBits(integer, width), undefined: unknown}
		} else {
			fraction, exponent := math.Frexp(x)
			first[i], second[i] = scalar{bits: FloatBits(fraction, width), undefined: unknown}, scalar{bits: uint64(uint32(exponent)), undefined: unknown}
		}
	}
	if len(in.args) == 1 {
		assign(m.value(in.result), slices.Concat(first, second))
		return
	}
	assign(m.value(in.result), first)
	m.write(m.pointer(in.args[1]), second)
}

func pack(op operation, value []scalar) (packed scalar) {
	width := 32 / len(value)
	for i, s := range value {
		x := FloatValue(s.bits, 32)
		var bits uint64
		defined := true
		switch op {
		case spirv.GLSLPackHalf2x16:
			bits = FloatBits(x, 16)
		case spirv.GLSLPackSnorm4x8, spirv.GLSLPackSnorm2x16:
			x, defined = roundEitherWay(min(max(x, -1), 1) * float64(mask(width-1)))
			bits = uint64(int64(x))
		default:
			x, defined = roundEitherWay(min(max(x, 0), 1) * float64(mask(width)))
			bits = uint64(x)
		}
		packed.bits |= bits & mask(width) << (i * width)
		packed.undefined = packed.undefined || s.undefined || !defined || math.IsNaN(x)
	}
	return packed
}

func unpack(op operation, result []scalar, packed scalar) {
	width := 32 / len(result)
	for i := range result {
		bits := packed.bits >> (i * width) & mask(width)
		var x float64
		switch op {
		case spirv.GLSLUnpackHalf2x16:
			x = FloatValue(bits, 16)
		case spirv.GLSLUnpackSnorm4x8, spirv.GLSLUnpackSnorm2x16:
			x = max(float64(signed(bits, width))/float64(mask(width-1)), -1)
		default:
			x = float64(bits) / float64(mask(width))
		}
		result[i] = scalar{bits: FloatBits(x, 32), undefined: packed.undefined}
	}
}
