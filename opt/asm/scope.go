package asm

import (
	"github.com/spvd/spvd/opt/internal/spirv"
)

// scope is what earlier instructions say about the spelling of later ones. The
// assembler and the disassembler fill it alike, so each reads what the other writes.
type scope struct {
	typeOf  map[uint32]uint32 // Has every defined id, with 0 for those that have no type.
	numbers map[uint32]numberType
	imports map[uint32]extSet
}

// extSet is an imported set of extended instructions.
type extSet struct {
	grammar     *spirv.ExtSet // Nil for an unknown set.
	nonSemantic bool
}

func newScope() scope {
	return scope{map[uint32]uint32{}, map[uint32]numberType{}, map[uint32]extSet{}}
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
	} else if op == spirv.OpExtInstImport {
		name := spirv.String(operands[1:])
		s.imports[id] = extSet{spirv.FindExtSet(name), spirv.IsNonSemantic(name)}
	}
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

var anyIDs = []spirv.Operand{{Kind: spirv.KindIdRef, Count: spirv.Many}}

func (s extSet) instruction(number uint32) *spirv.Instruction {
	if s.grammar == nil {
		return nil
	}
	return s.grammar.Instruction(number)
}

// operands returns the grammar of what follows an instruction's number, and whether that is certain.
// Later versions of a non-semantic set add instructions and operands, but only ever ids.
func (s extSet) operands(number uint32) (grammar []spirv.Operand, known bool) {
	if info := s.instruction(number); info != nil && !s.nonSemantic {
		return info.Operands, true
	}
	return anyIDs, s.nonSemantic
}

func isExtInst(op spirv.Op) bool {
	return op == spirv.OpExtInst || op == spirv.OpExtInstWithForwardRefsKHR
}

// extInstHead is the count of operands up to an extended instruction's number: type, result, set, number.
const extInstHead = 4
