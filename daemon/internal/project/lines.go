package project

import (
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// lineIndex gives the line of each table, key and array element of a
// project file under its dotted path, such as "recipe.1.flags.0".
type lineIndex struct {
	text    string
	offsets map[string]uint32
}

// indexLines expects text to be valid TOML.
func indexLines(text string) lineIndex {
	index := lineIndex{text, map[string]uint32{}}
	counts := map[string]int{} // Of the [[tables]] with each name.
	table := ""
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			index.addValue(index.addKey(table, node), node.Value())
			continue
		}
		table = ""
		for parts := node.Key(); parts.Next(); {
			name := string(parts.Node().Data)
			if node.Kind == unstable.ArrayTable && parts.IsLast() {
				counts[name]++
			}
			if table += name + "."; counts[name] > 0 {
				table += fmt.Sprint(counts[name]-1, ".")
			}
			index.note(table, parts.Node())
		}
	}
	return index
}

func (x lineIndex) addKey(prefix string, pair *unstable.Node) string {
	for parts := pair.Key(); parts.Next(); {
		prefix += string(parts.Node().Data) + "."
		x.note(prefix, parts.Node())
	}
	return prefix
}

func (x lineIndex) addValue(prefix string, value *unstable.Node) {
	for i, children := 0, value.Children(); children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			x.addValue(x.addKey(prefix, child), child.Value())
		} else {
			element := fmt.Sprint(prefix, i, ".")
			x.note(element, child)
			x.addValue(element, child)
		}
	}
}

func (x lineIndex) note(prefix string, node *unstable.Node) {
	key := strings.TrimSuffix(prefix, ".")
	if _, known := x.offsets[key]; !known && node.Raw.Length > 0 {
		x.offsets[key] = node.Raw.Offset
	}
}

// find returns the line of key, or else of the nearest thing that encloses it.
func (x lineIndex) find(key string) int {
	for key != "" {
		if offset, known := x.offsets[key]; known {
			return 1 + strings.Count(x.text[:offset], "\n")
		}
		key = key[:max(0, strings.LastIndexByte(key, '.'))]
	}
	return 1
}
