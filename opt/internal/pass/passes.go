package pass

import "github.com/spvd/spvd/opt/internal/ir"

// The passes that optimize. A name is what --skip-pass takes and what reports show.
var (
	Inline           = &Pass{Name: "inline", Module: func(c *Context) { inline(c, always) }}
	InlineOpaque     = &Pass{Name: "inline", Module: func(c *Context) { inline(c, never) }}
	MergeReturns     = &Pass{Name: "merge-returns", Function: mergeReturns}
	Localize         = &Pass{Name: "localize", Module: localize}
	Split            = splitWithin(usualSplitLimits)
	Promote          = promoteWithin(anyVariable)
	PromoteWhole     = promoteWithin(wholeVariables)
	PromoteSingle    = promoteWithin(singleStores)
	ConvertChains    = &Pass{Name: "convert-chains", Function: convertLocalChains}
	PropagateArrays  = &Pass{Name: "propagate-arrays", Function: propagateArrays}
	Simplify         = simplifyWith("simplify", foldValues|numberValues|forwardMemory|foldBranches)
	Fold             = &Pass{Name: "fold", Function: foldPlainly}
	LoopConstants    = &Pass{Name: "loop-constants", Function: findLoopConstants}
	FoldConstants    = Sequence("propagate-constants", LoopConstants, simplifyWith("fold", foldConstants|foldBranches))
	FoldBranches     = simplifyWith("fold-branches", foldBranches)
	NumberValues     = simplifyWith("number-values", numberValues)
	NumberInBlocks   = simplifyWith("number-values", numberValues|withinBlocks)
	ForwardStores    = simplifyWith("forward-stores", forwardMemory|withinBlocks)
	JoinChains       = foldOnly("join-chains")
	TrimLanes        = &Pass{Name: "trim-lanes", Function: func(c *Context, f *ir.Function) { trimLanes(c, f, false) }}
	TrimInserts      = &Pass{Name: "trim-lanes", Function: func(c *Context, f *ir.Function) { trimLanes(c, f, true) }}
	Sweep            = &Pass{Name: "sweep", Function: sweep}
	Restructure      = &Pass{Name: "restructure", Function: restructure}
	DissolveSwitches = &Pass{Name: "restructure", Function: dissolveSwitches}
	MergeBlocks      = &Pass{Name: "merge-blocks", Function: mergeBlocks}
	ConvertIfs       = &Pass{Name: "convert-ifs", Function: convertIfs}
	Unroll           = &Pass{Name: "unroll", Function: unroll}
	PassByValue      = &Pass{Name: "pass-by-value", Module: passByValue}
	UnifyConstants   = &Pass{Name: "unify-constants", Module: unifyConstants}
	SweepFunctions   = &Pass{Name: "sweep-functions", Module: sweepFunctions}
	SweepGlobals     = SweepGlobalsIf(func(*ir.Inst) bool { return true })
)

// Sequence returns a pass that runs others in order.
func Sequence(name string, passes ...*Pass) *Pass {
	return &Pass{Name: name, Sequence: true, Module: func(c *Context) {
		for _, p := range passes {
			c.Run(p)
		}
	}}
}

func unifyConstants(c *Context) {
	if c.rewrite("unify") {
		c.M.UnifyConstants()
	}
}
