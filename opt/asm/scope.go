package asm

import (
	"github.com/spvd/spvd/opt/internal/spirv"
)

// scope is what earlier instructions say about the spelling of later ones. The
// assembler and the disassembler fill it alike, so each reads what the other writes.
type scope struct {
	typeOf  map[uint32]uint32 // Has every defined id, with 0 for those that have no type.
	numbers map[uint32]numberType
	walker  spirv.Walker
}

func newScope() scope {
	return scope{typeOf: map[uint32]uint32{}, numbers: map[uint32]numberType{}}
}

// define records an instruction's result, and returns false if that was defined before.
func (s *scope) define(op spirv.Op, operands []uint32) bool {
	var id, typ uint32
	switch info := op.Info(); {
	case info == nil || !info.HasResult || len(operands) == 0:
		return true
	case info.HasType && len(operands) > 1:
		typ, id = operands[0], operands[1]
	default:
		id = operands[0]
	}
	if _, again := s.typeOf[id]; again {
		return false
	}
	s.typeOf[id] = typ
	if number, ok := declaredNumber(op, operands); ok {
		s.numbers[id] = number
	}
	s.walker.Skip(op, operands)
	return true
}

// literalType returns the type of the numbers in a constant or switch, given its first operand.
func (s *scope) literalType(op spirv.Op, first uint32) (numberType, bool) {
	if op != spirv.OpSwitch {
		t, ok := s.numbers[first]
		return t, ok
	}
	if t, ok := s.numbers[s.typeOf[first]]; ok && !t.isFloat() {
		return t, true
	}
	return uint32Type, true
}
