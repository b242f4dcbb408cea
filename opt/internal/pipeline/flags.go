// Package pipeline reads the optimizer's flags and runs the passes that they name.
package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Plan is what a list of flags asks for.
type Plan struct {
	Options pass.Options

	steps            []step
	form             form
	settings         []string // The flags, other than passes, that bear on what passes do.
	idLimit          uint32
	newest           uint32 // The last version of SPIR-V that the target takes.
	freezes          bool
	skipValidation   bool
	raw              bool // The input may be an HLSL compiler's, before legalization.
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
	usage string // The name and, as help shows it, any value: in brackets if it is optional.
	help  string
	apply action
}

// name returns the flag without its value, and value the rest.
func (f flag) name() string {
	name, _, _ := strings.Cut(f.usage, "=")
	return strings.TrimSuffix(name, "[")
}

func (f flag) value() string { return f.usage[len(f.name()):] }

// action adds a flag to a plan. It gets the whole argument, and the part after "=".
type action = func(p *Plan, flag, value string) error

// sets returns the action of a flag that turns on a setting which bears on what passes do.
func sets(setting func(*Plan) *bool) action {
	return func(p *Plan, flag, _ string) error {
		*setting(p), p.settings = true, append(p.settings, flag)
		return nil
	}
}

// does returns the action of a flag that has no value, and that String accounts for by itself.
func does(change func(*Plan)) action {
	return func(p *Plan, _, _ string) error {
		change(p)
		return nil
	}
}

// Parse reads flags, each with any value after "=".
func Parse(arguments []string) (*Plan, error) {
	p := &Plan{idLimit: ir.DefaultIDLimit, newest: spirv.Version16}
	for _, argument := range arguments {
		if err := p.add(argument); err != nil {
			return nil, err
		}
	}
	if p.skipValidation {
		p.newest = spirv.Version16
	}
	return p, nil
}

func (p *Plan) add(argument string) error {
	name, value, hasValue := strings.Cut(argument, "=")
	f, known := flagNamed(name)
	switch {
	case !known && slices.Contains(refused, name):
		return fmt.Errorf("%s is a flag of spirv-opt that spvd does not implement", name)
	case !known:
		return fmt.Errorf("unknown flag %q%s", name, suggest(name, flagNames()))
	case hasValue && f.value() == "":
		return fmt.Errorf("%s takes no value", name)
	case value == "" && (hasValue || strings.HasPrefix(f.value(), "=")):
		return fmt.Errorf("%s needs a value: %s%s", name, name, f.value())
	}
	if err := f.apply(p, f.name()+argument[len(name):], value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// flags yields all that do something, in the order of the help text.
func flags(yield func(flag) bool) {
	for _, f := range levels {
		if !yield(f) {
			return
		}
	}
	for _, r := range passes {
		if r.usage != "" && !yield(r.flag()) {
			return
		}
	}
	slices.Values(settings)(yield)
}

// flagNamed follows an alias to the flag that it stands for. It searches, since
// to build a map would take as long as to decode a small module.
func flagNamed(name string) (_ flag, known bool) {
	for _, a := range aliases {
		if a.name == name {
			name = a.meaning
		}
	}
	for f := range flags {
		if f.name() == name {
			return f, true
		}
	}
	return flag{usage: name, apply: does(func(*Plan) {})}, slices.Contains(idle, name)
}

// flagNames returns those that are accepted, sorted, and then those that are refused.
func flagNames() []string {
	names := slices.Clone(idle)
	for _, a := range aliases {
		names = append(names, a.name)
	}
	for f := range flags {
		names = append(names, f.name())
	}
	slices.Sort(names)
	return append(names, refused...)
}

// suggest returns a question that offers the known word nearest to a mistyped one, or "" if none is near.
func suggest(word string, known []string) (question string) {
	const longest = 100
	bare := func(s string) string { return strings.ToLower(strings.TrimLeft(s, "-")) }
	word = bare(word[:min(len(word), longest)])
	best := 2 + len(word)/4
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(word, bare(candidate))
		if len(word) > 4 && strings.Contains(candidate, word) {
			distance = min(distance, 2)
		}
		if distance < best {
			best, question = distance, fmt.Sprintf("; did you mean %s?", candidate)
		}
	}
	return question
}

// String returns the flags that can change the result or make it an error: the settings
// sorted, the passes in order, and then the flags of form. Parse reads them back to an equal plan.
func (p *Plan) String() string {
	var parts []string
	if len(p.steps) > 0 {
		parts = slices.Clone(p.settings)
	} else if p.raw {
		parts = []string{"--before-hlsl-legalization"}
	}
	if p.idLimit != ir.DefaultIDLimit {
		parts = append(parts, fmt.Sprintf("--max-id-bound=%d", p.idLimit))
	}
	if p.newest != spirv.Version16 {
		parts = append(parts, "--target-env=spv"+versionName(p.newest))
	}
	slices.Sort(parts)
	parts = slices.Compact(parts)
	for _, s := range p.steps {
		parts = append(parts, s.flag)
	}
	for i, part := range parts {
		if strings.ContainsAny(part, " \"") {
			parts[i] = strconv.Quote(part)
		}
	}
	return strings.Join(append(parts, p.form.flags()...), " ")
}

// Reports tells whether the flags ask for Result.Report.
func (p *Plan) Reports() bool { return p.printAll || p.Options.Timed }

// Help describes all flags.
func Help() string {
	var help strings.Builder
	for f := range flags {
		fmt.Fprintf(&help, "  %s\n", f.usage)
		for _, a := range aliases {
			if a.meaning == f.name() {
				fmt.Fprintf(&help, "  %s\n", a.name)
			}
		}
		fmt.Fprintf(&help, "      %s\n", f.help)
	}
	fmt.Fprintf(&help, "  %s\n      No effect: these relax checks that spvd does not make.\n", strings.Join(idle, "\n  "))
	return help.String()
}
