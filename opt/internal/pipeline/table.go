package pipeline

import (
	"github.com/spvd/spvd/opt/internal/descriptor"
	"github.com/spvd/spvd/opt/internal/device"
	"github.com/spvd/spvd/opt/internal/hlsl"
	"github.com/spvd/spvd/opt/internal/layout"
	"github.com/spvd/spvd/opt/internal/memorymodel"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/precision"
	"github.com/spvd/spvd/opt/internal/robust"
	"github.com/spvd/spvd/opt/internal/tune"
)

// passes lists every pass: its place in -O, which runs them in this order, and its flag.
// A flag runs its pass alone, and so under a narrower policy than -O does.
var passes = []row{
	{atStart, pass.UnifyConstants, optional, "--unify-const", "Keep one of each constant."},
	{atStart | forSize, pass.SweepFunctions, optional, "--eliminate-dead-functions", "Remove functions that nothing calls."},
	{atStart, pass.FixStorageClasses, repairing, "--fix-storage-class", "Give pointers and values the types that follow from their variables."},
	{atStart | forSize, pass.PassByValue, optional, "", ""},
	{atStart, pass.Inline, optional, "--inline-entry-points-exhaustive", "Inline all calls, but those to functions that return early: --merge-return mends those."},
	{atStart, pass.SweepFunctions, optional, "", ""},
	{atStart, pass.Localize, optional, "--private-to-local", "Make Private variables local to entry points."},

	{inRound, pass.Split, made(splitUpTo), "--scalar-replacement[=N]", "Split local structs and arrays of at most N members; 0 means any. Without N, the limit is 100 for those that are copied whole."},
	{inRound, pass.Promote, optional, "", ""},
	{inRound, pass.Simplify, optional, "", ""},
	{inRound, pass.Sweep, optional, "", ""},
	{inRound, pass.Restructure, optional, "", ""},
	{inRound, pass.MergeBlocks, optional, "--merge-blocks", "Join each block with a successor that only it leads to."},
	{inRound, pass.ConvertIfs, optional, "--if-conversion", "Turn short selections into OpSelect."},
	{inRound, pass.Unroll, optional, "--loop-unroll", "Unroll loops that have the Unroll hint and a constant count."},
	{inRound, pass.PropagateArrays, optional, "--copy-propagate-arrays", "Read a local copy of an array from the original."},

	{toPolish | forSpeed, pass.NestBreaks, optional, "", ""},
	{toPolish, pass.TrimLanes, optional, "--vector-dce", "Remove work on lanes and members that nothing uses."},
	{toPolish, pass.LoopConstants, optional, "", ""},

	{atEnd, pass.SweepFunctions, optional, "", ""},
	{atEnd | forSpeed, pass.OnFunctions("hoist-costly", tune.HoistCostly), optional, "", ""},
	{atEnd | forSpeed, pass.OnFunctions("sink-work", tune.SinkWork), optional, "", ""},
	{atEnd | forSize, pass.DropMembers, optional, "--eliminate-dead-members", "Remove unused members of structs. The others keep their offsets."},
	{atEnd, pass.SweepGlobals, optional, "", ""},

	{never, pass.FoldConstants, optional, "--ccp", "Propagate constants, through branches too."},
	{never, decoding, optional, "--cfg-cleanup", "Remove unreachable blocks."},
	{never, pass.JoinChains, optional, "--combine-access-chains", "Join an access chain with the chain that it indexes."},
	{never, pass.ConvertChains, optional, "--convert-local-access-chains", "Turn accesses to local variables at constant indexes into extracts and inserts."},
	{never, pass.Sequence("dead-branches", pass.FoldBranches, pass.DissolveSwitches), optional, "--eliminate-dead-branches", "Fold branches on constants, and remove what cannot run."},
	{never, pass.Sequence("sweep-all", pass.Sweep, pass.SweepFunctions, pass.SweepGlobals), optional, "--eliminate-dead-code-aggressive", "Remove all that cannot change the outputs."},
	{never, pass.SweepConstants, optional, "--eliminate-dead-const", "Remove unused constants."},
	{never, pass.TrimInserts, optional, "--eliminate-dead-inserts", "Remove inserts that nothing reads."},
	{never, pass.SweepVariables, optional, "--eliminate-dead-variables", "Remove global variables that nothing mentions."},
	{never, pass.ForwardStores, optional, "--eliminate-local-single-block", "Forward stores and loads to later loads in their block."},
	{never, pass.PromoteSingle, optional, "--eliminate-local-single-store", "Replace loads of local variables that are stored once, where that needs no phi."},
	{never, pass.InlineOpaque, optional, "--inline-entry-points-opaque", "Inline the calls that pass images, samplers or other handles."},
	{never, pass.NumberInBlocks, optional, "--local-redundancy-elimination", "Reuse equal values within each block."},
	{never, pass.Hoist, optional, "--loop-invariant-code-motion", "Compute before a loop what is the same in each iteration."},
	{never, pass.MergeReturns, optional, "--merge-return", "Give each function one return."},
	{never, nil, made(narrowLoadsBelow), "--reduce-load-size[=SHARE]", "Load members in place of an aggregate of which less than SHARE (0.9) is used."},
	{never, pass.NumberValues, optional, "--redundancy-elimination", "Reuse equal values across blocks."},
	{never, pass.Deduplicate, optional, "--remove-duplicates", "Keep one of each type, decoration, capability, extension and import."},
	{never, pass.TrimInterfaces, optional, "--remove-unused-interface-variables", "Make each entry point list only the variables that it uses."},
	{never, pass.Fold, optional, "--simplify-instructions", "Apply the folding rules."},
	{never, pass.PromoteWhole, optional, "--ssa-rewrite", "Turn local variables that are only accessed whole into SSA values."},
	{never, pass.TrimCapabilities, optional, "--trim-capabilities", "Remove capabilities and extensions that nothing needs."},
	{never, pass.WrapKills, optional, "--wrap-opkill", "Move OpKill into a function of its own where it keeps a call from being inlined."},
	{never, pass.OnModule("sink", tune.SinkLoads), optional, "--code-sink", "Move loads and access chains down to where they are used."},
	{never, pass.OnFunctions("reduce-strength", tune.ReduceStrength), optional, "--strength-reduction", "Multiply integers by powers of two with shifts."},
	{never, pass.OnModule("allow-inlining", tune.AllowInlining), required, "--remove-dont-inline", "Remove the DontInline hint from every function."},

	{never, hlsl.FixInterpolation, required, "--interpolate-fixup", "Make InterpolateAt* take the pointer to an input in place of its value."},
	{never, hlsl.FixForwardRefs, required, "--fix-opextinst-opcodes", "Use OpExtInstWithForwardRefsKHR just where it is needed."},
	{never, pass.OnModule("flatten-descriptor-arrays", descriptor.Flatten), required, "--legalize-multidim-array", "Make one array of an array of arrays of resources."},
	{never, pass.OnModule("split-descriptors", descriptor.Split), required, "--descriptor-scalar-replacement", "Give each member of an array or struct of resources its own binding."},
	{never, pass.OnModule("split-descriptors", descriptor.SplitArrays), required, "--descriptor-array-scalar-replacement", "Do that for arrays only."},
	{never, pass.OnModule("split-descriptors", descriptor.SplitStructs), required, "--descriptor-composite-scalar-replacement", "Do that for structs, and arrays of them, only."},
	{never, pass.OnModule("upgrade-memory-model", memorymodel.Upgrade), required, "--upgrade-memory-model", "Change the memory model from GLSL450 to Vulkan."},

	{never, pass.OnFunctions("fix-arguments", hlsl.FixArguments), repairing, "--fix-func-call-param", "Pass a copy in place of an access chain, which no call may take."},
	{never, pass.OnModule("spread-volatile", device.SpreadVolatile), required, "--spread-volatile-semantics", "Make Volatile the built-ins that can change while an invocation runs."},
	{never, pass.OnModule("switch-on-indexes", descriptor.SwitchOnIndexes), required, "--replace-desc-array-access-using-var-index", "Turn each variable index into an array of resources into a switch."},
	{never, nil, made(combineSamplers), `--convert-to-sampled-image="SET:BINDING ..."`, "Make combined image samplers of the images with these bindings."},
	{never, pass.OnModule("separate-samplers", descriptor.Separate), required, "--split-combined-image-sampler", "Make an image and a sampler of each combined image sampler."},
	{never, pass.OnModule("resolve-bindings", descriptor.ResolveConflicts), required, "--resolve-binding-conflicts", "Raise bindings until no entry point uses two resources with the same one."},
	{never, nil, made(switchSet), "--switch-descriptorset=FROM:TO", "Move the resources of one descriptor set to another."},
	{never, nil, made(packStruct), "--struct-packing=NAME:RULE", "Give the members of a struct the offsets of a rule, such as std430."},
	{never, pass.OnModule("trim-inputs", layout.TrimInputs), required, "--eliminate-dead-input-components", "Cut the unused end from each array among a vertex shader's inputs."},
	{never, pass.OnModule("relax-floats", precision.Relax), required, "--relax-float-ops", "Mark the operations on 32-bit floats as RelaxedPrecision."},
	{never, pass.OnModule("relaxed-to-half", precision.ToHalf), required, "--convert-relaxed-to-half", "Do RelaxedPrecision arithmetic in 16-bit floats."},
	{never, pass.OnModule("clamp-indexes", robust.ClampIndexes), required, "--graphics-robust-access", "Clamp each index to the array, matrix or vector that it indexes."},
	{never, nil, made(setReconvergence), "--modify-maximal-reconvergence=add|remove", "Give every entry point maximal reconvergence, or take it away."},
	{never, pass.OnModule("replace-invalid-ops", device.ReplaceInvalidOps), required, "--replace-invalid-opcode", "Remove the derivatives and barriers that the shader's stage does not have."},
	{never, pass.OnModule("replace-amd", device.ReplaceAMD), required, "--amd-ext-to-khr", "Replace the instructions of three AMD extensions by ones that every vendor has."},

	{never, nil, made(setDefaults), `--set-spec-const-default-value="ID:VALUE ..."`, "Give specialization constants other default values."},
	{never, pass.Freeze, freezing, "--freeze-spec-const", "Make each specialization constant a constant with its default value."},
	{never, pass.FoldSpecConstants, freezing, "--fold-spec-const-op-composite", "Evaluate specialization operations and composites whose operands are constants."},
	{never, nil, made(specialize), "--specialize=ID=VALUE,...", "Set, freeze and fold these specialization constants, and leave the others."},
	{never, decoding, required, "--flatten-decorations", "Replace decoration groups by plain decorations."},
	// Parts of the above that --skip-pass can name.
	{never, pass.FoldBranches, optional, "", ""},
}

