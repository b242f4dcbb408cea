package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spvd/spvd/opt/internal/descriptor"
	"github.com/spvd/spvd/opt/internal/device"
	"github.com/spvd/spvd/opt/internal/layout"
	"github.com/spvd/spvd/opt/internal/pass"
)

// This file has the actions of the flags that fit a module to a device or an application, and take a value.

// parsePair reads two numbers with a colon between them.
func parsePair(text string, base int) (first, second uint32, ok bool) {
	left, right, _ := strings.Cut(text, ":")
	a, errA := strconv.ParseUint(left, base, 32)
	b, errB := strconv.ParseUint(right, base, 32)
	return uint32(a), uint32(b), errA == nil && errB == nil
}

func switchSet(p *Plan, _, value string) error {
	from, to, ok := parsePair(value, 10)
	if !ok {
		return fmt.Errorf("%q is not FROM:TO, where both are numbers", value)
	}
	run := func(c *pass.Context) { descriptor.SwitchSet(c, from, to) }
	return p.run(fmt.Sprintf("--switch-descriptorset=%d:%d", from, to), required, pass.OnModule("switch-set", run))
}

func combineSamplers(p *Plan, _, list string) error {
	var slots []descriptor.Slot
	for pair := range strings.FieldsSeq(list) {
		set, binding, ok := parsePair(pair, 0)
		if !ok {
			return fmt.Errorf("%q is not SET:BINDING, where both are numbers", pair)
		}
		slots = append(slots, descriptor.Slot{Set: set, Binding: binding})
	}
	if slots == nil {
		return errors.New("the list is empty")
	}
	slices.SortFunc(slots, descriptor.Slot.Compare)
	slots = slices.Compact(slots)
	var pairs []string
	for _, slot := range slots {
		pairs = append(pairs, fmt.Sprintf("%d:%d", slot.Set, slot.Binding))
	}
	run := func(c *pass.Context) { descriptor.Combine(c, slots) }
	return p.run("--convert-to-sampled-image="+strings.Join(pairs, " "), required, pass.OnModule("combine-samplers", run))
}

func setReconvergence(p *Plan, flag, value string) error {
	switch value {
	case "add":
		return p.run(flag, required, pass.OnModule("add-reconvergence", device.AddReconvergence))
	case "remove":
		return p.run(flag, required, pass.OnModule("remove-reconvergence", device.RemoveReconvergence))
	}
	return fmt.Errorf("%q is neither add nor remove", value)
}

func packStruct(p *Plan, flag, value string) error {
	colon := strings.LastIndex(value, ":") // A name may have a namespace.
	if colon <= 0 {
		return fmt.Errorf("%q is not NAME:RULE", value)
	}
	var known []string
	for _, rule := range layout.Rules {
		if known = append(known, rule.Name); rule.Name == value[colon+1:] {
			p.form.passesReadNames = true
			return p.run(flag, required, pass.OnModule("pack-struct", func(c *pass.Context) { layout.Pack(c, value[:colon], rule) }))
		}
	}
	return fmt.Errorf("unknown rule %q: use one of %s", value[colon+1:], strings.Join(known, ", "))
}
