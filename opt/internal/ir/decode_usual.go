package ir

import "github.com/spvd/spvd/opt/internal/spirv"

// Nine in ten instructions have one of a few forms, and are right. This file decodes those without
// the grammar's walker. It leaves anything else untouched, for the general decoder to take or to refuse.

// usual decodes the instructions of a module from words[at] on, and returns the place of the first that is not usual.
func (d *decoder) usual(words []uint32, at int) int {
	for at < len(words) {
		end := at + int(words[at]>>16)
		op, operands := spirv.Op(words[at]), words[at+1:end:end]
		var done bool
		switch {
		case d.block != nil:
			done = d.block.Merge == nil && d.usualInBlock(op, operands)
		case len(d.m.Functions) > 0:
		case op == spirv.OpName || op == spirv.OpMemberName || op == spirv.OpDecorate || op == spirv.OpMemberDecorate:
			done = !d.hasGroups && d.usualNote(op, operands)
		default:
			done = d.usualGlobal(op, operands)
		}
		if !done {
			break
		}
		d.walker.Skip(op, operands)
		at = end
	}
	return at
}

// form describes an instruction of a block whose operands are ids, and then perhaps plain literals.
// The numbers count the words after the first.
type form struct {
	head     uint16 // For the type and the result.
	min, max uint16 // A max of zero stands for an opcode that has no such form.
	idsEnd   uint16
}

var forms = func() (table [spirv.OpPhi]form) {
	for op := spirv.OpFunctionCall; op < spirv.OpPhi; op++ {
		info := op.Info()
		if info != nil && op != spirv.OpVariable && info.HasType == info.HasResult && (op < spirv.OpDecorate || op > spirv.OpGroupMemberDecorate) {
			head := info.HeadWords()
			f := form{head: uint16(head), min: uint16(head) + info.MinWords, idsEnd: uint16(min(head+int(info.LeadingIDs), spirv.MaxWords))}
			if f.max = f.idsEnd; info.LiteralTail {
				f.max = spirv.MaxWords
			}
			table[op] = f
		}
	}
	return table
}()

func (d *decoder) usualInBlock(op spirv.Op, words []uint32) bool {
	if int(op) >= len(forms) {
		return false
	}
	f := &forms[op]
	if len(words) > int(f.max) || len(words) < int(f.min) || len(words) == 0 {
		return op == spirv.OpVariable && d.usualVariable(words) || op == spirv.OpExtInst && d.usualGLSL(words)
	}
	idsEnd := min(len(words), int(f.idsEnd))
	ids := words[f.head:idsEnd]
	args := d.m.args.Make(len(ids))
	if !d.mentioned(args, ids) {
		return false
	}
	var inst *Inst
	if f.head == 0 {
		inst = d.m.blank()
	} else if inst = d.define(words[0], words[1]); inst == nil {
		return false
	}
	inst.Op, inst.Loc = op, d.loc
	inst.shareArgs(args)
	if idsEnd < len(words) {
		inst.ShareLits(words[idsEnd:])
	}
	d.block.Append(inst)
	return true
}

// mentioned fills args with the instructions for ids, and tells whether all have one.
func (d *decoder) mentioned(args []*Inst, ids []uint32) bool {
	dense := d.dense
	for i, id := range ids[:len(args)] {
		if int(id) >= len(dense) || dense[id] == nil {
			return false
		}
		args[i] = dense[id]
	}
	return true
}

// define returns the instruction for a result, or nil if that or its type is not as usual.
func (d *decoder) define(typeID, id uint32) *Inst {
	dense := d.dense
	if int(typeID) >= len(dense) || int(id) >= len(dense) || id == 0 {
		return nil
	}
	t, inst := dense[typeID], dense[id]
	switch {
	case t == nil || t.Op < spirv.OpTypeVoid || t.Op >= spirv.OpTypeForwardPointer:
		return nil
	case inst == nil:
		inst = d.m.blank()
		dense[id] = inst
	case isDefined(inst):
		return nil
	default:
		d.undefined--
	}
	inst.Type = t
	return inst
}

func (d *decoder) usualVariable(words []uint32) bool {
	b := d.block
	if len(words) != 3 || words[2] != spirv.StorageClassFunction || b.Order > 0 || b.Last != nil && b.Last.Op != spirv.OpVariable {
		return false
	}
	v := d.define(words[0], words[1])
	if v != nil {
		v.Op, v.Loc, v.Layout = spirv.OpVariable, d.loc, 1
		v.ShareLits(words[2:])
		b.Append(v)
	}
	return v != nil
}

// glslOperands has the number of operands of each instruction of GLSL.std.450, or 0 where there is none.
var glslOperands = func() (table [spirv.GLSLNClamp + 1]int) {
	for _, info := range spirv.FindExtSet(glslName).Instructions {
		table[info.Opcode] = len(info.Operands)
	}
	return table
}()

func (d *decoder) usualGLSL(words []uint32) bool {
	const head = 4 // The type, the result, the set and the number.
	if len(words) <= head || int(words[3]) >= len(glslOperands) || glslOperands[words[3]] != len(words)-head {
		return false
	}
	args := d.m.args.Make(1 + len(words) - head)
	if !d.mentioned(args[:1], words[2:]) || args[0].Op != spirv.OpExtInstImport || !args[0].Has(GLSL) || !d.mentioned(args[1:], words[head:]) {
		return false
	}
	inst := d.define(words[0], words[1])
	if inst != nil {
		inst.Op, inst.Loc, inst.Layout, inst.Flags = spirv.OpExtInst, d.loc, 0b10, inst.Flags|GLSL
		inst.shareArgs(args)
		inst.ShareLits(words[3:head])
		d.block.Append(inst)
	}
	return inst != nil
}

// usualGlobal takes constant numbers.
func (d *decoder) usualGlobal(op spirv.Op, words []uint32) bool {
	if op != spirv.OpConstant || len(words) != 3 || int(words[1]) >= len(d.dense) || d.dense[words[1]] != nil {
		return false
	}
	c := d.define(words[0], words[1])
	if c != nil {
		c.Op, c.Loc = op, d.loc
		c.ShareLits(words[2:])
		d.m.AddGlobal(c)
	}
	return c != nil
}

// usualNote takes names, and the decorations of precision, layout and bindings.
func (d *decoder) usualNote(op spirv.Op, words []uint32) bool {
	head := 1 + count(op == spirv.OpMemberName || op == spirv.OpMemberDecorate)
	if len(words) <= head {
		return false
	}
	body, isName := words[head:], op <= spirv.OpMemberName
	if isName && len(body) != spirv.StringWords(body) || !isName && len(body) != usualDecorationWords(body[0]) {
		return false
	}
	target := d.ref(words[0])
	switch {
	case target == nil:
		return false
	case isName:
		d.m.pushNote(target, op, words[1:])
	case op == spirv.OpDecorate && body[0] == spirv.DecorationRelaxedPrecision:
		target.Flags |= Relaxed
	default:
		target.Flags |= Decorated
		d.m.pushNote(target, op, words[1:])
	}
	return true
}

func usualDecorationWords(decoration uint32) int {
	switch decoration {
	case spirv.DecorationRelaxedPrecision, spirv.DecorationBlock, spirv.DecorationColMajor:
		return 1
	case spirv.DecorationOffset, spirv.DecorationArrayStride, spirv.DecorationMatrixStride,
		spirv.DecorationLocation, spirv.DecorationBinding, spirv.DecorationDescriptorSet:
		return 2
	}
	return 0
}
