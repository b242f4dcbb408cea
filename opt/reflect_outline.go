package opt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// outlineItem is one line of an interface in words. The listing prints these, and Changes compares them.
type outlineItem struct {
	place string // Where a pipeline finds it, such as "set 0 binding 1". Aliases share a place.
	name  string
	what  string
	note  string // Listed but not compared.
	fixed bool   // A built-in: no pipeline has to provide for it.
	parts []outlineItem
}

// String lists the interface as a table, with any control codes in names escaped.
func (in *Interface) String() string {
	type row struct{ place, name, facts string }
	var rows []row
	var placeWidth, nameWidth int
	var list func(items []outlineItem, indent string)
	list = func(items []outlineItem, indent string) {
		for _, item := range items {
			r := row{indent + item.place, item.name, joinFacts(item.what, item.note)}
			placeWidth, nameWidth = max(placeWidth, utf8.RuneCountInString(r.place)), max(nameWidth, utf8.RuneCountInString(r.name))
			rows = append(rows, r)
			list(item.parts, indent+"  ")
		}
	}
	list(in.outline(), "")
	var table strings.Builder
	for _, r := range rows {
		line := fmt.Sprintf("%-*s  %-*s  %s", placeWidth, r.place, nameWidth, r.name, r.facts)
		table.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return table.String()
}

func (in *Interface) outline() []outlineItem {
	var items []outlineItem
	for _, e := range in.EntryPoints {
		items = append(items, e.outline())
	}
	manyStages := slices.ContainsFunc(in.EntryPoints, func(e EntryPoint) bool { return e.Stage != in.EntryPoints[0].Stage })
	for _, r := range in.Resources {
		items = append(items, r.outline(manyStages))
	}
	for _, b := range in.PushConstants {
		items = append(items, b.outline("push constants"))
	}
	for _, b := range in.ShaderRecords {
		items = append(items, b.outline("shader record"))
	}
	for i, b := range in.References {
		items = append(items, b.outline(fmt.Sprint("reference ", i)))
	}
	for _, c := range in.SpecConstants {
		items = append(items, outlineItem{place: fmt.Sprint("spec constant ", c.ID), name: shownName(c.Name), what: c.Type + " = " + c.Default})
	}
	return items
}

func (e *EntryPoint) outline() outlineItem {
	item := outlineItem{place: e.Stage + " entry point " + shownName(e.Name)}
	if len(e.WorkgroupSize) > 0 {
		var sides []string
		for _, side := range e.WorkgroupSize {
			sides = append(sides, side.spell())
		}
		item.parts = append(item.parts, outlineItem{place: "workgroup size", what: strings.Join(sides, " x ")})
	}
	for _, v := range e.Inputs {
		item.parts = append(item.parts, v.outline("input"))
	}
	for _, v := range e.Outputs {
		item.parts = append(item.parts, v.outline("output"))
	}
	for _, v := range e.Payloads {
		item.parts = append(item.parts, v.outline(v.Storage))
	}
	return item
}

func (v *Variable) outline(role string) outlineItem {
	item := outlineItem{
		place: role + optionalFact(" location ", v.Location) + nonzeroFact(" component ", v.Component) + nonzeroFact(" index ", v.Index),
		name:  shownName(v.Name),
		what:  joinFacts(spellType(v.Type, v.Array), factIf(v.Patch, "patch")),
		note:  factIf(v.BuiltIn != "", "built-in "+v.BuiltIn),
		fixed: v.BuiltIn != "" || len(v.Members) > 0 && v.Members[0].BuiltIn != "",
	}
	for i, m := range v.Members {
		item.parts = append(item.parts, m.outline(fmt.Sprint("member ", i)))
	}
	return item
}

// outline tells who uses r only where there is a choice: with one
// stage, a layout that has every declared resource fits either way.
func (r *Resource) outline(manyStages bool) outlineItem {
	place := "unbound" + optionalFact(" location ", r.Location)
	if r.Binding != nil {
		place = fmt.Sprintf("set %d binding %d", r.Set, *r.Binding)
	}
	item := r.Block.outline(place)
	kind := strings.ReplaceAll(r.Kind, "_", " ")
	item.what = joinFacts(factIf(kind != r.Type, kind), item.what, r.Format, r.Access,
		optionalFact("attachment ", r.AttachmentIndex), factIf(manyStages, strings.Join(r.Stages, "+")))
	item.note = factIf(len(r.Stages) == 0, "unused")
	return item
}

func (b *Block) outline(place string) outlineItem {
	item := outlineItem{place: place, name: shownName(b.Name), what: spellType(b.Type, b.Array)}
	if b.Type == "struct" && b.Size > 0 {
		item.what += fmt.Sprintf(", %d bytes", b.Size)
	}
	for _, m := range b.Members {
		part := m.outline(fmt.Sprint("offset ", m.Offset))
		part.what = joinFacts(part.what, nonzeroFact("matrix stride ", m.MatrixStride), factIf(m.RowMajor, "row major"))
		item.parts = append(item.parts, part)
	}
	return item
}

func spellType(element string, array []Extent) string {
	var lengths, strides strings.Builder
	for _, e := range array {
		lengths.WriteString("[" + e.spell() + "]")
		strides.WriteString(nonzeroFact(", stride ", e.Stride))
	}
	return element + lengths.String() + strides.String()
}

func (e Extent) spell() string {
	if len(e.SpecIDs) == 0 {
		return factIf(e.Value != 0, strconv.FormatUint(e.Value, 10))
	}
	return fmt.Sprintf("%d (spec %s)", e.Value, strings.Trim(fmt.Sprint(e.SpecIDs), "[]"))
}

// shownName makes a name fit in a line and safe on a terminal.
func shownName(name string) string {
	quoted := fmt.Sprintf("%.100q", name)
	return quoted[1 : len(quoted)-1]
}

func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", ")
}

func factIf(holds bool, fact string) string {
	if !holds {
		return ""
	}
	return fact
}

func nonzeroFact(label string, n uint32) string { return factIf(n != 0, fmt.Sprint(label, n)) }

func optionalFact(label string, n *uint32) string {
	if n == nil {
		return ""
	}
	return fmt.Sprint(label, *n)
}
