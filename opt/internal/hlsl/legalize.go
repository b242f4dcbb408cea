// Package hlsl holds the passes that make the raw output of an HLSL compiler valid for Vulkan.
package hlsl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spvd/spvd/opt/internal/descriptor"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Legalize returns the pass that makes an HLSL compiler's raw output valid for Vulkan, or fails with the reason.
// HLSL treats resources as values, and its compilers leave it to the optimizer to find
// which descriptor each one is. The round of -O finds most, once all calls are inlined.
func Legalize(round []*pass.Pass) *pass.Pass {
	// Whatever it takes to trace each resource.
	policy := &pass.Policy{Round: round, ForceInline: true, MergeHandles: true, Exhaustive: true}
	return &pass.Pass{Name: "legalize", Sequence: true, Module: func(c *pass.Context, _ *pass.Policy) { legalize(c, policy) }}
}

var (
	prepareInterpolation = pass.OnFunctions(FixInterpolation.Name, loadInterpolants)
	prepareImageAtomics  = pass.OnModule("trace-image-atomics", loadAtomicImages)
	layOutCounters       = pass.OnModule("lay-out-counters", addCounterOffsets)
	markNonUniform       = pass.OnFunctions("spread-non-uniform", spreadNonUniform)
	flattenArrays        = pass.OnModule("flatten-descriptor-arrays", descriptor.Flatten)
	placeInterlocks      = pass.OnFunctions("join-interlocks", joinInterlocks)

	// remedies are for what the usual passes leave, the mildest first.
	remedies = []*pass.Pass{
		pass.FixStorageClasses,
		pass.TrimLanes,
		pass.LoopConstants,
		FixInterpolation,
		pass.OnFunctions(prepareImageAtomics.Name, pointAtImages),
		pass.OnFunctions("separate-handles", separateHandles),
		pass.OnFunctions("resolve-handles", resolveHandles),
		pass.OnFunctions("unroll-for-handles", unrollForHandles),
	}
)

// maxRemedies bounds the remedies for one function. Each level of nested structs or loops may take one.
const maxRemedies = 64

func legalize(c *pass.Context, policy *pass.Policy) {
	c.M.Raw = true
	c.Run(policy, pass.UnifyConstants, pass.SweepFunctions, prepareInterpolation, pass.WrapKills, pass.Inline, pass.SweepFunctions)
	c.Run(policy, pass.FixStorageClasses, prepareImageAtomics, pass.Localize)
	for _, f := range c.M.Functions {
		for i := 0; i < maxRemedies && len(f.Blocks) > 0; i++ {
			pass.Settle(c, f, policy)
			if !slices.ContainsFunc(remedies, func(p *pass.Pass) bool { return c.RunOn(f, policy, p) }) {
				break
			}
		}
	}
	c.Run(policy, markNonUniform, placeInterlocks, pass.SweepFunctions, pass.SeparateInterfaces, pass.SweepGlobals, layOutCounters)
	before := c.Rewrites
	if c.Run(policy, flattenArrays); c.Rewrites > before {
		c.Run(policy, pass.SweepGlobals)
	}
	c.Run(policy, FixForwardRefs)
	if !c.Spent() { // Bisection stops where it likes.
		demandLegality(c)
	}
}

// addCounterOffsets supplies the offset that glslang leaves out of a buffer's counter if the buffer is ever an argument.
func addCounterOffsets(c *pass.Context) {
	for _, t := range c.M.Globals {
		if t.Op != spirv.OpTypeStruct || t.Members() != 1 || t.Arg(0).Op != spirv.OpTypeInt || !t.IsDecorated(spirv.DecorationBufferBlock) {
			continue
		}
		isOffset := func(n *ir.Note) bool { return n.Is(spirv.DecorationOffset) }
		if !slices.ContainsFunc(slices.Collect(t.Notes.All()), isOffset) && c.Change("counter-offset") {
			c.M.AddNote(t, ir.Note{Op: spirv.OpMemberDecorate, Lits: []uint32{0, spirv.DecorationOffset, 0}})
		}
	}
}

func demandLegality(c *pass.Context) {
	for _, f := range c.M.Functions {
		if err := illegality(c, f); err != nil {
			c.Failf("cannot legalize: %v", err)
		}
	}
	pass.Finish(c)
	c.M.Raw = false
	if errors.Is(c.M.Verify(), ir.ErrRaw) {
		c.Failf("cannot legalize: a pointer or image is used as another type, in a call that cannot be inlined or a choice made at run time")
	}
}

// illegality returns the first reason why Vulkan would not take f.
func illegality(c *pass.Context, f *ir.Function) error {
	if webs := findWebs(c, f); len(webs) > 0 {
		return webs[0].explain()
	}
	k := newHandleKinds(c.M)
	for inst := range f.All() {
		if isInterpolation(inst) && inst.Arg(interpolant).Pointee() == nil {
			return fmt.Errorf("%san attribute is evaluated that is not an input of the shader", inst.Place())
		}
		if inst.Op == spirv.OpImageTexelPointer && !inst.Arg(0).Type.IsPointer() {
			return fmt.Errorf("%san atomic operation is on an image that cannot be traced to its binding", inst.Place())
		}
		for _, arg := range inst.Args() {
			if isUnassigned(arg) && arg.Type.IsPointer() && k.holdsHandles(arg.Type) && !inst.Has(ir.Debug) {
				return fmt.Errorf("%sa buffer or its counter is used but never assigned", inst.Place())
			}
		}
	}
	return nil
}

func (w *web) explain() error {
	const maxNames = 3
	var names []string
	for _, o := range w.origins {
		if name := o.variable.Describe(); len(names) < maxNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	where := w.nodes[0].Place()
	if last := len(names) - 1; last > 0 {
		return fmt.Errorf("%sthe choice between %s and %s is made at run time: put them in one array of resources, or use each in its own branch",
			where, strings.Join(names[:last], ", "), names[last])
	}
	if seed := w.nodes[0]; seed.Op == spirv.OpStore {
		return fmt.Errorf("%sresources are kept in %s, which is indexed at run time or shared with a function that cannot be inlined", where, seed.Arg(0).Root().Describe())
	}
	return fmt.Errorf("%sa resource or pointer is chosen at run time", where)
}
