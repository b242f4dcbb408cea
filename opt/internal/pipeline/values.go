package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spvd/spvd/opt/internal/fold"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// This file has the actions of the flags that take a value. Each spells
// its value in one way, so that equal plans have equal strings.

func splitUpTo(p *Plan, flag, value string) error {
	if value == "" {
		return p.run(flag, optional, pass.Split)
	}
	limit, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return errors.New("the limit must be a whole number")
	}
	return p.run(fmt.Sprint("--scalar-replacement=", limit), optional, pass.SplitUpTo(int(limit)))
}

func narrowLoadsBelow(p *Plan, _, value string) (err error) {
	const usual = 0.9
	flag, share := "--reduce-load-size", usual
	if value != "" {
		if share, err = strconv.ParseFloat(value, 64); err != nil || !(share >= 0) {
			return errors.New("the share must be a number, 0 or more")
		}
	}
	if share != usual {
		flag = fmt.Sprintf("%s=%g", flag, share)
	}
	return p.run(flag, optional, pass.NarrowLoadsBelow(share))
}

func setDefaults(p *Plan, _, list string) error {
	values, err := parseValues(strings.Fields(list), ":")
	if err != nil {
		return err
	}
	return p.run("--set-spec-const-default-value="+spell(values, ":", " "), required, pass.SetDefaults(values))
}

func specialize(p *Plan, _, list string) error {
	values, err := parseValues(strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }), "=")
	if err != nil {
		return err
	}
	return p.run("--specialize="+spell(values, "=", ","), freezing, pass.Specialize(values))
}

func parseValues(pairs []string, joint string) (pass.SpecValues, error) {
	if len(pairs) == 0 {
		return nil, errors.New("the list is empty")
	}
	values := pass.SpecValues{}
	for _, pair := range pairs {
		number, value, _ := strings.Cut(pair, joint)
		id, err := strconv.ParseUint(number, 0, 32)
		switch {
		case err != nil || value == "":
			return nil, fmt.Errorf("%q is not ID%sVALUE, where ID is a number", pair, joint)
		case !pass.IsSpecValue(value):
			return nil, fmt.Errorf("%q is not a number, true or false", value)
		case values[uint32(id)] != "":
			return nil, fmt.Errorf("constant %d has two values", id)
		}
		values[uint32(id)] = value
	}
	return values, nil
}

func spell(values pass.SpecValues, joint, separator string) string {
	var pairs []string
	for _, id := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, fmt.Sprintf("%d%s%s", id, joint, values[id]))
	}
	return strings.Join(pairs, separator)
}

func skipPass(p *Plan, _, list string) error {
	for name := range strings.SplitSeq(list, ",") {
		if known := append(skippable(), fold.RuleNames()...); !slices.Contains(known, name) {
			return fmt.Errorf("no pass or rule that may be skipped is called %q%s", name, suggest(name, known))
		}
		p.Options.Skip, p.settings = append(p.Options.Skip, name), append(p.settings, "--skip-pass="+name)
	}
	return nil
}

func limitIDs(p *Plan, _, value string) error {
	limit, err := strconv.ParseUint(value, 0, 32)
	if err != nil || limit < ir.DefaultIDLimit {
		return fmt.Errorf("the bound must be a 32-bit number, at least %d", ir.DefaultIDLimit)
	}
	p.idLimit = uint32(limit)
	return nil
}

// environments has the newest minor version of SPIR-V that each target takes.
var environments = map[string]uint32{
	"spv1.0": 0, "spv1.1": 1, "spv1.2": 2, "spv1.3": 3, "spv1.4": 4, "spv1.5": 5, "spv1.6": 6,
	"vulkan1.0": 0, "vulkan1.1": 3, "vulkan1.1spv1.4": 4, "vulkan1.2": 5, "vulkan1.3": 6, "vulkan1.4": 6,
	"opengl4.0": 0, "opengl4.1": 0, "opengl4.2": 0, "opengl4.3": 0, "opengl4.5": 0,
	"opencl1.2": 0, "opencl2.0": 0, "opencl2.1": 0, "opencl2.2": 2,
	"opencl1.2embedded": 0, "opencl2.0embedded": 0, "opencl2.1embedded": 0, "opencl2.2embedded": 2,
}

// target goes by the longest start of name that is an environment, as spirv-opt does: scripts pass it "vulkan1.2spv1.5".
func target(p *Plan, _, name string) error {
	minor, known := environments[name]
	for end := len(name); !known && end > 0; end-- {
		minor, known = environments[name[:end]]
	}
	if !known {
		return fmt.Errorf("unknown environment %q: use one of %s", name, strings.Join(slices.Sorted(maps.Keys(environments)), ", "))
	}
	p.newest = spirv.Version10 | minor<<8
	return nil
}

func versionName(version uint32) string { return fmt.Sprintf("%d.%d", version>>16, version>>8&0xFF) }
