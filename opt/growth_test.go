package opt_test

import (
	"strings"
	"testing"

	"github.com/spvd/spvd/opt"
)

func TestGrowthIsInProportionToTheInput(t *testing.T) {
	const call = "OpFunctionCall %void %f@ %x %v0\n"
	for _, s := range []shape{
		{
			name: "calls that double at each level", n: 40, body: func(int) string { return "%r = OpFunctionCall %void %f0 %x %v0\n" },
			functions: func(n int) string {
				return repeat(n, helper("#", step+effect+"%r# = "+call+"%s# = "+call)) + helper("40", "")
			},
		},
		{name: "many variables in many loops", n: 600, body: func(n int) string {
			return repeat(n, "%y# = OpVariable %local Function") + repeat(n, "OpStore %y# %v0") + repeat(n, openLoop) +
				repeat(n, "%p# = OpLoad %uint %y#\n%q# = OpIMul %uint %p# %d#\nOpStore %y# %q#\nOpStore %out %q#") +
				strings.TrimLeft(nest(n, "", closeLoop), "\n")
		}},
	} {
		config, err := opt.ParseFlags("-O")
		if err != nil {
			t.Fatal(err)
		}
		input := s.module(t, s.n)
		const bytesPerInstruction, allowance = 28, 1 << 16
		if result, err := opt.Optimize(t.Context(), input, config); err != nil {
			t.Errorf("%s: %v", s.name, err)
		} else if len(result.Module) > allowance*bytesPerInstruction+32*len(input) {
			t.Errorf("%s: %d bytes became %d", s.name, len(input), len(result.Module))
		}
	}
}
