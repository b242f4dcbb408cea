package pass

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spvd/spvd/opt/internal/fold"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// SpecValues are values for specialization constants, by SpecId.
// They stay text until a module says what type each has.
type SpecValues map[uint32]string

var (
	// Freeze makes each specialization constant that has a default value a plain constant.
	Freeze = OnModule("freeze", func(c *Context) {
		for _, g := range c.M.Globals {
			if hasDefault(g) && c.Change("freeze") {
				freeze(c.M, g)
			}
		}
		endSpecialization(c)
	})
	// FoldSpecConstants evaluates the specialization constants that are made of plain constants.
	FoldSpecConstants = OnModule("fold-spec-constants", func(c *Context) {
		for _, g := range c.M.Globals {
			foldSpecConstant(c, g)
		}
		endSpecialization(c)
	})
)

// SetDefaults returns the pass that changes default values.
func SetDefaults(values SpecValues) *Pass {
	return OnModule("set-defaults", func(c *Context) {
		for _, g := range c.M.Globals {
			if id, ok := specID(g); ok && values[id] != "" && c.Change("set-default") {
				if err := setDefault(g, values[id]); err != nil {
					c.Failf("specialization constant %d: %w", id, err)
				}
			}
		}
	})
}

// Specialize returns the pass that fixes the given constants, and evaluates what follows from them.
func Specialize(values SpecValues) *Pass {
	return OnModule("specialize", func(c *Context) {
		unused := maps.Clone(values)
		fixed := c.M.NewMarks()
		for _, g := range c.M.Globals {
			if id, ok := specID(g); ok && values[id] != "" && c.Change("specialize") {
				if err := setDefault(g, values[id]); err != nil {
					c.Failf("specialization constant %d: %w", id, err)
				}
				freeze(c.M, g)
				fixed.Add(g)
				delete(unused, id)
			} else if slices.ContainsFunc(g.Args(), fixed.Has) {
				foldSpecConstant(c, g)
				fixed.Add(g.Current())
			}
		}
		for _, id := range slices.Sorted(maps.Keys(unused)) {
			c.Warnf("no specialization constant has the id %d", id)
		}
		endSpecialization(c)
	})
}

func hasDefault(g *ir.Inst) bool {
	return g.Op == spirv.OpSpecConstant || g.Op == spirv.OpSpecConstantTrue || g.Op == spirv.OpSpecConstantFalse
}

func specID(g *ir.Inst) (id uint32, ok bool) {
	if operands, ok := g.Decoration(spirv.DecorationSpecId); ok && hasDefault(g) {
		return operands[0], true
	}
	return 0, false
}

var frozenForms = map[spirv.Op]spirv.Op{
	spirv.OpSpecConstant:                      spirv.OpConstant,
	spirv.OpSpecConstantTrue:                  spirv.OpConstantTrue,
	spirv.OpSpecConstantFalse:                 spirv.OpConstantFalse,
	spirv.OpSpecConstantComposite:             spirv.OpConstantComposite,
	spirv.OpSpecConstantCompositeReplicateEXT: spirv.OpConstantCompositeReplicateEXT,
}

func freeze(m *ir.Module, g *ir.Inst) {
	g.Op = frozenForms[g.Op]
	m.EditNotes(g, func(n *ir.Note) bool { return !n.Is(spirv.DecorationSpecId) })
}

func foldSpecConstant(c *Context, g *ir.Inst) {
	switch {
	case !g.Op.IsSpecConstant() || hasDefault(g):
	case g.Op != spirv.OpSpecConstantOp:
		if !slices.ContainsFunc(g.Args(), func(arg *ir.Inst) bool { return arg.Op.IsSpecConstant() }) && c.Change("constant-composite") {
			freeze(c.M, g)
		}
	default:
		folder := newFolder(c, fold.Options{})
		value := folder.SpecConstantOp(g)
		if value == nil || !c.Change("constant-operation") {
			return
		}
		if g.Has(ir.Decorated) {
			c.M.Become(g, value.Op, value.Args()...).ShareLits(value.Lits())
		} else {
			g.ReplaceWith(value)
		}
	}
}

// endSpecialization fails if code disagrees with the lengths that arrays now have. That is no fault of a pass.
func endSpecialization(c *Context) {
	c.M.DropRemoved()
	c.M.MergeEqualTypes()
	Finish(c)
	if err := c.M.Verify(); err != nil {
		c.Failf("with these specialization constants the module is invalid: %w", err)
	}
}

// CheckLengths returns an error if specialization has left an array with no elements. It belongs after
// all passes: such an array often serves a variant that is turned off, and goes with that variant's code.
func CheckLengths(m *ir.Module) error {
	for _, g := range m.Globals {
		if g.Op != spirv.OpTypeArray {
			continue
		}
		length := g.Arg(1)
		bits, known := length.Bits()
		if n := ir.SignExtend(bits, length.Type.Width()); known && (n == 0 || n < 0 && length.Type.Lits()[1] != 0) {
			return fmt.Errorf("with these specialization constants an array has the length %d", n)
		}
	}
	return nil
}

// IsSpecValue tells whether text is a value of some type.
func IsSpecValue(text string) bool {
	_, notFloat := strconv.ParseFloat(text, 64)
	_, notInteger := strconv.ParseUint(strings.TrimLeft(text, "+-"), 0, 64)
	return notFloat == nil || notInteger == nil || text == "true" || text == "false"
}

func setDefault(g *ir.Inst, text string) error {
	t := g.Type
	switch {
	case t.Op == spirv.OpTypeBool && (text == "true" || text == "1"):
		g.Op = spirv.OpSpecConstantTrue
	case t.Op == spirv.OpTypeBool && (text == "false" || text == "0"):
		g.Op = spirv.OpSpecConstantFalse
	case t.Op == spirv.OpTypeBool:
		return fmt.Errorf("%s is not true or false", text)
	case !t.IsScalar():
		return errors.New("its type is no IEEE float")
	default:
		bits, kind, ok := parseNumber(t, text)
		if !ok {
			return fmt.Errorf("%s is no %d-bit %s", text, t.Width(), kind)
		}
		g.ShareLits([]uint32{uint32(bits), uint32(bits >> 32)}[:len(g.Lits())])
	}
	return nil
}

// parseNumber returns the literal of a number type, with the sign of a signed integer extended.
func parseNumber(t *ir.Inst, text string) (bits uint64, kind string, ok bool) {
	width := t.Width()
	if t.Op == spirv.OpTypeFloat {
		x, err := strconv.ParseFloat(text, int(max(width, 32)))
		switch width {
		case 16:
			half := spirv.FloatToHalf(x)
			return uint64(half), "float", err == nil && math.IsInf(spirv.HalfToFloat(half), 0) == math.IsInf(x, 0)
		case 32:
			return uint64(math.Float32bits(float32(x))), "float", err == nil
		}
		return math.Float64bits(x), "float", err == nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 0, int(width))
	if t.Lits()[1] == 0 {
		return bits, "unsigned integer", err == nil
	}
	if !strings.HasPrefix(strings.ToLower(text), "0x") { // Hexadecimal spells the bits, with the sign.
		var signed int64
		signed, err = strconv.ParseInt(text, 0, int(width))
		bits = uint64(signed)
	}
	return uint64(ir.SignExtend(bits, width)), "signed integer", err == nil
}
