package fold

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

type rule struct {
	name  string
	apply func(*Folder, *ir.Inst) *ir.Inst
	needs signs
	ops   []spirv.Op
}

func ops(list ...spirv.Op) []spirv.Op { return list }

func between(first, last spirv.Op) (list []spirv.Op) {
	for op := first; op <= last; op++ {
		list = append(list, op)
	}
	return list
}

var (
	shifts          = between(spirv.OpShiftRightLogical, spirv.OpShiftLeftLogical)
	bitwise         = between(spirv.OpBitwiseOr, spirv.OpBitwiseAnd)
	integerCompares = between(spirv.OpIEqual, spirv.OpSLessThanEqual)
	floatCompares   = between(spirv.OpFOrdEqual, spirv.OpFUnordGreaterThanEqual)
	logical         = between(spirv.OpLogicalEqual, spirv.OpLogicalAnd)
	addSubMul       = ops(spirv.OpIAdd, spirv.OpISub, spirv.OpIMul)
	integerBinary   = slices.Concat(addSubMul, between(spirv.OpUMod, spirv.OpSMod), ops(spirv.OpUDiv, spirv.OpSDiv), shifts, bitwise)
	floatBinary     = ops(spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul, spirv.OpFDiv, spirv.OpVectorTimesScalar)
	vectorBuilders  = ops(spirv.OpCompositeConstruct, spirv.OpCompositeInsert, spirv.OpVectorShuffle)
	negations       = ops(spirv.OpSNegate, spirv.OpFNegate, spirv.OpNot, spirv.OpLogicalNot, spirv.OpTranspose)
	chains          = ops(spirv.OpAccessChain, spirv.OpInBoundsAccessChain)
	laneWise        = slices.Concat(integerBinary, integerCompares, floatBinary, floatCompares, logical,
		between(spirv.OpConvertFToU, spirv.OpFConvert), between(spirv.OpBitFieldInsert, spirv.OpBitCount),
		ops(spirv.OpSNegate, spirv.OpFNegate, spirv.OpNot, spirv.OpLogicalNot, spirv.OpIsNan, spirv.OpIsInf))
)

