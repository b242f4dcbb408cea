package fold

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

type rule struct {
	name  string
	apply func(*Folder, *ir.Inst) *ir.Inst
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
	chains          = ops(spirv.OpAccessChain, spirv.OpInBoundsAccessChain)
	laneWise        = slices.Concat(integerBinary, integerCompares, floatBinary, floatCompares, logical,
		between(spirv.OpConvertFToU, spirv.OpFConvert), between(spirv.OpBitFieldInsert, spirv.OpBitCount),
		ops(spirv.OpSNegate, spirv.OpFNegate, spirv.OpNot, spirv.OpLogicalNot, spirv.OpIsNan, spirv.OpIsInf))
)

// rules lists every rule with the opcodes it applies to. For one opcode they are tried in this order.
var rules = []rule{
	{"undefined-operand", undefinedOperand, slices.Concat(laneWise, chains, ops(spirv.OpExtInst, spirv.OpDot, spirv.OpBitcast, spirv.OpSelect))},
	{"constant-lanes", constantLanes, laneWise},
	{"constant-bitcast", constantBitcast, ops(spirv.OpBitcast)},
	{"constant-reduction", constantReduction, ops(spirv.OpAny, spirv.OpAll, spirv.OpDot)},
	{"constant-matrix-product", constantMatrixProduct, ops(spirv.OpMatrixTimesVector, spirv.OpVectorTimesMatrix)},
	{"constant-glsl", constantGLSL, ops(spirv.OpExtInst)},

	{"integer-identity", integerIdentity, integerBinary},
	{"integer-with-itself", integerWithItself, append(ops(spirv.OpISub), bitwise...)},
	{"merge-constants", mergeConstants, slices.Concat(addSubMul, shifts, bitwise, ops(spirv.OpUDiv))},
	{"cancel-terms", cancelTerms, ops(spirv.OpIAdd, spirv.OpISub)},
	{"needless-mask", needlessMask, ops(spirv.OpBitwiseAnd)},
	{"double-negation", doubleNegation, ops(spirv.OpSNegate, spirv.OpFNegate, spirv.OpNot, spirv.OpLogicalNot, spirv.OpTranspose)},
	{"absorb-negation", absorbNegation, ops(spirv.OpIAdd, spirv.OpISub, spirv.OpFAdd, spirv.OpFSub)},

	{"float-identity", floatIdentity, floatBinary},
	{"negate-constant-factor", negateConstantFactor, ops(spirv.OpFMul, spirv.OpFDiv)},
	{"scale-by-splat", scaleBySplat, ops(spirv.OpFMul)},
	{"repeated-glsl", repeatedGLSL, ops(spirv.OpExtInst)},
	{"fast-identity", fastIdentity, floatBinary},
	{"fast-cancel", fastCancel, floatBinary},
	{"fast-merge-constants", fastMergeConstants, floatBinary},
	{"fast-vector-first", fastVectorFirst, ops(spirv.OpMatrixTimesVector, spirv.OpVectorTimesMatrix)},
	{"fast-group-scalars", fastGroupScalars, ops(spirv.OpVectorTimesScalar, spirv.OpFDiv)},
	{"fast-scale-dot", fastScaleDot, ops(spirv.OpDot)},
	{"fast-normalize", fastNormalize, ops(spirv.OpExtInst)},

	{"logical-identity", logicalIdentity, logical},
	{"compare-with-itself", compareWithItself, integerCompares},
	{"compare-with-limit", compareWithLimit, integerCompares},
	{"invert-compare", invertCompare, ops(spirv.OpLogicalNot)},
	{"known-select", knownSelect, ops(spirv.OpSelect)},
	{"select-to-logic", selectToLogic, ops(spirv.OpSelect)},
	{"select-condition", selectCondition, ops(spirv.OpSelect)},
	{"into-select", intoSelect, slices.Concat(integerBinary, integerCompares, floatCompares, ops(spirv.OpFAdd, spirv.OpFSub, spirv.OpFMul))},

	{"copy", forwardCopy, ops(spirv.OpCopyObject)},
	{"logical-copy-chain", logicalCopyChain, ops(spirv.OpCopyLogical)},
	{"bitcast-chain", bitcastChain, ops(spirv.OpBitcast)},
	{"bitcast-result", bitcastResult, ops(spirv.OpBitcast)},
	{"bitcast-operand", bitcastOperand, slices.Concat(addSubMul, shifts, bitwise, integerCompares, chains,
		ops(spirv.OpSDiv, spirv.OpSRem, spirv.OpSMod, spirv.OpSNegate, spirv.OpNot, spirv.OpConvertSToF, spirv.OpConvertUToF))},
	{"convert-chain", convertChain, ops(spirv.OpUConvert, spirv.OpSConvert, spirv.OpFConvert)},

	{"extract-known", extractKnown, ops(spirv.OpCompositeExtract)},
	{"narrow-load", narrowLoad, ops(spirv.OpCompositeExtract)},
	{"constant-lane-index", constantLaneIndex, ops(spirv.OpVectorExtractDynamic, spirv.OpVectorInsertDynamic)},
	{"rebuild-vector", rebuildVector, vectorBuilders},
	{"group-extracts", groupExtracts, ops(spirv.OpCompositeConstruct)},
	{"construct-known", constructKnown, ops(spirv.OpCompositeConstruct)},
	{"construct-transpose", constructTranspose, ops(spirv.OpCompositeConstruct)},
	{"insert-known", insertKnown, ops(spirv.OpCompositeInsert)},

	{"join-chains", joinChains, chains},
	{"redundant-phi", redundantPhi, ops(spirv.OpPhi)},
}

var rulesByOp = func() (table [spirv.OpCopyLogical + 1][]*rule) {
	for i := range rules {
		for _, op := range rules[i].ops {
			table[op] = append(table[op], &rules[i])
		}
	}
	return table
}()
