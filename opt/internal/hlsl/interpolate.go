package hlsl

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// FixInterpolation gives InterpolateAtCentroid, -Sample and -Offset the pointer to
// an input that they need, where an HLSL compiler has given them the input's value.
var FixInterpolation = pass.OnFunctions("fix-interpolation", fixInterpolation)

const (
	interpolant = 1  // The operand.
	maxSteps    = 64 // From an interpolated value back to the inputs.
)

func isInterpolation(inst *ir.Inst) bool {
	return inst.IsGLSL(spirv.GLSLInterpolateAtCentroid) || inst.IsGLSL(spirv.GLSLInterpolateAtSample) || inst.IsGLSL(spirv.GLSLInterpolateAtOffset)
}

// loadInterpolants is for the compiler that interpolates a local copy of an
// input. It passes the copy's value instead, which promotion traces to the input.
func loadInterpolants(c *pass.Context, f *ir.Function) {
	for inst := range f.All() {
		if !isInterpolation(inst) {
			continue
		}
		if p := inst.Arg(interpolant); p.Pointee() != nil && p.Type.Storage() != spirv.StorageClassInput && c.Change("load-interpolant") {
			inst.SetArg(interpolant, c.M.Emit(inst, spirv.OpLoad, p.Pointee(), p))
		}
	}
}

func fixInterpolation(c *pass.Context, f *ir.Function) {
	for inst := range f.All() {
		steps := maxSteps
		if isInterpolation(inst) && comesFromInputs(inst.Arg(interpolant), &steps) && c.Change("interpolate-input") {
			c.M.Substitute(inst, interpolate(c, inst, inst.Arg(interpolant), nil))
		}
	}
}

// comesFromInputs tells whether value only rearranges inputs and constants, in at most so many steps.
func comesFromInputs(value *ir.Inst, steps *int) bool {
	if *steps--; *steps < 0 || value.Type.IsPointer() {
		return false
	}
	switch value.Op {
	case spirv.OpLoad:
		return value.Arg(0).Type.Storage() == spirv.StorageClassInput
	case spirv.OpCompositeExtract, spirv.OpCopyObject, spirv.OpVectorShuffle, spirv.OpCompositeConstruct, spirv.OpCompositeInsert:
		return !slices.ContainsFunc(value.Args(), func(arg *ir.Inst) bool { return !comesFromInputs(arg, steps) })
	}
	return value.Block == nil
}

// interpolate returns the member of value at path, with each input in it interpolated as by like.
func interpolate(c *pass.Context, like, value *ir.Inst, path []uint32) *ir.Inst {
	m, result := c.M, value
	switch {
	case value.Block == nil:
	case value.Op == spirv.OpCompositeExtract:
		return interpolate(c, like, value.Arg(0), slices.Concat(value.Lits(), path))
	case value.Op == spirv.OpCopyObject:
		return interpolate(c, like, value.Arg(0), path)
	case value.Op == spirv.OpCompositeConstruct && len(path) > 0 && !value.Type.IsVector():
		return interpolate(c, like, value.Arg(int(path[0])), path[1:])
	case value.Op == spirv.OpLoad:
		pointer, t := value.Arg(0), value.Type
		for ; len(path) > 0 && !t.IsVector(); path = path[1:] {
			pointer, t = m.MemberPointer(like, pointer, path[0]), t.Member(path[0])
		}
		result = m.Copy(like)
		result.Type = t
		result.SetArg(interpolant, pointer)
		like.InsertBefore(result)
	default:
		result = m.Copy(value)
		for i, arg := range value.Args() {
			result.SetArg(i, interpolate(c, like, arg, nil))
		}
		like.InsertBefore(result)
	}
	if len(path) > 0 {
		return m.Extract(like, result, path...)
	}
	return result
}
