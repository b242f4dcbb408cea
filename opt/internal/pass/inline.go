package pass

import (
	"cmp"
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Inline replaces calls by the bodies of their functions, and InlineOpaque only the calls that pass handles.
var (
	Inline       = &Pass{Name: "inline", Module: func(c *Context, policy *Policy) { inline(c, policy, false) }}
	InlineOpaque = &Pass{Name: "inline", Module: func(c *Context, policy *Policy) { inline(c, policy, true) }}
)

// inliner finishes a function with several callers first: its own calls are inlined, and when
// optimizing it is cleaned up, so that each copy is small. A function with one call is not
// copied but moved, as it is, and its calls are inlined in their new place. Either way each
// instruction is handled once, however deep the calls nest.
type inliner struct {
	*Context
	policy      *Policy
	onlyHandles bool
	cloner      *ir.Cloner
	graph       *callGraph
	unset       map[*callNode][]*ir.Inst
	overBudget  bool
}

func inline(c *Context, policy *Policy, onlyHandles bool) {
	if len(c.M.Functions) < 2 {
		return
	}
	in := inliner{Context: c, policy: policy, onlyHandles: onlyHandles, cloner: Scratch[ir.Cloner](c), graph: findCallGraph(c)}
	if !policy.alone() && in.graph.hasUnused() && c.RunOn(nil, policy, SweepFunctions) { // Their calls would count.
		in.graph = findCallGraph(c)
	}
	in.unset = map[*callNode][]*ir.Inst{}
	for _, n := range in.graph.calleesFirst {
		if !in.moves(n) {
			in.finish(n)
		}
	}
	for _, n := range slices.Backward(in.graph.calleesFirst) {
		if !n.finished { // Its one call had to stay.
			in.finish(n)
		}
	}
	if !policy.alone() {
		in.removeInlined()
	}
	if in.overBudget {
		c.Warnf("some calls were not inlined: the module would grow out of proportion")
	}
	dropRemovedCode(c.M)
}

// removeInlined spares the sweep of functions a walk over all the copies.
func (in *inliner) removeInlined() {
	for _, n := range in.graph.calleesFirst {
		if !n.external && !n.recursive && !n.stays && !n.fn.Def.Removed() && in.Change("unused-functions") {
			n.fn.Remove()
		}
	}
}

func (in *inliner) calleeOf(call *ir.Inst) *callNode { return in.graph.nodeOf(call.Arg(0)) }

func (in *inliner) mayInline(n *callNode) bool {
	refused := n.fn.Def.Lits()[0]&spirv.FunctionControlDontInline != 0 && (!in.policy.ForceInline || onlyKills(n.fn))
	return len(n.fn.Blocks) > 0 && !n.recursive && !refused && (!in.onlyHandles || passesHandles(n.fn))
}

// moves tells whether the function can be taken apart for its only call.
func (in *inliner) moves(n *callNode) bool {
	return n.calls == 1 && !n.external && !n.stays && in.mayInline(n)
}

func passesHandles(f *ir.Function) bool {
	isHandle := func(value *ir.Inst) bool {
		if pointee := value.Pointee(); pointee != nil {
			return pointee.Has(ir.Opaque)
		}
		return value.Type.Has(ir.Opaque)
	}
	return isHandle(f.Def) || slices.ContainsFunc(f.Params, isHandle)
}

func (in *inliner) finish(n *callNode) {
	f := n.fn
	if n.finished = true; len(f.Blocks) == 0 {
		return
	}
	f.Analyze()
	for i := 0; i < len(f.Blocks); i++ { //nolint:intrange // Inlining appends blocks.
		// Going backwards, splitting a block at each call moves each instruction once.
		for call := ir.LastOf(ir.Calls, f.Blocks[i].Last); call != nil; {
			if in.wants(call) {
				call = ir.LastOf(ir.Calls, in.expand(call))
			} else {
				in.calleeOf(call).stays = true
				call = ir.LastOf(ir.Calls, call.Prev())
			}
		}
	}
	f.Analyze()
	if !in.policy.alone() {
		in.RunOn(f, in.policy, FixStorageClasses) // What is known of memory goes by the types of pointers.
	}
	if n.calls > 1 && in.mayInline(n) && !in.policy.alone() {
		if !in.policy.KeepCalls {
			in.RunOn(f, in.policy, MergeReturns)
		}
		settle(in.Context, f, in.policy, 1, allWork)
	}
}

// wants decides whether to inline a call. If so, the callee is left with at most one return, outside all constructs.
func (in *inliner) wants(call *ir.Inst) bool {
	n := in.calleeOf(call)
	callee, b := n.fn, call.Block
	if !in.mayInline(n) || callee == b.Fn || !n.finished && !in.moves(n) || losesQualifiers(call) && (!in.policy.ForceInline || !isRawCall(call)) {
		return false
	}
	if in.policy.KeepCalls && (n.calls > 1 || n.external) && !passesHandles(callee) && !isSmallerInline(n) {
		return false
	}
	callee.Analyze()
	if n.finished && callee.Size() > in.growthLeft { // Before any walk over a large callee.
		in.overBudget = true
		return false
	}
	if !hasOneReturn(callee) && !in.policy.alone() { // Some drivers crash on merged returns, so a list of passes must ask for them.
		in.RunOn(callee, in.policy, MergeReturns)
		in.RunOn(callee, in.policy, Restructure)
	}
	if !hasOneReturn(callee) || (b.InContinue || b.Continue == b) && !alwaysReturns(callee) {
		return false
	}
	if n.finished {
		in.growthLeft -= callee.Size()
	}
	return in.Change("inline-call")
}

// losesQualifiers tells whether a parameter is Volatile or Coherent where its argument is not.
func losesQualifiers(call *ir.Inst) bool {
	for i, param := range call.Callee().Params {
		if param.Flags&(ir.Volatile|ir.Coherent)&^call.Arg(1+i).Root().Flags != 0 {
			return true
		}
	}
	return false
}

// alwaysReturns tells whether f may stand in a continue construct, which all paths must leave by its back edge.
func alwaysReturns(f *ir.Function) bool {
	return !slices.ContainsFunc(f.Blocks, func(b *ir.Block) bool { return len(b.Succs) == 0 && !b.Last.Op.IsReturn() })
}

// expand replaces a call by its callee's body, and returns where the walk backwards through the call's block goes on.
func (in *inliner) expand(call *ir.Inst) (resume *ir.Inst) {
	in.checkCancelled()
	var unset []*ir.Inst
	loop := call.Block.InnermostLoop()
	if loop != nil {
		unset = in.unsetIn(in.calleeOf(call))
	}
	body := in.takeBody(call)
	for _, v := range unset { // Or it would keep its value from the turn before.
		in.M.Emit(call, spirv.OpStore, nil, in.cloner.Value(v), in.M.Undef(v.Pointee()))
	}
	inlineLocations(in.M, call, body)
	in.hoistVariables(call, body[0])
	var exit *ir.Block
	if i := slices.IndexFunc(body, func(b *ir.Block) bool { return b.Last.Op.IsReturn() }); i >= 0 {
		exit = body[i]
	}
	var result *ir.Inst
	if exit != nil && exit.Last.Op == spirv.OpReturnValue {
		result = exit.Last.Arg(0)
	}

	if len(body) == 1 && exit != nil {
		resume = call.Prev()
		hasCalls := exit.MayHold(ir.Calls)
		if exit.MoveBodyBefore(call); hasCalls {
			resume = call.Prev()
		}
	} else {
		if call.Block.IsLoop() {
			call.Block.SplitLoopHeader() // The call is now in a new block, which the walk will reach.
		}
		b := call.Block
		rest := b.SplitAfter(call.Prev())
		b.Jump(body[0])
		if exit != nil {
			exit.Jump(rest)
		}
		for _, added := range body {
			added.InContinue, added.Loop = added.InContinue || b.InContinue, cmp.Or(added.Loop, loop)
		}
		resume = b.Last
	}

	switch {
	case result != nil:
		in.M.Substitute(call, result)
	case call.Type.Op == spirv.OpTypeVoid:
		call.Remove()
	default:
		call.ReplaceWith(in.M.Placeholder(call.Type))
	}
	return resume
}

// unsetIn remembers unsetAtEntry for a function that is copied, and so changes no more.
func (in *inliner) unsetIn(n *callNode) []*ir.Inst {
	unset, known := in.unset[n]
	if !known {
		if unset = unsetAtEntry(n.fn, Scratch[firstStores](in.Context)); n.finished {
			in.unset[n] = unset
		}
	}
	return unset
}

// takeBody puts the callee's blocks, or a copy, into the caller, with arguments in place of parameters.
func (in *inliner) takeBody(call *ir.Inst) []*ir.Block {
	callee, caller := call.Callee(), call.Block.Fn
	move := !in.calleeOf(call).finished
	in.cloner.Reset(in.M)
	for i, param := range callee.Params {
		arg := call.Arg(1 + i)
		if param.Has(ir.NonUniform) && !arg.Has(ir.NonUniform) {
			arg = in.M.Emit(call, spirv.OpCopyObject, arg.Type, arg)
			arg.Flags |= ir.NonUniform
		}
		if move {
			param.ReplaceWith(arg)
		} else {
			in.cloner.Map(param, arg)
		}
	}
	if !move {
		return in.cloner.Clone(caller, callee.Blocks)
	}
	body := callee.Blocks
	callee.Remove()
	caller.Adopt(body)
	in.calleeOf(call).finished = true
	return body
}

// hoistVariables moves an inlined body's variables to the caller's entry. An
// initializer takes effect at every call, so it becomes a store.
func (in *inliner) hoistVariables(call *ir.Inst, entry *ir.Block) {
	for v := range entry.All() {
		if v.Op != spirv.OpVariable && v.Op != spirv.OpUntypedVariableKHR {
			break
		}
		if n := v.NumArgs(); v.Op == spirv.OpVariable && n == 1 || n == 2 {
			in.M.Emit(call, spirv.OpStore, nil, v, v.Arg(n-1)).Loc = v.Loc
			in.M.SetArgs(v, v.Args()[:n-1]...)
		}
		call.Block.Fn.Entry().First.InsertBefore(v)
	}
}

// isRawCall tells whether a call passes a copy of a handle, or a look-alike type, and so is invalid until
// it is inlined. In HLSL it is the resource that is coherent or not, whatever a parameter says.
func isRawCall(call *ir.Inst) bool {
	for i, param := range call.Callee().Params {
		if call.Arg(1+i).Type != param.Type || param.PointsIntoFunction() && param.Pointee().Has(ir.Opaque) {
			return true
		}
	}
	return false
}
