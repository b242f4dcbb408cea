package pass

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Legalize makes an HLSL compiler's raw output valid for Vulkan, or fails with the reason.
// HLSL treats resources as values, and its compilers leave it to the optimizer to find
// which descriptor each one is. The usual passes find most, once all calls are inlined.
var Legalize = &Pass{Name: "legalize", Sequence: true, Module: legalize}

var (
	prepareInterpolation = &Pass{Name: FixInterpolation.Name, Function: loadInterpolants}
	prepareImageAtomics  = &Pass{Name: "trace-image-atomics", Module: loadAtomicImages}
	layOutCounters       = &Pass{Name: "lay-out-counters", Module: addCounterOffsets}
	markNonUniform       = &Pass{Name: "spread-non-uniform", Function: spreadNonUniform}
	separateInterfaces   = &Pass{Name: TrimInterfaces.Name, Module: dropOthersVariables}
	placeInterlocks      = &Pass{Name: "join-interlocks", Function: joinInterlocks}

	// remedies are for what the usual passes leave, the mildest first.
	remedies = []*Pass{
		FixStorageClasses,
		TrimLanes,
		LoopConstants,
		FixInterpolation,
		{Name: prepareImageAtomics.Name, Function: pointAtImages},
		{Name: "separate-handles", Function: separateHandles},
		{Name: "resolve-handles", Function: resolveHandles},
		{Name: "unroll-for-handles", Function: unrollForHandles},
	}
)

// maxRemedies bounds the remedies for one function. Each level of nested structs or loops may take one.
const maxRemedies = 64

func legalize(c *Context) {
	defer c.aimFor(legality)()
	c.M.Raw = true
	c.runAll(UnifyConstants, SweepFunctions, prepareInterpolation, WrapKills, Inline, SweepFunctions)
	c.runAll(FixStorageClasses, prepareImageAtomics, Localize)
	for _, f := range c.M.Functions {
		for i := 0; i < maxRemedies && len(f.Blocks) > 0; i++ {
			c.settle(f, maxRounds)
			if !slices.ContainsFunc(remedies, func(p *Pass) bool { return c.run(p, f) }) {
				break
			}
		}
	}
	c.runAll(markNonUniform, placeInterlocks, SweepFunctions, separateInterfaces, SweepGlobals, layOutCounters)
	before := c.Rewrites
	if c.Run(FlattenDescriptorArrays); c.Rewrites > before {
		c.Run(SweepGlobals)
	}
	c.Run(FixForwardRefs)
	if !c.spent() { // Bisection stops where it likes.
		c.demandLegality()
	}
}

func (c *Context) runAll(passes ...*Pass) {
	for _, p := range passes {
		c.Run(p)
	}
}

// isRawCall tells whether legalizing must inline a call at any price: it passes a copy of a handle, or a
// look-alike type. In HLSL it is the resource that is coherent or not, whatever a parameter says.
func (c *Context) isRawCall(call *ir.Inst) bool {
	for i, param := range call.Callee().Params {
		if call.Arg(1+i).Type != param.Type || pointsIntoFunction(param) && param.Pointee().Has(ir.Opaque) {
			return c.goal == legality
		}
	}
	return false
}

// addCounterOffsets supplies the offset that glslang leaves out of a buffer's counter if the buffer is ever an argument.
func addCounterOffsets(c *Context) {
	for _, t := range c.M.Globals {
		if t.Op != spirv.OpTypeStruct || t.Members() != 1 || t.Arg(0).Op != spirv.OpTypeInt || !t.IsDecorated(spirv.DecorationBufferBlock) {
			continue
		}
		isOffset := func(n *ir.Note) bool { return n.Is(spirv.DecorationOffset) }
		if !slices.ContainsFunc(slices.Collect(t.Notes.All()), isOffset) && c.rewrite("counter-offset") {
			c.M.AddNote(t, ir.Note{Op: spirv.OpMemberDecorate, Lits: []uint32{0, spirv.DecorationOffset, 0}})
		}
	}
}

func (c *Context) demandLegality() {
	for _, f := range c.M.Functions {
		if err := c.illegality(f); err != nil {
			c.fail(fmt.Errorf("cannot legalize: %w", err))
		}
	}
	c.Finish()
	c.M.Raw = false
	if errors.Is(c.M.Verify(), ir.ErrRaw) {
		c.fail(errors.New("cannot legalize: a pointer or image is used as another type, in a call that cannot be inlined or a choice made at run time"))
	}
}

// illegality returns the first reason why Vulkan would not take f.
func (c *Context) illegality(f *ir.Function) error {
	c.links.Reset()
	if webs := c.findWebs(f); len(webs) > 0 {
		return webs[0].explain()
	}
	k := c.newHandleKinds()
	for inst := range f.All() {
		if isInterpolation(inst) && inst.Arg(interpolant).Pointee() == nil {
			return fmt.Errorf("%san attribute is evaluated that is not an input of the shader", sourcePlace(inst))
		}
		if inst.Op == spirv.OpImageTexelPointer && !inst.Arg(0).Type.IsPointer() {
			return fmt.Errorf("%san atomic operation is on an image that cannot be traced to its binding", sourcePlace(inst))
		}
		for _, arg := range inst.Args() {
			if isUnassigned(arg) && arg.Type.IsPointer() && k.holdsHandles(arg.Type) && !inst.Has(ir.Debug) {
				return fmt.Errorf("%sa buffer or its counter is used but never assigned", sourcePlace(inst))
			}
		}
	}
	return nil
}

func (w *web) explain() error {
	const maxNames = 3
	var names []string
	for _, o := range w.origins {
		if name := describeResource(o.variable); len(names) < maxNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	where := sourcePlace(w.nodes[0])
	if last := len(names) - 1; last > 0 {
		return fmt.Errorf("%sthe choice between %s and %s is made at run time: put them in one array of resources, or use each in its own branch",
			where, strings.Join(names[:last], ", "), names[last])
	}
	if seed := w.nodes[0]; seed.Op == spirv.OpStore {
		return fmt.Errorf("%sresources are kept in %s, which is indexed at run time or shared with a function that cannot be inlined", where, describeResource(seed.Arg(0).Root()))
	}
	return fmt.Errorf("%sa resource or pointer is chosen at run time", where)
}

// sourcePlace starts a message with the line that inst or its block comes from, if the module tells.
func sourcePlace(inst *ir.Inst) string {
	for ; inst != nil; inst = inst.Next() {
		if line := inst.Loc.SourceLine(); line != 0 {
			return fmt.Sprintf("line %d: ", line)
		}
	}
	return ""
}
