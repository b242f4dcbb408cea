package ir

import (
	"fmt"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// CallTree returns the roots and all the functions that they name, directly or not, each once.
func CallTree(roots ...*Function) (tree []*Function) {
	seen := map[*Function]bool{}
	add := func(f *Function) {
		if !seen[f] {
			seen[f], tree = true, append(tree, f)
		}
	}
	for _, root := range roots {
		add(root)
	}
	for i := 0; i < len(tree); i++ { //nolint:intrange // The tree grows.
		for inst := range tree[i].All() {
			for arg := range inst.Operands() {
				if arg.Op == spirv.OpFunction && !inst.Has(Debug) {
					add(arg.Block.Fn)
				}
			}
		}
	}
	return tree
}

// Describe names a variable or parameter in a message.
func (inst *Inst) Describe() string {
	if name := inst.Name(); name != "" {
		return fmt.Sprintf("%q", name)
	}
	binding, ok := inst.Decoration(spirv.DecorationBinding)
	if set, inSet := inst.Decoration(spirv.DecorationDescriptorSet); ok && inSet {
		return fmt.Sprintf("the resource at set %d, binding %d", set[0], binding[0])
	}
	return "a variable with no name"
}

// Place starts a message with the line that inst or its block comes from, if the module tells.
func (inst *Inst) Place() string {
	for at := inst; at != nil; at = at.Next() {
		if line := at.Loc.SourceLine(); line != 0 {
			return fmt.Sprintf("line %d: ", line)
		}
	}
	return ""
}
