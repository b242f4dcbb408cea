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

// flags lists every flag that does something, in the order of the help text.
var flags = []flag{
	{"-O", "", "Optimize for speed.", runs(pass.Optimize)},
	{"-Os", "", "Optimize for size. The result is never larger than the input.", does(shrink)},

	{"--ccp", "", "Propagate constants, through branches too.", runs(pass.FoldConstants)},
	{"--cfg-cleanup", "", "Remove unreachable blocks.", runs()}, // Decoding does that.
	{"--combine-access-chains", "", "Join an access chain with the chain that it indexes.", runs(pass.JoinChains)},
	{"--convert-local-access-chains", "", "Turn accesses to local variables at constant indexes into extracts and inserts.", runs(pass.ConvertChains)},
	{"--copy-propagate-arrays", "", "Read a local copy of an array from the original.", runs(pass.PropagateArrays)},
	{"--eliminate-dead-branches", "", "Fold branches on constants, and remove what cannot run.", runs(pass.FoldBranches, pass.DissolveSwitches)},
	{"--eliminate-dead-code-aggressive", "", "Remove all that cannot change the outputs.", runs(pass.Sweep, pass.SweepFunctions, pass.SweepGlobals)},
	{"--eliminate-dead-const", "", "Remove unused constants.", runs(pass.SweepConstants)},
	{"--eliminate-dead-functions", "", "Remove functions that nothing calls.", runs(pass.SweepFunctions)},
	{"--eliminate-dead-inserts", "", "Remove inserts that nothing reads.", runs(pass.TrimInserts)},
	{"--eliminate-dead-members", "", "Remove unused members of structs. The others keep their offsets.", runs(pass.DropMembers)},
	{"--eliminate-dead-variables", "", "Remove global variables that nothing mentions.", runs(pass.SweepVariables)},
	{"--eliminate-local-single-block", "", "Forward stores and loads to later loads in their block.", runs(pass.ForwardStores)},
	{"--eliminate-local-single-store", "", "Replace loads of local variables that are stored once, where that needs no phi.", runs(pass.PromoteSingle)},
	{"--if-conversion", "", "Turn short selections into OpSelect.", runs(pass.ConvertIfs)},
	{"--inline-entry-points-exhaustive", "", "Inline all calls, but those to functions that return early: --merge-return mends those.", runs(pass.Inline)},
	{"--inline-entry-points-opaque", "", "Inline the calls that pass images, samplers or other handles.", runs(pass.InlineOpaque)},
	{"--local-redundancy-elimination", "", "Reuse equal values within each block.", runs(pass.NumberInBlocks)},
	{"--loop-invariant-code-motion", "", "Compute before a loop what is the same in each iteration.", runs(pass.Hoist)},
	{"--loop-unroll", "", "Unroll loops that have the Unroll hint and a constant count.", runs(pass.Unroll)},
	{"--merge-blocks", "", "Join each block with a successor that only it leads to.", runs(pass.MergeBlocks)},
	{"--merge-return", "", "Give each function one return.", runs(pass.MergeReturns)},
	{"--private-to-local", "", "Make Private variables local to entry points.", runs(pass.Localize)},
	{"--reduce-load-size", "[=SHARE]", "Load members in place of an aggregate of which less than SHARE (0.9) is used.", narrowLoadsBelow},
	{"--redundancy-elimination", "", "Reuse equal values across blocks.", runs(pass.NumberValues)},
	{"--remove-duplicates", "", "Keep one of each type, decoration, capability, extension and import.", runs(pass.Deduplicate)},
	{"--remove-unused-interface-variables", "", "Make each entry point list only the variables that it uses.", runs(pass.TrimInterfaces)},
	{"--scalar-replacement", "[=N]", "Split local structs and arrays of at most N members; 0 means any. Without N, the limit is 100 for those that are copied whole.", splitUpTo},
	{"--simplify-instructions", "", "Apply the folding rules.", runs(pass.Fold)},
	{"--ssa-rewrite", "", "Turn local variables that are only accessed whole into SSA values.", runs(pass.PromoteWhole)},
	{"--trim-capabilities", "", "Remove capabilities and extensions that nothing needs.", runs(pass.TrimCapabilities)},
	{"--unify-const", "", "Keep one of each constant.", runs(pass.UnifyConstants)},
	{"--vector-dce", "", "Remove work on lanes and members that nothing uses.", runs(pass.TrimLanes)},
	{"--wrap-opkill", "", "Move OpKill into a function of its own where it keeps a call from being inlined.", runs(pass.WrapKills)},
	{"--code-sink", "", "Move loads and access chains down to where they are used.", runs(onModule("sink", tune.Sink))},
	{"--strength-reduction", "", "Multiply integers by powers of two with shifts.", runs(onFunctions("reduce-strength", tune.ReduceStrength))},
	{"--remove-dont-inline", "", "Remove the DontInline hint from every function.", requires(onModule("allow-inlining", tune.AllowInlining))},

	{"--legalize-hlsl", "", "Make the raw output of an HLSL compiler valid for Vulkan.", repairs(hlsl.Legalize)},
	{"--fix-storage-class", "", "Give pointers and values the types that follow from their variables.", repairs(pass.FixStorageClasses)},
	{"--interpolate-fixup", "", "Make InterpolateAt* take the pointer to an input in place of its value.", requires(hlsl.FixInterpolation)},
	{"--fix-opextinst-opcodes", "", "Use OpExtInstWithForwardRefsKHR just where it is needed.", requires(hlsl.FixForwardRefs)},
	{"--legalize-multidim-array", "", "Make one array of an array of arrays of resources.", requires(onModule("flatten-descriptor-arrays", descriptor.Flatten))},
	{"--descriptor-scalar-replacement", "", "Give each member of an array or struct of resources its own binding.", requires(onModule("split-descriptors", descriptor.Split))},
	{"--descriptor-array-scalar-replacement", "", "Do that for arrays only.", requires(onModule("split-descriptors", descriptor.SplitArrays))},
	{"--descriptor-composite-scalar-replacement", "", "Do that for structs, and arrays of them, only.", requires(onModule("split-descriptors", descriptor.SplitStructs))},
	{"--upgrade-memory-model", "", "Change the memory model from GLSL450 to Vulkan.", requires(onModule("upgrade-memory-model", memorymodel.Upgrade))},

	{"--fix-func-call-param", "", "Pass a copy in place of an access chain, which no call may take.", repairs(onFunctions("fix-arguments", hlsl.FixArguments))},
	{"--spread-volatile-semantics", "", "Make Volatile the built-ins that can change while an invocation runs.", requires(onModule("spread-volatile", device.SpreadVolatile))},
	{"--replace-desc-array-access-using-var-index", "", "Turn each variable index into an array of resources into a switch.", requires(onModule("switch-on-indexes", descriptor.SwitchOnIndexes))},
	{"--convert-to-sampled-image", `="SET:BINDING ..."`, "Make combined image samplers of the images with these bindings.", combineSamplers},
	{"--split-combined-image-sampler", "", "Make an image and a sampler of each combined image sampler.", requires(onModule("separate-samplers", descriptor.Separate))},
	{"--resolve-binding-conflicts", "", "Raise bindings until no entry point uses two resources with the same one.", requires(onModule("resolve-bindings", descriptor.ResolveConflicts))},
	{"--switch-descriptorset", "=FROM:TO", "Move the resources of one descriptor set to another.", switchSet},
	{"--struct-packing", "=NAME:RULE", "Give the members of a struct the offsets of a rule, such as std430.", packStruct},
	{"--eliminate-dead-input-components", "", "Cut the unused end from each array among a vertex shader's inputs.", requires(onModule("trim-inputs", layout.TrimInputs))},
	{"--relax-float-ops", "", "Mark the operations on 32-bit floats as RelaxedPrecision.", requires(onModule("relax-floats", precision.Relax))},
	{"--convert-relaxed-to-half", "", "Do RelaxedPrecision arithmetic in 16-bit floats.", requires(onModule("relaxed-to-half", precision.ToHalf))},
	{"--graphics-robust-access", "", "Clamp each index to the array, matrix or vector that it indexes.", requires(onModule("clamp-indexes", robust.ClampIndexes))},
	{"--modify-maximal-reconvergence", "=add|remove", "Give every entry point maximal reconvergence, or take it away.", setReconvergence},
	{"--replace-invalid-opcode", "", "Remove the derivatives and barriers that the shader's stage does not have.", requires(onModule("replace-invalid-ops", device.ReplaceInvalidOps))},
	{"--amd-ext-to-khr", "", "Replace the instructions of three AMD extensions by ones that every vendor has.", requires(onModule("replace-amd", device.ReplaceAMD))},

	{"--set-spec-const-default-value", `="ID:VALUE ..."`, "Give specialization constants other default values.", setDefaults},
	{"--freeze-spec-const", "", "Make each specialization constant a constant with its default value.", freezes(pass.Freeze)},
	{"--fold-spec-const-op-composite", "", "Evaluate specialization operations and composites whose operands are constants.", freezes(pass.FoldSpecConstants)},
	{"--specialize", "=ID=VALUE,...", "Set, freeze and fold these specialization constants, and leave the others.", specialize},

	{"--strip-debug", "", "Remove names, sources, lines and DebugInfo.", does(func(p *Plan) { p.form.stripDebug = true })},
	{"--strip-nonsemantic", "", "Remove non-semantic instructions, and decorations for reflection.", does(func(p *Plan) { p.form.stripNonSemantic = true })},
	{"--compact-ids", "", "Number the ids from 1, without gaps.", does(func(p *Plan) { p.form.numbering = compactIDs })},
	{"--canonicalize-ids", "", "Number the ids by content, so that similar modules compress well in one archive. Each by itself compresses worse.", does(canonicalize)},
	{"--flatten-decorations", "", "Replace decoration groups by plain decorations.", requires()}, // Decoding does that.

	{"--fast-math", "", "Allow the rewrites that change floats as far as Vulkan permits.", sets(func(p *Plan) *bool { return &p.Options.FastMath })},
	{"--preserve-bindings", "", "Keep unused resources.", sets(func(p *Plan) *bool { return &p.Options.PreserveBindings })},
	{"--preserve-interface", "", "Keep all that an entry point lists.", sets(func(p *Plan) *bool { return &p.Options.PreserveInterface })},
	{"--preserve-spec-constants", "", "Keep unused specialization constants.", sets(func(p *Plan) *bool { return &p.Options.PreserveSpecConstants })},
	{"--skip-pass", "=NAME,...", "Leave out these passes or folding rules, to work round a driver's fault.", skipPass},
	{"--target-env", "=ENV", "Refuse a module whose version of SPIR-V is too new for ENV, such as vulkan1.1.", target},
	{"--skip-validation", "", "Do not check the version against --target-env. The other checks are always made.", does(func(p *Plan) { p.skipValidation = true })},
	{"--before-hlsl-legalization", "", "Accept the mismatched types in the raw output of an HLSL compiler.", sets(func(p *Plan) *bool { return &p.raw })},
	{"--max-id-bound", "=N", "Allow the result an id bound of N (4194303).", limitIDs},
	{"--validate-after-all", "", "Verify the module after each pass.", sets(func(p *Plan) *bool { return &p.validateAfterAll })},
	{"--print-all", "", "Print the module before each pass and after the last.", does(func(p *Plan) { p.printAll = true })},
	{"--time-report", "", "Print how long each pass took.", does(func(p *Plan) { p.Options.Timed = true })},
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

func shrink(p *Plan) { p.steps = append(p.steps, step{flag: "-Os", ways: pass.Shrink}) }
