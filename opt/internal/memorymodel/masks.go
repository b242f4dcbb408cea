package memorymodel

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// The memory operands of an access, like the operands of an image instruction, are a mask
// and then the parameters of its bits in rising order. Ids and literals alternate
// there, so they are edited in the order of the file.

// operandWord is an id, or else a literal.
type operandWord struct {
	id      *ir.Inst
	literal uint32
}

// maskBits is an addition to a mask.
type maskBits struct {
	bits   uint32 // Those without parameters.
	scoped uint32 // A bit whose parameter is scope, if that is set.
	scope  *ir.Inst
}

func operandWords(inst *ir.Inst) (words []operandWord) {
	args, lits := inst.Args(), inst.Lits()
	for layout := inst.Layout; len(args)+len(lits) > 0; layout >>= 1 {
		if layout&1 != 0 || len(args) == 0 {
			words, lits = append(words, operandWord{literal: lits[0]}), lits[1:]
		} else {
			words, args = append(words, operandWord{id: args[0]}), args[1:]
		}
	}
	return words
}

func setOperands(m *ir.Module, inst *ir.Inst, words []operandWord) {
	var args []*ir.Inst
	var lits []uint32
	var literalsSoFar uint16
	inst.Layout = 0
	for i, word := range words {
		if word.id == nil {
			lits, literalsSoFar = append(lits, word.literal), literalsSoFar|1<<i
		} else {
			args, inst.Layout = append(args, word.id), literalsSoFar
		}
	}
	m.SetArgs(inst, args...)
	m.SetLits(inst, lits...)
}

// firstMask returns the kind of op's mask, and its place among the operand words.
func firstMask(op spirv.Op) (kind spirv.Kind, at int) {
	grammar := op.Info().Operands
	if op.Info().HasResult {
		grammar = grammar[2:]
	}
	at = slices.IndexFunc(grammar, func(o spirv.Operand) bool {
		return o.Kind == spirv.KindMemoryAccess || o.Kind == spirv.KindImageOperands
	})
	return grammar[at].Kind, at
}

// parameterWords returns how many words follow a mask for these bits.
func parameterWords(kind spirv.Kind, bits uint32) (n int) {
	for ; bits != 0; bits &= bits - 1 {
		n += len(kind.Enumerant(bits & -bits).Operands)
	}
	return n
}

// addToMask adds to the first mask of inst, or with skip 1 to the second of a copy that has two.
func addToMask(m *ir.Module, inst *ir.Inst, skip int, add maskBits) {
	if add.bits == 0 {
		return
	}
	words := operandWords(inst)
	kind, at := firstMask(inst.Op)
	for len(words) < at { // The stride of a cooperative matrix may be missing, where its layout ignores it.
		words = append(words, operandWord{id: m.Uint(0)})
	}
	for range skip {
		at += 1 + parameterWords(kind, words[at].literal)
	}
	if len(words) == at {
		words = append(words, operandWord{})
	}
	words[at].literal |= add.bits
	if mask := words[at].literal; add.scope != nil && mask&add.scoped == 0 {
		words[at].literal |= add.scoped
		words = slices.Insert(words, at+1+parameterWords(kind, mask&(add.scoped-1)), operandWord{id: add.scope})
	}
	setOperands(m, inst, words)
}

// copyMasks cuts the operands of a memory copy into those before the masks, and each side's mask with its parameters.
func copyMasks(inst *ir.Inst) (head, write, read []operandWord) {
	words := operandWords(inst)
	kind, at := firstMask(inst.Op)
	if len(words) == at {
		words = append(words, operandWord{})
	}
	end := at + 1 + parameterWords(kind, words[at].literal)
	if end == len(words) { // One mask speaks for both sides.
		return words[:at], words[at:], words[at:]
	}
	return words[:at], words[at:end], words[end:]
}
