package ir

import "github.com/spvd/spvd/opt/internal/spirv"

// Nine in ten instructions have one of a few forms, and are right. This file decodes those without
// the grammar's walker. It leaves anything else untouched, for the general decoder to take or to refuse.

// form describes an instruction of a block whose operands are ids, and then perhaps plain literals.
type form struct {
	head     uint8  // Words for the type and the result, plus one. Zero for an opcode that has no such form.
	min, ids uint16 // Of the words after those: how many it needs, and how many can only be ids.
	literals bool   // Whether literals may follow.
}

var forms = func() (table [spirv.OpPhi]form) {
	for op := spirv.OpFunctionCall; op < spirv.OpPhi; op++ {
		info := op.Info()
		if info != nil && op != spirv.OpVariable && info.HasType == info.HasResult && (op < spirv.OpDecorate || op > spirv.OpGroupMemberDecorate) {
			table[op] = form{uint8(1 + info.HeadWords()), info.MinWords, info.LeadingIDs, info.LiteralTail}
		}
	}
	return table
}()

// usual decodes an instruction of a usual form, and tells whether it was one.
func (d *decoder) usual(op spirv.Op, words []uint32) bool {
	b := d.block
	switch {
	case b == nil:
		return len(d.m.Functions) == 0 && !d.hasGroups && d.usualNote(op, words)
	case b.Merge != nil || int(op) >= len(forms):
		return false
	case forms[op].head == 0:
		return op == spirv.OpVariable && d.usualVariable(words) || op == spirv.OpExtInst && d.usualGLSL(words)
	}
	f := forms[op]
	head := int(f.head - 1)
	ids := min(len(words)-head, int(f.ids))
	if len(words) < head+int(f.min) || head+ids < len(words) && !f.literals {
		return false
	}
	args := d.m.args.Make(ids)
	if !d.mentioned(args, words[head:]) {
		return false
	}
	var inst *Inst
	if head == 0 {
		inst = d.m.blank()
	} else if inst = d.define(words); inst == nil {
		return false
	}
	inst.Op, inst.Loc = op, d.loc
	inst.shareArgs(args)
	inst.ShareLits(words[head+ids:])
	b.Append(inst)
	return true
}

// mentioned fills args with the instructions for the first ids, and tells whether all have one.
func (d *decoder) mentioned(args []*Inst, ids []uint32) bool {
	for i := range args {
		if int(ids[i]) >= len(d.dense) || d.dense[ids[i]] == nil {
			return false
		}
		args[i] = d.dense[ids[i]]
	}
	return true
}

// define returns the instruction for the type and result that words start with, or nil if they are not as usual.
func (d *decoder) define(words []uint32) *Inst {
	typeID, id := int(words[0]), int(words[1])
	if max(typeID, id) >= len(d.dense) || id == 0 || d.dense[typeID] == nil || !isType(d.dense[typeID]) {
		return nil
	}
	inst := d.dense[id]
	if inst == nil {
		inst = d.m.blank()
		d.dense[id] = inst
	} else if isDefined(inst) {
		return nil
	} else {
		d.undefined--
	}
	inst.Type = d.dense[typeID]
	return inst
}

func (d *decoder) usualVariable(words []uint32) bool {
	b := d.block
	if len(words) != 3 || words[2] != spirv.StorageClassFunction || b.Order > 0 || b.Last != nil && b.Last.Op != spirv.OpVariable {
		return false
	}
	v := d.define(words)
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
	inst := d.define(words)
	if inst != nil {
		inst.Op, inst.Loc, inst.Layout, inst.Flags = spirv.OpExtInst, d.loc, 0b10, inst.Flags|GLSL
		inst.shareArgs(args)
		inst.ShareLits(words[3:head])
		d.block.Append(inst)
	}
	return inst != nil
}

// usualNote takes names, and the decorations of precision, layout and bindings.
func (d *decoder) usualNote(op spirv.Op, words []uint32) bool {
	head := 1 + count(op == spirv.OpMemberName || op == spirv.OpMemberDecorate)
	if len(words) <= head {
		return false
	}
	switch body := words[head:]; op {
	case spirv.OpName, spirv.OpMemberName:
		if spirv.StringWords(body) != len(body) {
			return false
		}
	case spirv.OpDecorate, spirv.OpMemberDecorate:
		if len(body) != usualDecorationWords(body[0]) {
			return false
		}
	default:
		return false
	}
	target := d.ref(words[0])
	if target != nil {
		d.m.AddNote(target, Note{Op: op, Lits: words[1:]})
	}
	return target != nil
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