// rules lists every rule with the signs that it needs and the opcodes that it applies to.
// For one opcode they are tried in this order.
var rules = [...]rule{
	{"undefined-operand", undefinedOperand, undefined, slices.Concat(laneWise, chains, ops(spirv.OpExtInst, spirv.OpDot, spirv.OpBitcast, spirv.OpSelect))},
	{"constant-lanes", constantLanes, constants, laneWise},
	{"constant-bitcast", constantBitcast, constants, ops(spirv.OpBitcast)},
	{"constant-reduction", constantReduction, constants, ops(spirv.OpAny, spirv.OpAll, spirv.OpDot)},
	{"constant-matrix-product", constantMatrixProduct, constants, ops(spirv.OpMatrixTimesVector, spirv.OpVectorTimesMatrix)},
	{"constant-glsl", constantGLSL, constants, ops(spirv.OpExtInst)},

	{"integer-identity", integerIdentity, constant, integerBinary},
	{"integer-with-itself", integerWithItself, twins, append(ops(spirv.OpISub), bitwise...)},
	{"merge-constants", mergeConstants, constant, slices.Concat(addSubMul, shifts, bitwise, ops(spirv.OpUDiv))},
	{"cancel-terms", cancelTerms, sum, ops(spirv.OpIAdd, spirv.OpISub)},
	{"needless-mask", needlessMask, constant, ops(spirv.OpBitwiseAnd)},
	{"double-negation", doubleNegation, negation, negations},
	{"absorb-negation", absorbNegation, negation, ops(spirv.OpIAdd, spirv.OpISub, spirv.OpFAdd, spirv.OpFSub)},

	{"float-identity", floatIdentity, constant, floatBinary},
	{"negate-constant-factor", negateConstantFactor, negation, ops(spirv.OpFMul, spirv.OpFDiv)},
	{"scale-by-splat", scaleBySplat, composite, ops(spirv.OpFMul)},
	{"repeated-glsl", repeatedGLSL, extended | twins, ops(spirv.OpExtInst)},
	{"fast-identity", fastIdentity, fastMath, floatBinary},
	{"fast-cancel", fastCancel, fastMath, floatBinary},
	{"fast-merge-constants", fastMergeConstants, fastMath, floatBinary},
	{"fast-vector-first", fastVectorFirst, fastMath, ops(spirv.OpMatrixTimesVector, spirv.OpVectorTimesMatrix)},
	{"fast-group-scalars", fastGroupScalars, fastMath, ops(spirv.OpVectorTimesScalar, spirv.OpFDiv)},
	{"fast-normalize", fastNormalize, fastMath, ops(spirv.OpExtInst)},

	{"logical-identity", logicalIdentity, constant | twins, logical},
	{"compare-with-itself", compareWithItself, twins, integerCompares},
	{"compare-with-limit", compareWithLimit, constant, integerCompares},
	{"invert-compare", invertCompare, always, ops(spirv.OpLogicalNot)},
	{"known-select", knownSelect, always, ops(spirv.OpSelect)},
	{"select-to-logic", selectToLogic, always, ops(spirv.OpSelect)},
	{"select-condition", selectCondition, always, ops(spirv.OpSelect)},
	{"into-select", intoSelect, selection, slices.Concat(integerBinary, integerCompares, floatCompares, ops(spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul))},

	{"copy", forwardCopy, always, ops(spirv.OpCopyObject)},
	{"logical-copy-chain", logicalCopyChain, always, ops(spirv.OpCopyLogical)},
	{"bitcast-chain", bitcastChain, always, ops(spirv.OpBitcast)},
	{"bitcast-result", bitcastResult, always, ops(spirv.OpBitcast)},
	{"bitcast-operand", bitcastOperand, bitcast, slices.Concat(addSubMul, shifts, bitwise, integerCompares, chains,
		ops(spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod, spirv.OpSNegate, spirv.OpNot, spirv.OpConvertSToF, spirv.OpConvertUToF))},
	{"convert-chain", convertChain, always, ops(spirv.OpUConvert, spirv.OpSConvert, spirv.OpFConvert)},

	{"extract-known", extractKnown, constant | undefined | composite, ops(spirv.OpCompositeExtract)},
	{"narrow-load", narrowLoad, loaded, ops(spirv.OpCompositeExtract)},
	{"constant-lane-index", constantLaneIndex, constant, ops(spirv.OpVectorExtractDynamic, spirv.OpVectorInsertDynamic)},
	{"rebuild-vector", rebuildVector, always, vectorBuilders},
	{"group-extracts", groupExtracts, composite, ops(spirv.OpCompositeConstruct)},
	{"construct-known", constructKnown, always, ops(spirv.OpCompositeConstruct)},
	{"construct-transpose", constructTranspose, always, ops(spirv.OpCompositeConstruct)},
	{"insert-known", insertKnown, always, ops(spirv.OpCompositeInsert)},

	{"join-chains", joinChains, chain | lone, chains},
	{"redundant-phi", redundantPhi, always, ops(spirv.OpPhi)},
}

// ruleSet has a bit for each rule, by its place in the table.
type ruleSet uint64

const _ = ruleSet(1) << (len(rules) - 1) // Fails to compile once there are too many.

var rulesByOp = func() (table [spirv.OpCopyLogical + 1]ruleSet) {
	for i := range rules {
		for _, op := range rules[i].ops {
			table[op] |= 1 << i
		}
	}
	return table
}()

// rulesBySigns has the rules that need any of four signs, for each group of four.
var rulesBySigns = func() (table [4][16]ruleSet) {
	for i := range rules {
		for group := range table {
			for some := range table[group] {
				if rules[i].needs>>(4*group)&signs(some) != 0 {
					table[group][some] |= 1 << i
				}
			}
		}
	}
	return table
}()

func rulesFor(s signs) ruleSet {
	return rulesBySigns[0][s&15] | rulesBySigns[1][s>>4&15] | rulesBySigns[2][s>>8&15] | rulesBySigns[3][s>>12]
}
