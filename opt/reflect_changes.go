package opt

import (
	"fmt"
	"slices"
	"strings"
)

const maxChanges = 32

// Changes says in short lines how newer differs from in for a pipeline, and is empty if what
// was built for one fits the other. After 32 lines, one more gives the count of the rest.
//
// Built-in variables do not count, nor does a new debug name. A name that moves does, as
// when two members of the same type swap places.
func (in *Interface) Changes(newer *Interface) []string {
	var c changeList
	c.compare(in.outline(), newer.outline())
	if c.count > maxChanges {
		return append(c.lines, fmt.Sprintf("and %d more", c.count-maxChanges))
	}
	return c.lines
}

type changeList struct {
	lines []string
	count int
	path  []string // The labels of the items that are being compared, outermost first.
}

func (c *changeList) report(phrases ...string) {
	if c.count++; c.count <= maxChanges {
		phrases = slices.DeleteFunc(slices.Concat(c.path, phrases), func(p string) bool { return p == "" })
		c.lines = append(c.lines, strings.Join(phrases, ": "))
	}
}

func (c *changeList) compare(older, newer []outlineItem) {
	before, after := groupByPlace(older), groupByPlace(newer)
	done, unchanged := map[string]bool{}, map[string]bool{}
	for _, item := range slices.Concat(older, newer) {
		if item.fixed || done[item.place] {
			continue
		}
		done[item.place] = true
		gone, come := itemsLacking(before[item.place], after[item.place]), itemsLacking(after[item.place], before[item.place])
		unchanged[item.place] = len(gone)+len(come) == 0
		for ; len(gone) > 0 && len(come) > 0; gone, come = gone[1:], come[1:] {
			c.compareItem(gone[0], come[0])
		}
		for _, old := range gone {
			c.report("removed " + old.label())
		}
		for _, added := range come {
			c.report("added "+added.label(), added.what)
		}
		if unchanged[item.place] && len(before[item.place]) == 1 && len(after[item.place]) == 1 {
			c.compareItem(before[item.place][0], after[item.place][0]) // Names may have moved inside.
		}
	}
	c.findMoves(older, newer, unchanged)
}

func (c *changeList) compareItem(older, newer outlineItem) {
	c.path = append(c.path, newer.label())
	if older.what != newer.what {
		c.report("was " + older.what + "; is " + newer.what)
	}
	c.compare(older.parts, newer.parts)
	c.path = c.path[:len(c.path)-1]
}

// findMoves reports the names that left a place which looks as it did.
func (c *changeList) findMoves(older, newer []outlineItem, unchanged map[string]bool) {
	placeOf, stayed := map[string]string{}, map[[2]string]bool{}
	for _, item := range newer {
		placeOf[item.name], stayed[[2]string{item.name, item.place}] = item.place, true
	}
	for _, item := range older {
		if to := placeOf[item.name]; item.name != "" && to != "" && unchanged[item.place] && !stayed[[2]string{item.name, item.place}] {
			c.report(item.name + " moved from " + item.place + " to " + to)
		}
	}
}

func groupByPlace(items []outlineItem) map[string][]outlineItem {
	groups := map[string][]outlineItem{}
	for _, item := range items {
		if !item.fixed {
			groups[item.place] = append(groups[item.place], item)
		}
	}
	return groups
}

// itemsLacking returns the items that have no equal among others.
func itemsLacking(items, others []outlineItem) []outlineItem {
	shapes := map[string]bool{}
	for _, other := range others {
		shapes[string(other.appendShape(nil))] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item outlineItem) bool { return shapes[string(item.appendShape(nil))] })
}

// appendShape appends all that is compared of an item and its parts.
func (item outlineItem) appendShape(shape []byte) []byte {
	if item.fixed {
		return shape
	}
	shape = fmt.Appendf(shape, "%s:%s{", item.place, item.what)
	for _, part := range item.parts {
		shape = part.appendShape(shape)
	}
	return append(shape, '}')
}

func (item outlineItem) label() string {
	return item.place + factIf(item.name != "", " ("+item.name+")")
}
