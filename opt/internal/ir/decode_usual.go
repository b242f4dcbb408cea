package ir

import "github.com/spvd/spvd/opt/internal/spirv"

// Nine in ten instructions have one of a few forms, and are right. This file decodes those without
// the grammar's walker. It leaves anything else untouched, for the general decoder to take or to refuse.

// usual decodes the instructions of a module from words[at] on, and returns the place of the first that is not usual.
func (d *decoder) usual(words []uint32, at int) int {
	if d.block != nil && d.block.Merge == nil {
		return d.usualInBlock(words, at)
	}
	for len(d.m.Functions) == 0 && at < len(words) {
		end := at + int(words[at]>>16)
		switch op, operands := spirv.Op(words[at]), words[at+1:end:end]; op {
		case spirv.OpName, spirv.OpMemberName, spirv.OpDecorate, spirv.OpMemberDecorate:
			if d.hasGroups || !d.usualNote(op, operands) {
				return at
			}
		default:
			if op != spirv.OpConstant || !d.usualConstant(operands) {
				return at
			}
			d.walker.Skip(op, operands)
		}
		at = end
	}
	return at
}

// form describes an instruction of a block whose operands are ids, and then perhaps plain literals.
type form struct {
	min, max        uint16 // Its length in words. A max of zero stands for an opcode that has no such form.
	firstID, idsEnd uint16
}

var forms = func() (table [spirv.OpPhi]form) {
	for op := spirv.OpFunctionCall; op < spirv.OpPhi; op++ {
		info := op.Info()
		if info != nil && op != spirv.OpVariable && info.HasType == info.HasResult && (op < spirv.OpDecorate || op > spirv.OpGroupMemberDecorate) {
			first := uint16(1 + info.HeadWords())
			f := form{min: first + info.MinWords, firstID: first, idsEnd: first + min(info.LeadingIDs, spirv.MaxWords-first)}
			if f.max = f.idsEnd; info.LiteralTail {
				f.max = spirv.MaxWords
			}
			table[op] = f
		}
	}
	return table
}()

func (d *decoder) usualInBlock(words []uint32, at int) int {
	for at < len(words) {
		op, length := spirv.Op(words[at]), uint16(words[at]>>16)
		if int(op) >= len(forms) {
			break
		}
		all := words[at : at+int(length)]
		var inst *Inst
		switch f := &forms[op]; {
		case f.min <= length && length <= f.max:
			inst = d.usualForm(f, all)
		case op == spirv.OpVariable:
			inst = d.usualVariable(all[1:])
		case op == spirv.OpExtInst:
			inst = d.usualGLSL(all[1:])
		}
		if inst == nil {
			break
		}
		inst.Op, inst.Loc = op, d.loc
		d.block.Append(inst)
		if d.walker.NeedsValues() {
			d.walker.Skip(op, all[1:])
		}
		at += int(length)
	}
	return at
}

func (d *decoder) usualForm(f *form, all []uint32) (inst *Inst) {
	first, idsEnd := int(f.firstID), min(len(all), int(f.idsEnd))
	args, dense := d.m.args.Make(idsEnd-first), d.dense
	for i := range args {
		id := int(all[first+i])
		if id >= len(dense) || dense[id] == nil {
			return nil
		}
		args[i] = dense[id]
	}
	if first == 1 {
		inst = d.m.blank()
	} else if inst = d.define(all[1], all[2]); inst == nil {
		return nil
	}
	inst.shareArgs(args)
	if idsEnd < len(all) {
		inst.ShareLits(all[idsEnd:])
	}
	return inst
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

func (d *decoder) usualVariable(words []uint32) *Inst {
	b := d.block
	if len(words) != 3 || words[2] != spirv.StorageClassFunction || b.Order > 0 || b.Last != nil && b.Last.Op != spirv.OpVariable {
		return nil
	}
	v := d.define(words[0], words[1])
	if v != nil {
		v.Layout = 1
		v.ShareLits(words[2:])
	}
	return v
}

// glslOperands has the number of operands of each instruction of GLSL.std.450, or 0 where there is none.
var glslOperands = func() (table [spirv.GLSLNClamp + 1]int) {
	for _, info := range spirv.FindExtSet(glslName).Instructions {
		table[info.Opcode] = len(info.Operands)
	}
	return table
}()

func (d *decoder) usualGLSL(words []uint32) *Inst {
	const head = 4 // The type, the result, the set and the number.
	if len(words) <= head || int(words[3]) >= len(glslOperands) || glslOperands[words[3]] != len(words)-head {
		return nil
	}
	args := d.m.args.Make(1 + len(words) - head)
	if !d.mentioned(args[:1], words[2:]) || args[0].Op != spirv.OpExtInstImport || !args[0].Has(GLSL) || !d.mentioned(args[1:], words[head:]) {
		return nil
	}
	inst := d.define(words[0], words[1])
	if inst != nil {
		inst.Layout, inst.Flags = 0b10, inst.Flags|GLSL
		inst.shareArgs(args)
		inst.ShareLits(words[3:head])
	}
	return inst
}

func (d *decoder) usualConstant(words []uint32) bool {
	if len(words) != 3 || int(words[1]) >= len(d.dense) || d.dense[words[1]] != nil {
		return false
	}
	c := d.define(words[0], words[1])
	if c != nil {
		c.Op, c.Loc = spirv.OpConstant, d.loc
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
