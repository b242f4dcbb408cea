package decl

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// maxSpecIDs is how many of the specialization constants behind one value are recorded.
const maxSpecIDs = 16

// Constant is a constant, with every specialization constant at its default.
type Constant struct {
	Name    string
	Type    *Type
	Bits    uint64   // Zero-extended; 0 if it cannot be computed.
	SpecIDs []uint32 // Those it depends on, in rising order.

	parts []*Constant // Of a composite.
}

// unknownConstant stands for one that is undefined, or that an unknown instruction declares.
var unknownConstant = &Constant{Type: unknownType}

func (m *Module) constantAt(id uint32) *Constant {
	if c := m.constants[id]; c != nil {
		return c
	}
	return unknownConstant
}

func (m *Module) constantsAt(ids []uint32) []*Constant {
	list := make([]*Constant, len(ids))
	for i, id := range ids {
		list[i] = m.constantAt(id)
	}
	return list
}

func (m *Module) declareConstant(op spirv.Op, w []uint32) {
	c, decorations := &Constant{Name: m.names[whole(w[1])], Type: m.typeAt(w[0])}, m.decorations[whole(w[1])]
	switch op {
	case spirv.OpConstantTrue, spirv.OpSpecConstantTrue:
		c.Bits = 1
	case spirv.OpConstant, spirv.OpSpecConstant:
		if c.Bits = uint64(w[2]); len(w) > 3 {
			c.Bits |= uint64(w[3]) << 32
		}
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		c.parts = m.constantsAt(w[2:])
		if decorations.Value(spirv.DecorationBuiltIn) == spirv.BuiltInWorkgroupSize && len(c.parts) == 3 {
			m.builtInSize = w[2:]
		}
	case spirv.OpSpecConstantOp:
		m.evaluate(c, spirv.Op(w[2]), w[3:])
	}
	c.Bits &= math.MaxUint64 >> c.unusedBits()
	if decorations.Has(spirv.DecorationSpecId) {
		c.SpecIDs = []uint32{decorations.Value(spirv.DecorationSpecId)}
		m.SpecConstants = append(m.SpecConstants, c)
	}
	m.constants[w[1]] = c
}

// evaluate computes the scalar integer operations from which compilers make array lengths.
func (m *Module) evaluate(c *Constant, op spirv.Op, operands []uint32) {
	if op == spirv.OpCompositeExtract && len(operands) > 0 {
		part := m.constantAt(operands[0])
		for _, index := range operands[1:] {
			if uint64(index) >= uint64(len(part.parts)) {
				c.SpecIDs = part.SpecIDs
				return
			}
			part = part.parts[index]
		}
		c.Bits, c.SpecIDs, c.parts = part.Bits, part.SpecIDs, part.parts
		return
	}
	args := m.constantsAt(operands[:min(len(operands), 3)])
	for _, arg := range args {
		c.SpecIDs = append(c.SpecIDs, arg.SpecIDs...)
	}
	slices.Sort(c.SpecIDs)
	c.SpecIDs = slices.Compact(c.SpecIDs)
	c.SpecIDs = c.SpecIDs[:min(len(c.SpecIDs), maxSpecIDs)]
	switch {
	case len(args) == 1:
		c.Bits = unary(op, args[0])
	case len(args) == 2:
		c.Bits = arithmetic(op, args[0], args[1])
	case len(args) == 3 && op == spirv.OpSelect && args[0].Bits != 0:
		c.Bits = args[1].Bits
	case len(args) == 3 && op == spirv.OpSelect:
		c.Bits = args[2].Bits
	}
}

func unary(op spirv.Op, x *Constant) uint64 {
	switch op {
	case spirv.OpUConvert:
		return x.Bits
	case spirv.OpSConvert:
		return uint64(x.signed())
	case spirv.OpSNegate:
		return -x.Bits
	case spirv.OpNot:
		return ^x.Bits
	case spirv.OpLogicalNot:
		return x.Bits ^ 1
	}
	return 0
}

func arithmetic(op spirv.Op, x, y *Constant) uint64 {
	a, b := x.Bits, y.Bits
	switch op {
	case spirv.OpIAdd:
		return a + b
	case spirv.OpISub:
		return a - b
	case spirv.OpIMul:
		return a * b
	case spirv.OpShiftLeftLogical:
		return a << b
	case spirv.OpShiftRightLogical:
		return a >> b
	case spirv.OpShiftRightArithmetic:
		return uint64(x.signed() >> b)
	case spirv.OpBitwiseAnd, spirv.OpLogicalAnd:
		return a & b
	case spirv.OpBitwiseOr, spirv.OpLogicalOr:
		return a | b
	case spirv.OpBitwiseXor, spirv.OpLogicalNotEqual:
		return a ^ b
	case spirv.OpUDiv, spirv.OpUMod, spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod:
		return divide(op, x, y)
	}
	if compare(op, x, y) {
		return 1
	}
	return 0
}

func divide(op spirv.Op, x, y *Constant) uint64 {
	a, b := x.signed(), y.signed()
	switch {
	case b == 0:
		return 0
	case op == spirv.OpUDiv:
		return x.Bits / y.Bits
	case op == spirv.OpUMod:
		return x.Bits % y.Bits
	case op == spirv.OpSDiv:
		return uint64(a / b)
	case op == spirv.OpSMod && a%b != 0 && a^b < 0:
		return uint64(a%b + b)
	}
	return uint64(a % b)
}

func compare(op spirv.Op, x, y *Constant) bool {
	switch op {
	case spirv.OpIEqual, spirv.OpLogicalEqual:
		return x.Bits == y.Bits
	case spirv.OpINotEqual:
		return x.Bits != y.Bits
	case spirv.OpULessThan:
		return x.Bits < y.Bits
	case spirv.OpULessThanEqual:
		return x.Bits <= y.Bits
	case spirv.OpUGreaterThan:
		return x.Bits > y.Bits
	case spirv.OpUGreaterThanEqual:
		return x.Bits >= y.Bits
	case spirv.OpSLessThan:
		return x.signed() < y.signed()
	case spirv.OpSLessThanEqual:
		return x.signed() <= y.signed()
	case spirv.OpSGreaterThan:
		return x.signed() > y.signed()
	case spirv.OpSGreaterThanEqual:
		return x.signed() >= y.signed()
	}
	return false
}

func (c *Constant) unusedBits() uint32 {
	if c.Type.Op != spirv.OpTypeInt && c.Type.Op != spirv.OpTypeFloat {
		return 0
	}
	return 64 - min(c.Type.operands[0], 64)
}

func (c *Constant) signed() int64 { return int64(c.Bits<<c.unusedBits()) >> c.unusedBits() }

// Literal spells the value of a scalar. A float in another encoding than IEEE's is given as bits.
func (c *Constant) Literal() string {
	switch name, _ := c.Type.scalar(); {
	case name == "bool":
		return strconv.FormatBool(c.Bits != 0)
	case name == "float16_t":
		return fmt.Sprint(float32(spirv.HalfToFloat(uint16(c.Bits))))
	case name == "float":
		return fmt.Sprint(math.Float32frombits(uint32(c.Bits)))
	case name == "double":
		return fmt.Sprint(math.Float64frombits(c.Bits))
	case c.Type.Op != spirv.OpTypeInt:
		return fmt.Sprintf("%#x", c.Bits)
	case c.Type.operands[1] != 0:
		return fmt.Sprint(c.signed())
	}
	return fmt.Sprint(c.Bits)
}
