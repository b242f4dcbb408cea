package device

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// subgroupOps has the replacements for OpGroupIAdd to OpGroupSMax, and for AMD's non-uniform forms of them, in that order.
var subgroupOps = [...]spirv.Op{
	spirv.OpGroupNonUniformIAdd, spirv.OpGroupNonUniformFAdd,
	spirv.OpGroupNonUniformFMin, spirv.OpGroupNonUniformUMin, spirv.OpGroupNonUniformSMin,
	spirv.OpGroupNonUniformFMax, spirv.OpGroupNonUniformUMax, spirv.OpGroupNonUniformSMax,
}

// replaceGroupOps rewrites the reductions and scans, and drops the capability that Vulkan has only with AMD's extension.
func replaceGroupOps(c *pass.Context) {
	m, needsGroups := c.M, false
	for inst := range m.All() {
		switch op := inst.Op; {
		case spirv.OpGroupIAddNonUniformAMD <= op && op <= spirv.OpGroupSMaxNonUniformAMD:
			inst.Op = subgroupOps[op-spirv.OpGroupIAddNonUniformAMD]
		case spirv.OpGroupIAdd <= op && op <= spirv.OpGroupSMax && isSubgroup(inst.Arg(0)):
			inst.Op = subgroupOps[op-spirv.OpGroupIAdd]
		default:
			needsGroups = needsGroups || spirv.OpGroupAll <= op && op <= spirv.OpGroupSMax
			continue
		}
		if m.DeclareCapability(spirv.CapabilityGroupNonUniformArithmetic); m.Version < spirv.Version13 {
			c.Warnf("raised from SPIR-V 1.%d to 1.3, which subgroup arithmetic needs", m.Version>>8&0xFF)
			m.Version = spirv.Version13
		}
	}
	if !needsGroups {
		m.Capabilities = slices.DeleteFunc(m.Capabilities, func(capability uint32) bool { return capability == spirv.CapabilityGroups })
	}
}

func isSubgroup(scope *ir.Inst) bool {
	value, ok := scope.Bits()
	return ok && value == spirv.ScopeSubgroup
}

func (b builder) ballotOp(name string, args []*ir.Inst) *ir.Inst {
	m := b.M
	if m.Version >= spirv.Version13 {
		m.DeclareCapability(spirv.CapabilityGroupNonUniformBallot)
	} else {
		m.DeclareCapability(spirv.CapabilitySubgroupBallotKHR)
		m.DeclareExtension("SPV_KHR_shader_ballot")
	}
	if name == "MbcntAMD" {
		return b.countBelow(args[0])
	}
	word := m.UintType()
	own := b.builtIn(spirv.BuiltInSubgroupLocalInvocationId, word)
	switch name {
	case "WriteInvocationAMD":
		return b.choose(b.op(spirv.OpIEqual, m.BoolType(), own, args[2]), args[1], args[0])
	case "SwizzleInvocationsAMD": // The operand has an offset for each place in a group of four.
		place := b.op(spirv.OpBitwiseAnd, word, own, m.Uint(3))
		offset := b.op(spirv.OpVectorExtractDynamic, args[1].Type.Scalar(), args[1], place)
		return b.readActive(args[0], b.op(spirv.OpIAdd, word, b.op(spirv.OpISub, word, own, place), offset))
	}
	// Masks to and, or and xor with, which keep a lane within its group of 32.
	const group = 31
	source := own
	for i, op := range []spirv.Op{spirv.OpBitwiseAnd, spirv.OpBitwiseOr, spirv.OpBitwiseXor} {
		source = b.op(op, word, source, m.Extract(b.at, args[1], uint32(i)))
	}
	first := b.op(spirv.OpBitwiseAnd, word, own, m.Uint(^uint32(group)))
	return b.readActive(args[0], b.op(spirv.OpBitwiseOr, word, first, b.op(spirv.OpBitwiseAnd, word, source, m.Uint(group))))
}

// countBelow counts the bits of mask that stand for lower lanes, by words: Vulkan counts no wider numbers.
func (b builder) countBelow(mask *ir.Inst) *ir.Inst {
	m := b.M
	word := m.UintType()
	lower := b.builtIn(spirv.BuiltInSubgroupLtMask, m.VectorType(word, 4))
	count := func(bits *ir.Inst, i uint32) *ir.Inst {
		return b.op(spirv.OpBitCount, b.at.Type, b.op(spirv.OpBitwiseAnd, word, bits, m.Extract(b.at, lower, i)))
	}
	if mask.Type.Width() == 32 {
		return count(mask, 0)
	}
	words := b.op(spirv.OpBitcast, m.VectorType(word, 2), mask)
	return b.op(spirv.OpIAdd, b.at.Type, count(m.Extract(b.at, words, 0), 0), count(m.Extract(b.at, words, 1), 1))
}

