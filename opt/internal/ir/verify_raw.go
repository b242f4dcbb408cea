package ir

import (
	"errors"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// ErrRaw is what Verify says of types that it would accept in a Raw module.
var ErrRaw = errors.New("the types of the operands and the result only look alike: raw HLSL output needs --legalize-hlsl")

// excuse returns the error for an instruction whose types do not fit, or none if the module
// is Raw and an HLSL compiler would write it so. Valid modules never come here.
func (f *Function) excuse(inst *Inst) error {
	switch {
	case !f.fitsLoosely(inst):
		return errTypes
	case f.Module.Raw:
		return nil
	}
	return ErrRaw
}

// fitsLoosely is typesFit with types that need only look alike.
func (f *Function) fitsLoosely(inst *Inst) bool {
	t, args := inst.Type, inst.storedArgs()
	allLike := func(values []*Inst, typeAt func(i int) *Inst) bool {
		for i, value := range values {
			if !LookAlike(value.Type, typeAt(i)) {
				return false
			}
		}
		return true
	}
	result := func(int) *Inst { return t }
	switch inst.Op {
	case spirv.OpLoad:
		return LookAlike(args[0].Pointee(), t)
	case spirv.OpStore:
		return LookAlike(args[0].Pointee(), args[1].Type)
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
		return LookAlike(inst.Indexed(), inst.Pointee())
	case spirv.OpCompositeExtract:
		return pathLooksLike(args[0].Type, inst.Lits(), t)
	case spirv.OpCompositeInsert:
		return LookAlike(args[1].Type, t) && pathLooksLike(t, inst.Lits(), args[0].Type)
	case spirv.OpCompositeConstruct:
		return t.IsAggregate() && len(args) == t.Members() && allLike(args, func(i int) *Inst { return t.Member(uint32(i)) })
	case spirv.OpCopyObject, spirv.OpPhi:
		return allLike(args, result)
	case spirv.OpSelect:
		return t.Has(Opaque) && args[0].Type.Op == spirv.OpTypeBool && allLike(args[1:], result)
	case spirv.OpFunctionCall:
		return isCallOf(inst) && allLike(args[1:], func(i int) *Inst { return inst.Callee().Params[i].Type })
	case spirv.OpReturnValue:
		return LookAlike(args[0].Type, f.Def.Type)
	}
	return false
}

func pathLooksLike(t *Inst, path []uint32, member *Inst) bool {
	actual := t.MemberAt(path)
	return LookAlike(actual, member) && pathFits(t, path, actual)
}

// LookAlike tells whether two types, either of which may be nil, differ at most in
// decorations, in the storage classes of pointers, and in the traits of images.
func LookAlike(a, b *Inst) bool {
	alike, _ := compareLooks(a, b)
	return alike
}

// compareLooks is not sure of very large types. They share members and pointers make cycles, so the walk needs a bound.
func compareLooks(a, b *Inst) (looksAlike, sure bool) {
	steps := 1 << 12
	var alike func(a, b *Inst) bool
	alike = func(a, b *Inst) bool {
		if a == nil || b == nil || a == b {
			return a != nil && b != nil
		}
		if steps--; steps < 0 || a.Op != b.Op || a.NumArgs() != b.NumArgs() {
			return false
		}
		switch a.Op {
		case spirv.OpTypeArray:
			return a.Members() == b.Members() && (a.Members() > 0 || a.Arg(1) == b.Arg(1)) && alike(a.Arg(0), b.Arg(0))
		case spirv.OpTypeStruct, spirv.OpTypeRuntimeArray, spirv.OpTypePointer, spirv.OpTypeImage, spirv.OpTypeSampledImage:
			for i, member := range a.Args() {
				if !alike(member, b.Arg(i)) {
					return false
				}
			}
			return true
		}
		return false
	}
	looksAlike = alike(a, b)
	return looksAlike, steps >= 0
}
