package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// FixStorageClasses repairs types that only look right. An HLSL compiler gives a parameter one
// type, whatever the storage class, layout or image format of the argument, and inlining
// then leaves the callee's types on the caller's variables.
//
// Whatever is derived from an operand takes the type that follows from it. Where the type
// is fixed, as for a store, a struct or array is copied member by member. Pointers and
// handles cannot be converted, and stay until promotion has forwarded them.
var FixStorageClasses = &Pass{Name: "fix-storage-classes", Function: fixStorageClasses, OnlyRaw: true}

func fixStorageClasses(c *Context, f *ir.Function, _ *Policy) {
	for inst := range f.All() {
		if t := derivedType(c.M, inst); t != nil && t != inst.Type && c.Change("derive-type") {
			inst.Type = t
		}
	}
	for inst := range f.All() {
		if inst.Op == spirv.OpCopyLogical && inst.Type == inst.Arg(0).Type && c.Change("needless-copy") {
			c.M.Substitute(inst, inst.Arg(0))
			continue
		}
		if inst.Op == spirv.OpCopyMemory && len(inst.Lits()) == 0 {
			to, from := inst.Arg(0), inst.Arg(1)
			if to.Pointee() != from.Pointee() && ir.LookAlike(to.Pointee(), from.Pointee()) && c.Change("memory-copy") {
				c.M.Become(inst, spirv.OpStore, to, c.M.Emit(inst, spirv.OpLoad, from.Pointee(), from))
			}
		}
		for i, arg := range inst.Args() {
			if arg.Type != nil && arg.Type.IsAggregate() {
				convertOperand(c, inst, i)
			}
		}
	}
}

// derivedType returns the type that inst should have for its operands, or nil if they do not decide it.
func derivedType(m *ir.Module, inst *ir.Inst) *ir.Inst {
	switch args := inst.Args(); inst.Op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		storage, t := args[0].Type.Storage(), inst.Indexed()
		if t != inst.Pointee() || storage != inst.Type.Storage() {
			return m.PointerType(storage, t)
		}
	case spirv.OpLoad:
		return args[0].Pointee()
	case spirv.OpCopyObject:
		return args[0].Type
	case spirv.OpCompositeExtract:
		return args[0].Type.MemberAt(inst.Lits())
	case spirv.OpCompositeInsert:
		return args[1].Type
	case spirv.OpImage:
		if args[0].Type.Op == spirv.OpTypeSampledImage {
			return args[0].Type.Arg(0)
		}
	case spirv.OpSampledImage:
		if inst.Type.Op == spirv.OpTypeSampledImage && !sameButForDepth(inst.Type.Arg(0), args[0].Type) {
			return m.SampledImageType(args[0].Type)
		}
	case spirv.OpSelect:
		return commonPointerType(inst, args[1:])
	case spirv.OpPhi:
		return commonPointerType(inst, args)
	}
	return nil
}

// sameButForDepth tells whether a sampled image made for one image type may take the other.
func sameButForDepth(a, b *ir.Inst) bool {
	const depth = 1 // Among the literals.
	return a == b || a.Op == spirv.OpTypeImage && b.Op == a.Op && a.Lits()[0] == b.Lits()[0] && slices.Equal(a.Lits()[depth+1:], b.Lits()[depth+1:])
}

// commonPointerType returns the one type of the pointers that choice is among, without those that come round a loop, or nil.
func commonPointerType(choice *ir.Inst, values []*ir.Inst) (t *ir.Inst) {
	if !choice.Type.IsPointer() {
		return nil
	}
	for _, value := range values {
		if choice.Op == spirv.OpPhi && value.Block != nil && value.Op != spirv.OpFunctionParameter && value.Block.Order >= choice.Block.Order {
			continue
		}
		if t != nil && t != value.Type {
			return nil
		}
		t = value.Type
	}
	return t
}

// convertOperand gives operand i of inst, an aggregate, the type that inst needs there.
func convertOperand(c *Context, inst *ir.Inst, i int) {
	var want *ir.Inst
	at := inst
	switch inst.Op {
	case spirv.OpStore:
		want = inst.Arg(0).Pointee()
	case spirv.OpCompositeConstruct:
		want = inst.Type.Member(uint32(i))
	case spirv.OpCompositeInsert:
		if i == 0 {
			want = inst.Type.MemberAt(inst.Lits())
		}
	case spirv.OpSelect:
		want = inst.Type
	case spirv.OpPhi:
		want, at = inst.Type, inst.Block.Preds[i].Last
	case spirv.OpReturnValue:
		want = inst.Block.Fn.Def.Type
	case spirv.OpFunctionCall:
		if i > 0 {
			want = inst.Callee().Params[i-1].Type
		}
	}
	if value := inst.Arg(i); want != value.Type && ir.LookAlike(want, value.Type) && c.Change("convert-layout") {
		inst.SetArg(i, convertLayout(c, at, value, want))
	}
}

// convertLayout returns a copy of value, made before at, with a type that looks like its own.
func convertLayout(c *Context, at, value, t *ir.Inst) *ir.Inst {
	if value.Type == t || !t.IsAggregate() || t.Members() == 0 && t.Op == spirv.OpTypeArray || !c.Grow(t.Members()) {
		return value
	}
	members := make([]*ir.Inst, t.Members())
	for i := range members {
		members[i] = convertLayout(c, at, c.M.Extract(at, value, uint32(i)), t.Member(uint32(i)))
	}
	return c.M.Emit(at, spirv.OpCompositeConstruct, t, members...)
}
