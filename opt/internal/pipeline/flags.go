// Package pipeline reads the optimizer's flags and runs the passes that they name.
package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
)

// Plan is what a list of flags asks for.
type Plan struct {
	Options pass.Options

	steps            []step
	settings         []string // The flags, other than passes, that can change the result.
	idLimit          uint32
	printAll         bool
	validateAfterAll bool
}

// step is one flag that names passes.
type step struct {
	flag string
	// ways are passes of which one runs: that which leads to the smallest module.
	// Only -Os has more than one.
	ways []*pass.Pass
	// required is set where the flag changes the module's meaning or form, so that returning the input would be wrong.
	required bool
}

// flag is one of the optimizer's flags.
type flag struct {
	name  string
	value string // How help shows the value, if the flag takes one; in brackets if it is optional.
	help  string
	apply func(p *Plan, flag, value string) error
}

// runs returns the action of a flag that runs passes.
func runs(passes ...*pass.Pass) func(*Plan, string, string) error {
	return func(p *Plan, flag, _ string) error {
		p.steps = append(p.steps, step{flag: flag, ways: []*pass.Pass{pass.Sequence(flag, passes...)}})
		return nil
	}
}

// sets returns the action of a flag that turns on a setting which can change the result.
func sets(setting func(*Plan) *bool) func(*Plan, string, string) error {
	return func(p *Plan, flag, _ string) error {
		*setting(p), p.settings = true, append(p.settings, flag)
		return nil
	}
}

// Parse reads flags, each with any value after "=".
func Parse(arguments []string) (*Plan, error) {
	p := &Plan{idLimit: ir.DefaultIDLimit}
	for _, argument := range arguments {
		name, value, hasValue := strings.Cut(argument, "=")
		i := slices.IndexFunc(flags, func(f flag) bool { return f.name == name })
		switch {
		case i < 0:
			return nil, fmt.Errorf("unknown flag %q", name)
		case hasValue && flags[i].value == "":
			return nil, fmt.Errorf("%s takes no value", name)
		case !hasValue && flags[i].value != "" && flags[i].value[0] != '[':
			return nil, fmt.Errorf("%s needs a value: %s%s", name, name, flags[i].value)
		}
		if err := flags[i].apply(p, argument, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return p, nil
}

// String returns the flags that can change the result: the settings sorted, then the passes in order.
func (p *Plan) String() string {
	parts := slices.Compact(slices.Sorted(slices.Values(p.settings)))
	for _, s := range p.steps {
		parts = append(parts, s.flag)
	}
	for i, part := range parts {
		if strings.ContainsAny(part, " \"") {
			parts[i] = strconv.Quote(part)
		}
	}
	return strings.Join(parts, " ")
}

// Reports tells whether the flags ask for Result.Report.
func (p *Plan) Reports() bool { return p.printAll || p.Options.Timed }

// Help describes all flags.
func Help() string {
	var help strings.Builder
	for _, f := range flags {
		fmt.Fprintf(&help, "  %s%s\n      %s\n", f.name, f.value, f.help)
	}
	return help.String()
}

func splitUpTo(p *Plan, flag, value string) error {
	limit := pass.DefaultSplitLimit
	if flag != "--scalar-replacement" {
		n, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return errors.New("the limit must be a whole number")
		}
		limit = int(n)
	}
	return runs(pass.SplitUpTo(limit))(p, flag, "")
}

func shrink(p *Plan, flag, _ string) error {
	p.steps = append(p.steps, step{flag: flag, ways: pass.Shrink})
	return nil
}