// readActive returns value as the lane source has it, or zero if that lane is not active.
func (b builder) readActive(value, source *ir.Inst) *ir.Inst {
	m := b.M
	word, boolean, subgroup := m.UintType(), m.BoolType(), m.Uint(spirv.ScopeSubgroup)
	if m.Version >= spirv.Version13 {
		m.DeclareCapability(spirv.CapabilityGroupNonUniformShuffle)
		active := b.op(spirv.OpGroupNonUniformBallot, m.VectorType(word, 4), subgroup, m.Bool(true))
		return b.choose(b.op(spirv.OpGroupNonUniformBallotBitExtract, boolean, subgroup, active, source),
			b.op(spirv.OpGroupNonUniformShuffle, value.Type, subgroup, value, source), m.Null(value.Type))
	}
	active := b.op(spirv.OpSubgroupBallotKHR, m.VectorType(word, 4), m.Bool(true))
	bits := b.op(spirv.OpVectorExtractDynamic, word, active, b.op(spirv.OpShiftRightLogical, word, source, m.Uint(5)))
	bit := b.op(spirv.OpBitFieldUExtract, word, bits, b.op(spirv.OpBitwiseAnd, word, source, m.Uint(31)), m.Uint(1))
	return b.choose(b.op(spirv.OpINotEqual, boolean, bit, m.Uint(0)), b.readByLoop(value, source), m.Null(value.Type))
}

// readByLoop is a shuffle for SPIR-V before 1.3, where all lanes must read the same one: they read each in turn.
func (b builder) readByLoop(value, source *ir.Inst) *ir.Inst {
	m := b.M
	b.Warnf("%sa swizzle has become a loop over the subgroup: compile for Vulkan 1.1 to get a shuffle", b.at.Place())
	word, boolean := m.UintType(), m.BoolType()
	lanes := b.builtIn(spirv.BuiltInSubgroupSize, word)
	front, rest := b.at.SplitBefore()
	loop := front.Fn.NewBlock()
	front.Jump(loop)
	loop.Terminate(spirv.OpBranchConditional, m.Bool(true), loop, rest)
	loop.SetMerge(rest)
	loop.SetContinue(loop)
	lane, before := loop.NewPhi(word), loop.NewPhi(value.Type)

	b.at = loop.Last
	found := b.choose(b.op(spirv.OpIEqual, boolean, lane, source), b.op(spirv.OpSubgroupReadInvocationKHR, value.Type, value, lane), before)
	next := b.op(spirv.OpIAdd, word, lane, m.Uint(1))
	loop.Last.SetArg(0, b.op(spirv.OpULessThan, boolean, next, lanes))
	m.SetArgs(lane, m.Uint(0), next)
	m.SetArgs(before, m.Null(value.Type), found)
	return found
}

// builtIn loads a built-in input, which it declares for the entry points that reach this code if they lack it.
func (b builder) builtIn(builtIn uint32, t *ir.Inst) *ir.Inst {
	m := b.M
	var v *ir.Inst
	for _, g := range m.Globals {
		if which, ok := g.Decoration(spirv.DecorationBuiltIn); ok && which[0] == builtIn && g.Op == spirv.OpVariable {
			v = g
		}
	}
	if v == nil {
		v = m.NewGlobal(spirv.StorageClassInput, t)
		m.Decorate(v, spirv.DecorationBuiltIn, builtIn)
	}
	for _, e := range m.Entries {
		if slices.Contains(e.Interface, v) || !slices.Contains(ir.CallTree(e.Function()), b.at.Block.Fn) {
			continue
		}
		if e.Interface = append(e.Interface, v); e.Model == spirv.ExecutionModelFragment && !v.IsDecorated(spirv.DecorationFlat) {
			m.Decorate(v, spirv.DecorationFlat)
		}
	}
	value := b.op(spirv.OpLoad, v.Pointee(), v)
	if value.Type != t {
		return b.op(spirv.OpBitcast, t, value)
	}
	return value
}
