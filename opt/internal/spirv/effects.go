package spirv

import "strings"

// Effect says what the optimizer may do with an instruction.
type Effect uint8

// The effects, from the least freedom to the most.
const (
	// Acts is the default: the instruction may read and write memory and
	// depend on the active lanes, and may call a function that it names. It stays
	// where it is.
	Acts Effect = iota
	// Observes changes nothing but has a result that may differ at any other
	// point. It goes if unused, and is never merged or moved.
	Observes
	// ReadsImage is a function of its operands and of the contents of images.
	ReadsImage
	// Guarded is a function of its operands that must not run where it did not
	// before: it may trap, or it reads a descriptor, or other lanes.
	Guarded
	// Pure is a function of its operands and may run anywhere.
	Pure
)

// Effect returns the effect of every instruction with this opcode. OpLoad and
// OpExtInst depend on their operands, and have the default here.
func (op Op) Effect() Effect {
	if op < Op(len(commonEffects)) {
		return commonEffects[op]
	}
	return effectOf(op)
}

var commonEffects = func() (table [512]Effect) {
	for op := range table {
		table[op] = effectOf(Op(op))
	}
	return table
}()

// effectOf names every opcode that has any freedom, so that one from a new grammar has none.
func effectOf(op Op) Effect {
	within := func(first, last Op) bool { return first <= op && op <= last && op.Info() != nil }
	switch op {
	case OpUDiv, OpSDiv, OpUMod, OpSRem, OpSMod, OpVectorExtractDynamic, OpVectorInsertDynamic,
		OpAccessChain, OpInBoundsAccessChain, OpPtrAccessChain, OpInBoundsPtrAccessChain, OpArrayLength,
		OpUntypedAccessChainKHR, OpUntypedInBoundsAccessChainKHR, OpUntypedPtrAccessChainKHR,
		OpUntypedInBoundsPtrAccessChainKHR, OpUntypedArrayLengthKHR, OpRawAccessChainNV, OpPtrEqual, OpPtrNotEqual, OpPtrDiff,
		OpSampledImage, OpImage, OpImageTexelPointer, OpImageQueryFormat, OpImageQueryOrder, OpImageQuerySizeLod,
		OpImageQuerySize, OpImageQueryLod, OpImageQueryLevels, OpImageQuerySamples, OpImageSparseTexelsResident,
		OpConvertUToAccelerationStructureKHR, OpCooperativeMatrixMulAddKHR, OpCooperativeMatrixLengthKHR,
		OpCooperativeMatrixConvertUseEXT, OpCooperativeMatrixTransposeNV,
		OpSDot, OpUDot, OpSUDot, OpSDotAccSat, OpUDotAccSat, OpSUDotAccSat, OpFmaKHR, OpBFloat16MulAddQCOM,
		OpCompositeConstructReplicateEXT, OpBitcastExtractEXT, OpBitCastArrayQCOM, OpExtractSubArrayQCOM,
		OpBitwiseFunctionINTEL, OpConvertFToBF16INTEL, OpConvertBF16ToFINTEL, OpRoundFToTF32INTEL:
		return Guarded
	case OpImageSampleImplicitLod, OpImageSampleExplicitLod, OpImageSampleDrefImplicitLod, OpImageSampleDrefExplicitLod,
		OpImageSampleProjImplicitLod, OpImageSampleProjExplicitLod, OpImageSampleProjDrefImplicitLod,
		OpImageSampleProjDrefExplicitLod, OpImageFetch, OpImageGather, OpImageDrefGather,
		OpImageSparseSampleImplicitLod, OpImageSparseSampleExplicitLod, OpImageSparseSampleDrefImplicitLod,
		OpImageSparseSampleDrefExplicitLod, OpImageSparseFetch, OpImageSparseGather, OpImageSparseDrefGather:
		return ReadsImage
	case OpNop, OpPhi, OpVariable, OpImageRead, OpImageSparseRead, OpIsHelperInvocationEXT,
		OpGroupNonUniformRotateKHR, OpGroupNonUniformQuadAllKHR, OpGroupNonUniformQuadAnyKHR, OpGroupNonUniformPartitionEXT,
		OpSubgroupBallotKHR, OpSubgroupFirstInvocationKHR, OpSubgroupAllKHR, OpSubgroupAnyKHR, OpSubgroupAllEqualKHR,
		OpSubgroupReadInvocationKHR, OpCompositeConstructCoopMatQCOM, OpCompositeExtractCoopMatQCOM, OpCooperativeMatrixGetCoordinateEXT:
		return Observes
	}
	switch {
	case within(OpVectorShuffle, OpTranspose), within(OpConvertFToU, OpBitCount), op == OpCopyLogical:
		return Pure
	case within(OpDPdx, OpFwidthCoarse):
		return Guarded
	case within(OpGroupNonUniformElect, OpGroupNonUniformQuadSwap):
		return Observes
	}
	return Acts
}

// TakesDerivatives tells whether op reads the other lanes of its quad, and so
// is defined only where all of them run it.
func (op Op) TakesDerivatives() bool {
	switch op {
	case OpImageSampleImplicitLod, OpImageSampleDrefImplicitLod, OpImageSampleProjImplicitLod,
		OpImageSampleProjDrefImplicitLod, OpImageSparseSampleImplicitLod, OpImageSparseSampleDrefImplicitLod,
		OpImageQueryLod, OpImageGather, OpImageSparseGather: // Gathers do, with a vendor's level-of-detail bias.
		return true
	}
	return OpDPdx <= op && op <= OpFwidthCoarse
}

// IsTerminator tells whether op ends a block.
func (op Op) IsTerminator() bool {
	return OpBranch <= op && op <= OpUnreachable || op.EndsInvocation()
}

// EndsInvocation tells whether op is a terminator after which nothing of the shader runs.
func (op Op) EndsInvocation() bool {
	switch op {
	case OpKill, OpTerminateInvocation, OpIgnoreIntersectionKHR, OpTerminateRayKHR, OpEmitMeshTasksEXT, OpAbortKHR:
		return true
	}
	return false
}

// IsReturn tells whether op returns from a function.
func (op Op) IsReturn() bool { return op == OpReturn || op == OpReturnValue }

// IsAccessChain tells whether op indexes into what its first operand points at.
func (op Op) IsAccessChain() bool { return op == OpAccessChain || op == OpInBoundsAccessChain }

// IsCommutative tells whether the two operands of op may change places.
func (op Op) IsCommutative() bool {
	switch op {
	case OpIAdd, OpIMul, OpFAdd, OpFMul, OpDot, OpBitwiseAnd, OpBitwiseOr, OpBitwiseXor,
		OpLogicalAnd, OpLogicalOr, OpLogicalEqual, OpLogicalNotEqual, OpIEqual, OpINotEqual,
		OpFOrdEqual, OpFUnordEqual, OpFOrdNotEqual, OpFUnordNotEqual:
		return true
	}
	return false
}

// IsType tells whether op declares a type.
func (op Op) IsType() bool {
	if op <= OpUnreachable {
		return OpTypeVoid <= op && op <= OpTypeForwardPointer
	}
	return strings.HasPrefix(op.String(), "OpType")
}

// IsSpecConstant tells whether op declares a constant whose value the application may change.
func (op Op) IsSpecConstant() bool {
	return OpSpecConstantTrue <= op && op <= OpSpecConstantOp || op == OpSpecConstantCompositeReplicateEXT
}

// IsExtInst tells whether op is an instruction of an imported set.
func (op Op) IsExtInst() bool { return op == OpExtInst || op == OpExtInstWithForwardRefsKHR }
