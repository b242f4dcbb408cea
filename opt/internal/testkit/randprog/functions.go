package randprog

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// maxCost is the number of executed statements beyond which a function makes no more calls.
const maxCost = 300

type function struct {
	value      // With the type of the result.
	parameters []value
	cost       int // At most this many statements run in one call.
	called     bool
}

// body is the state of the function that is being generated.
type body struct {
	point
	surroundings
	function        *function
	percentInMemory int
	hash            variable
	variables       []variable // Those that any statement may set.
	nested          int        // How many more nested statements the outermost one may have.
}

// surroundings is what the enclosing constructs allow.
type surroundings struct {
	loopMerge, loopContinue, switchMerge *target

	depth      int
	turns      int  // How often the code can run in one call.
	inContinue bool // In a continue construct, which nothing may leave early.
	straight   bool // In a loop header, which is one block.
}

func (g *generator) callee(seeds []uint64) *function {
	g.reseed(seeds[0] + uint64(len(g.functions))<<32)
	var parameters []*typ
	for i := range g.below(4) {
		t := g.someType()
		switch choice := g.below(8); {
		case choice < 2 && i > 0:
			t = parameters[i-1]
		case choice < 5:
			t = g.Pointer(spirv.StorageClassFunction, t)
		case choice < 6:
			private, _ := pickWhere(g, g.shared, func(f fact) bool { return f.Type.Class == spirv.StorageClassPrivate })
			t = private.Type
		}
		parameters = append(parameters, t)
	}
	control := pick[uint32](g, 0, 0, 0, 0, spirv.FunctionControlInline, spirv.FunctionControlDontInline)
	g.open(pick(g, g.Void(), g.u32, g.Bool(), g.someType(), g.someType()), control, parameters...)
	g.declareVariables()
	for _, seed := range seeds {
		g.outermost(seed)
	}
	return g.finish()
}

func (g *generator) main(seeds []uint64) value {
	g.open(g.Void(), spirv.FunctionControlNone)
	for _, pointer := range g.unset {
		g.Store(pointer, g.constant(pointer.Type.Element))
	}
	g.declareVariables()
	for i, seed := range seeds {
		g.outermost(seed)
		for _, f := range slices.Backward(g.functions) {
			if g.live() && !f.called && g.oneIn(len(seeds)-i) {
				g.callStatement(f)
			}
		}
	}
	return g.finish().value
}

func (g *generator) open(result *typ, control uint32, parameters ...*typ) {
	id, args, entry := g.Function(result, control, parameters...)
	g.body = body{
		point:           point{label: entry, facts: slices.Clone(g.shared)},
		surroundings:    surroundings{turns: 1},
		function:        &function{value: id, parameters: args},
		percentInMemory: pick(g, 0, 50, 100),
	}
	for _, arg := range args {
		pointer := arg.Type.Kind == testmod.Pointer
		if pointer && g.oneIn(2) {
			g.Decorate(arg.ID, spirv.DecorationAliased)
		}
		// Twice, so that they are picked more often than globals.
		f := fact{value: arg, writable: pointer, declared: pointer}
		g.facts = append(g.facts, f, f)
	}
}

func (g *generator) declareVariables() {
	g.hash = g.newVariable(g.Uint(len(g.functions)))
	if g.oneIn(2) { // One that only this function uses, and that outlives the call.
		g.facts = append(g.facts, g.private())
	}
	for range g.between(2, 4) {
		t := g.someType()
		if len(g.variables) > 0 && g.oneIn(2) {
			t = g.variables[0].typ
		}
		v := g.newVariable(g.leaf(t))
		g.variables = append(g.variables, v)
		if v.inMemory() {
			g.Name(v.pointer.ID, "local")
			g.facts = append(g.facts, variableFact(v.pointer))
		}
	}
}

func (g *generator) outermost(seed uint64) {
	if g.live() {
		g.reseed(seed + uint64(len(g.functions))<<32)
		g.nested = g.between(2, 9)
		if g.oneIn(2) {
			g.construct()
		} else {
			g.statement()
		}
	}
}

func (g *generator) finish() *function {
	if g.live() {
		for _, v := range g.variables {
			g.observe(g.get(v))
		}
		for _, f := range g.facts {
			if f.declared && g.oneIn(3) {
				g.observe(g.Load(f.value))
			}
		}
		if g.oneIn(5) {
			g.selection(g.condition(), g.leave, g.leave)
		} else {
			g.leave()
		}
	}
	g.EndFunction()
	return g.function
}

// leave returns, after passing the hash on.
func (g *generator) leave() {
	switch t := g.function.Type; {
	case t == g.u32:
		result := g.expression(t, 1)
		g.end(spirv.OpReturnValue, []uint32{g.mix(g.get(g.hash), result).ID})
	case t.Kind == testmod.Void:
		g.publish()
		g.end(spirv.OpReturn, nil)
	default:
		result := g.expression(t, 1)
		g.publish()
		g.end(spirv.OpReturnValue, []uint32{result.ID})
	}
}

func (g *generator) kill() {
	g.publish()
	op := pick(g, spirv.OpKill, spirv.OpTerminateInvocation)
	if op == spirv.OpTerminateInvocation {
		g.Extension("SPV_KHR_terminate_invocation", spirv.Version16)
	}
	g.end(op, nil)
}

// publish mixes the hash into the results buffer.
func (g *generator) publish() {
	word := g.Chain(g.u32, g.results, g.Uint(0), g.Uint(g.below(resultWords)))
	g.Store(word, g.mix(g.Load(word), g.get(g.hash)))
}

// affordable picks a function to call, of any result type if result is nil.
func (g *generator) affordable(result *typ) (*function, bool) {
	return pickWhere(g, g.functions, func(f *function) bool {
		return (result == nil || f.Type == result) && g.function.cost+g.turns*f.cost <= maxCost
	})
}

func (g *generator) callStatement(f *function) {
	if result := g.call(f); result.Type.Kind != testmod.Void && !g.oneIn(8) {
		g.use(result)
	}
}

func (g *generator) call(f *function) value {
	f.called = true
	g.function.cost += g.turns * (f.cost + 1)
	operands := []value{f.value}
	for _, parameter := range f.parameters {
		operands = append(operands, g.argument(parameter.Type, operands[len(operands)-1]))
	}
	result := g.Op(spirv.OpFunctionCall, f.Type, operands...)
	for _, arg := range operands[1:] {
		if arg.Type.Kind == testmod.Pointer && g.oneIn(2) {
			g.observe(g.Load(arg))
		}
	}
	return result
}

func (g *generator) argument(t *typ, previous value) value {
	if t.Kind != testmod.Pointer {
		return g.expression(t, g.below(2))
	}
	if previous.Type == t && g.oneIn(2) {
		return previous
	}
	existing, ok := pickWhere(g, g.facts, func(f fact) bool { return f.declared && f.Type == t })
	if ok && (t.Class != spirv.StorageClassFunction || !g.oneIn(4)) {
		return existing.value
	}
	return g.temporary(g.leaf(t.Element))
}
