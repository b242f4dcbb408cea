package ir

import (
	"iter"
	"math"
	"unsafe"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// storedArgs returns the id operands, among them any that have been replaced.
func (inst *Inst) storedArgs() []*Inst {
	return *(*[]*Inst)(unsafe.Pointer(&list[*Inst]{inst.args, int(inst.numArgs), int(inst.numArgs)}))
}

// list has the layout of a slice. unsafe.Slice would test for overflow at each access to an operand.
type list[T any] struct {
	first    *T
	len, cap int
}

// shareArgs makes args the id operands, without a copy.
func (inst *Inst) shareArgs(args []*Inst) {
	inst.args, inst.numArgs, inst.roomy = unsafe.SliceData(args), uint32(len(args)), false
}

// Arg returns id operand i.
func (inst *Inst) Arg(i int) *Inst { return inst.storedArgs()[i].Current() }

// SetArg replaces id operand i.
func (inst *Inst) SetArg(i int, arg *Inst) { inst.storedArgs()[i] = arg }

// NumArgs returns the number of id operands.
func (inst *Inst) NumArgs() int { return int(inst.numArgs) }

// Args returns the id operands. The caller may assign to the elements.
func (inst *Inst) Args() []*Inst {
	args := inst.storedArgs()
	for i, arg := range args {
		if arg.Flags&replaced != 0 {
			args[i] = arg.follow()
		}
	}
	return args
}

// Operands yields the id operands. It is Args in one loop, for code that only looks at each in turn.
func (inst *Inst) Operands() iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		args := inst.storedArgs()
		for i, arg := range args {
			if arg.Flags&replaced != 0 {
				arg = arg.follow()
				args[i] = arg
			}
			if !yield(arg) {
				return
			}
		}
	}
}

// fewArgs returns the stored operands, some of them twice, if there are one to three. That spares a walk which
// does little else a loop, whose end the processor often misjudges.
func (inst *Inst) fewArgs() (a, b, c *Inst, ok bool) {
	if args := inst.storedArgs(); uint(len(args)-1) < 3 {
		a, b, c = args[0], args[len(args)>>1], args[len(args)-1]
		ok = (a.Flags|b.Flags|c.Flags)&replaced == 0
	}
	return a, b, c, ok
}

// Lits returns the words of the literal operands. Copies of an instruction share them, so they never change.
func (inst *Inst) Lits() []uint32 {
	return *(*[]uint32)(unsafe.Pointer(&list[uint32]{inst.lits, int(inst.numLits), int(inst.numLits)}))
}

// ShareLits makes words, which must never change, the literal operands of inst.
func (inst *Inst) ShareLits(words []uint32) {
	if len(words) > math.MaxUint16 {
		panic(errTooManyLiterals)
	}
	inst.lits, inst.numLits = unsafe.SliceData(words), uint16(len(words))
}

var errTooManyLiterals = &spirv.UnsupportedError{What: "the result has an instruction of more than 65535 words"}
