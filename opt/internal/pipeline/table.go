package pipeline

import "github.com/spvd/spvd/opt/internal/pass"

// flags lists every flag, in the order of the help text.
var flags = []flag{
	{"-O", "", "Optimize for speed.", runs(pass.Optimize)},
	{"-Os", "", "Optimize for size. The result is never larger than the input.", shrink},

	{"--ccp", "", "Propagate constants, through branches too.", runs(pass.FoldConstants)},
	{"--combine-access-chains", "", "Join an access chain with the chain that it indexes.", runs(pass.JoinChains)},
	{"--copy-propagate-arrays", "", "Read a local copy of an array from the original.", runs(pass.PropagateArrays)},
	{"--eliminate-dead-branches", "", "Fold branches on constants, and remove what cannot run.", runs(pass.FoldBranches, pass.Restructure)},
	{"--eliminate-dead-code-aggressive", "", "Remove all that cannot change the outputs.", runs(pass.Sweep, pass.SweepFunctions, pass.SweepGlobals)},
	{"--eliminate-dead-functions", "", "Remove functions that nothing calls.", runs(pass.SweepFunctions)},
	{"--if-conversion", "", "Turn short selections into OpSelect.", runs(pass.ConvertIfs)},
	{"--inline-entry-points-exhaustive", "", "Inline all calls.", runs(pass.Inline)},
	{"--inline-entry-points-opaque", "", "Inline the calls that pass images, samplers or other handles.", runs(pass.InlineOpaque)},
	{"--local-redundancy-elimination", "", "Reuse equal values within each block.", runs(pass.NumberInBlocks)},
	{"--loop-unroll", "", "Unroll loops that have the Unroll hint and a constant count.", runs(pass.Unroll)},
	{"--merge-blocks", "", "Join each block with a successor that only it leads to.", runs(pass.MergeBlocks)},
	{"--merge-return", "", "Give each function one return.", runs(pass.MergeReturns)},
	{"--private-to-local", "", "Make Private variables local to entry points.", runs(pass.Localize)},
	{"--reduce-load-size", "", "Load only the members of an aggregate that are used.", runs(pass.NarrowLoads)},
	{"--redundancy-elimination", "", "Reuse equal values across blocks.", runs(pass.NumberValues)},
	{"--scalar-replacement", "[=N]", "Split local structs and arrays of at most N members (100; 0 for any).", splitUpTo},
	{"--simplify-instructions", "", "Apply the folding rules.", runs(pass.Fold)},
	{"--ssa-rewrite", "", "Turn local variables into SSA values.", runs(pass.Promote)},
	{"--unify-const", "", "Keep one of each constant.", runs(pass.UnifyConstants)},
	{"--vector-dce", "", "Remove work on lanes that nothing uses.", runs(pass.TrimLanes)},

	{"--fast-math", "", "Allow the rewrites that change floats as far as Vulkan permits.", sets(func(p *Plan) *bool { return &p.Options.FastMath })},
	{"--preserve-bindings", "", "Keep unused resources.", sets(func(p *Plan) *bool { return &p.Options.PreserveBindings })},
	{"--preserve-interface", "", "Keep all that an entry point lists.", sets(func(p *Plan) *bool { return &p.Options.PreserveInterface })},
	{"--preserve-spec-constants", "", "Keep unused specialization constants.", sets(func(p *Plan) *bool { return &p.Options.PreserveSpecConstants })},
	{"--validate-after-all", "", "Verify the module after each pass.", sets(func(p *Plan) *bool { return &p.validateAfterAll })},
}