// decoding is the pass of a flag whose job every run does.
var decoding = pass.Sequence("decode")

// levels are the flags that stand for many passes of the table.
var levels = []flag{
	{"-O", "Optimize for speed.", does(func(p *Plan) { p.steps = append(p.steps, step{flag: "-O", ways: []*pass.Pass{Optimize}}) })},
	{"-Os", "Optimize for size. The result is never larger than the input.", does(func(p *Plan) { p.steps = append(p.steps, step{flag: "-Os", ways: Shrink}) })},
	{"--legalize-hlsl", "Make the raw output of an HLSL compiler valid for Vulkan.", func(p *Plan, flag, _ string) error {
		return p.run(flag, repairing, hlsl.Legalize(passesAt(inRound, false)))
	}},
}

// settings are the flags that run no pass.
var settings = []flag{
	{"--strip-debug", "Remove names, sources, lines and DebugInfo.", does(func(p *Plan) { p.form.stripDebug = true })},
	{"--strip-nonsemantic", "Remove non-semantic instructions, and decorations for reflection.", does(func(p *Plan) { p.form.stripNonSemantic = true })},
	{"--compact-ids", "Number the ids from 1, without gaps.", does(func(p *Plan) { p.form.numbering = compactIDs })},
	{"--canonicalize-ids", "Number the ids by content, so that similar modules compress well in one archive. Each by itself compresses worse.", does(canonicalize)},
	{"--fast-math", "Allow the rewrites that change floats as far as Vulkan permits.", sets(func(p *Plan) *bool { return &p.Options.FastMath })},
	{"--preserve-bindings", "Keep unused resources.", sets(func(p *Plan) *bool { return &p.Options.PreserveBindings })},
	{"--preserve-interface", "Keep all that an entry point lists.", sets(func(p *Plan) *bool { return &p.Options.PreserveInterface })},
	{"--preserve-spec-constants", "Keep unused specialization constants.", sets(func(p *Plan) *bool { return &p.Options.PreserveSpecConstants })},
	{"--skip-pass=NAME,...", "Leave out these passes or folding rules, to work round a driver's fault.", skipPass},
	{"--target-env=ENV", "Refuse a module whose version of SPIR-V is too new for ENV, such as vulkan1.1.", target},
	{"--skip-validation", "Do not check the version against --target-env. The other checks are always made.", does(func(p *Plan) { p.skipValidation = true })},
	{"--before-hlsl-legalization", "Accept the mismatched types in the raw output of an HLSL compiler.", sets(func(p *Plan) *bool { return &p.raw })},
	{"--max-id-bound=N", "Allow the result an id bound of N (4194303).", limitIDs},
	{"--validate-after-all", "Verify the module after each pass.", sets(func(p *Plan) *bool { return &p.validateAfterAll })},
	{"--print-all", "Print the module before each pass and after the last.", does(func(p *Plan) { p.printAll = true })},
	{"--time-report", "Print how long each pass took.", does(func(p *Plan) { p.Options.Timed = true })},
}

// aliases are flags whose job another flag does.
var aliases = []struct{ name, meaning string }{
	{"--eliminate-insert-extract", "--simplify-instructions"},
	{"--eliminate-local-multi-store", "--ssa-rewrite"},
	{"--relax-logical-pointer", "--before-hlsl-legalization"},
	{"--strip-reflect", "--strip-nonsemantic"},
}

// idle flags relax checks of spirv-opt's validator that are not made here.
var idle = []string{
	"--relax-block-layout",
	"--relax-struct-store",
	"--scalar-block-layout",
	"--skip-block-layout",
	"--uniform-buffer-standard-layout",
	"--workgroup-scalar-block-layout",
}

// refused flags are spirv-opt's, and are not implemented here.
var refused = []string{
	"--loop-fission",
	"--loop-fusion",
	"--loop-peeling",
	"--loop-peeling-threshold",
	"--loop-unroll-partial",
	"--loop-unswitch",
	"--workaround-1209",
}
