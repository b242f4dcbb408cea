// Package spirv describes the SPIR-V binary format: its opcodes, enumerants and
// operand grammar, how a module is cut into instructions, and what each one does.
package spirv

// The tables are those of SPIRV-Headers 1.4.363.
//go:generate go run ./gen $SPIRV_HEADERS/include/spirv/unified1

import (
	"fmt"
	"sort"
	"strings"
)

// Op is an opcode.
type Op uint16

// Versions, as the module header spells them.
const (
	Version10   = 0x10000
	Version13   = 0x10300
	Version14   = 0x10400
	Version15   = 0x10500
	Version16   = 0x10600
	VersionNone = 0xFFFFFFFF // In no version: only an extension or capability brings it.
)

// Needs is what a module must declare to use an instruction or enumerant.
type Needs struct {
	Capabilities []string // Any one of them. For a capability: those it implies.
	Extensions   []string // Any one of them, before Version.
	Version      uint32   // The first version that has it; 0 for all.
}

// Instruction is the grammar of a core or extended instruction.
type Instruction struct {
	// These let a decoder classify the usual core instruction without a Walker.
	HasType, HasResult bool
	LiteralTail        bool   // Any number of one-word literals follow the leading ids.
	MinWords           uint16 // After the type and result.
	LeadingIDs         uint16 // How many words after the type and result can only be ids.

	Opcode   uint32
	Name     string
	Aliases  []string
	Class    string
	Operands []Operand // With the type and result, for a core instruction.
	Needs    Needs
}

// HeadWords returns how many words the type and the result take.
func (in *Instruction) HeadWords() int {
	switch {
	case in.HasType:
		return 2
	case in.HasResult:
		return 1
	}
	return 0
}

// Operand is one place in the grammar of an instruction or enumerant.
type Operand struct {
	Kind  Kind
	Count Count
}

// Count says how often an operand occurs.
type Count uint8

// The counts of an operand.
const (
	One Count = iota
	Optional
	Many
)

// Kind is a kind of operand.
type Kind uint8

// Category is a family of operand kinds.
type Category uint8

// The categories of operand kinds.
const (
	CategoryLiteral Category = iota
	CategoryID
	CategoryValueEnum
	CategoryBitEnum
	CategoryComposite
)

// KindInfo is the grammar of an operand kind.
type KindInfo struct {
	Name       string
	Category   Category
	Enumerants []Enumerant // By rising value.
}

// Enumerant is one value, or one bit, of an enumeration.
type Enumerant struct {
	Name     string
	Value    uint32
	Aliases  []string
	Operands []Operand // What follows it in an instruction.
	Needs    Needs
}

// ExtSet is the grammar of an extended instruction set.
type ExtSet struct {
	Name         string        // Ends in a dot where a version number follows.
	Instructions []Instruction // By rising opcode.
}

// Instructions returns the grammar of all core instructions, by rising opcode.
func Instructions() []Instruction { return instructions[1:] }

// Info returns the grammar of op, or nil if op is unknown.
func (op Op) Info() *Instruction {
	if int(op) >= len(instructionIndex) || instructionIndex[op] == 0 {
		return nil
	}
	return &instructions[instructionIndex[op]]
}

func (op Op) String() string {
	if info := op.Info(); info != nil {
		return info.Name
	}
	return fmt.Sprintf("opcode %d", uint16(op))
}

// Info returns the grammar of k.
func (k Kind) Info() *KindInfo { return &kinds[k] }

// IsID tells whether an operand of kind k is an id.
func (k Kind) IsID() bool { return kinds[k].Category == CategoryID }

// Enumerant returns the enumerant of k with the given value, or nil.
func (k Kind) Enumerant(value uint32) *Enumerant {
	list := kinds[k].Enumerants
	if int(value) < len(list) && list[value].Value == value { // Those of the core mostly count up from zero.
		return &list[value]
	}
	// By index, since slices.BinarySearchFunc would copy each entry that it compares.
	if i := sort.Search(len(list), func(i int) bool { return list[i].Value >= value }); i < len(list) && list[i].Value == value {
		return &list[i]
	}
	return nil
}

// otherNonSemantic stands for the non-semantic sets that have no grammar here.
var otherNonSemantic = ExtSet{Name: nonSemanticPrefix}

const nonSemanticPrefix = "NonSemantic."

// FindExtSet returns the grammar of the set that OpExtInstImport calls name, or nil.
func FindExtSet(name string) *ExtSet {
	for i := range extSets {
		set := &extSets[i]
		if name == set.Name || strings.HasSuffix(set.Name, ".") && strings.HasPrefix(name, set.Name) {
			return set
		}
	}
	if IsNonSemantic(name) {
		return &otherNonSemantic
	}
	return nil
}

var anyIDs = []Operand{{KindIdRef, Many}}

// Operands returns the grammar of what follows an instruction's number, and whether that is certain.
// Later versions of a non-semantic set add instructions and operands, but only ever ids.
func (s *ExtSet) Operands(number uint32) (grammar []Operand, known bool) {
	if s != nil && IsNonSemantic(s.Name) {
		return anyIDs, true
	}
	if info := s.Instruction(number); info != nil {
		return info.Operands, true
	}
	return anyIDs, false
}

// Instruction returns the grammar of the set's instruction with the given number, or nil. The set may be nil.
func (s *ExtSet) Instruction(number uint32) *Instruction {
	if s == nil {
		return nil
	}
	list := s.Instructions
	if i := sort.Search(len(list), func(i int) bool { return list[i].Opcode >= number }); i < len(list) && list[i].Opcode == number {
		return &list[i]
	}
	return nil
}

// IsNonSemantic tells whether the set called name is one whose operands are all
// ids and whose instructions may be removed without changing what a module means.
func IsNonSemantic(name string) bool { return strings.HasPrefix(name, nonSemanticPrefix) }
