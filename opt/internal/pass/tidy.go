package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// UnifyConstants keeps one of each constant.
var UnifyConstants = OnModule("unify-constants", func(c *Context) {
	if c.Change("unify") {
		c.M.UnifyConstants()
	}
})

// SweepVariables removes the global variables that nothing mentions, not even an entry point.
var SweepVariables = OnModule("sweep-globals", sweepVariables)

func sweepVariables(c *Context) {
	listed := map[*ir.Inst]bool{}
	for _, e := range c.M.Entries {
		for _, v := range e.Interface {
			listed[v.Current()] = true
		}
	}
	sweepGlobals(c, func(g *ir.Inst) bool { return g.Op == spirv.OpVariable && !listed[g] })
}

// TrimInterfaces leaves each entry point listing the variables that its call tree uses, each once.
var TrimInterfaces = OnModule("trim-interfaces", trimInterfaces)

func trimInterfaces(c *Context) { trimInterfacesBut(c, func(*ir.Inst) bool { return false }) }

// SeparateInterfaces is TrimInterfaces for a compiler that lists all variables in every entry point, though
// Vulkan allows each just one incoming payload. Inputs and outputs that no entry point uses are left to SweepGlobals.
var SeparateInterfaces = OnModule("trim-interfaces", dropOthersVariables)

func dropOthersVariables(c *Context) {
	used := map[*ir.Inst]bool{}
	for _, e := range c.M.Entries {
		reached := reachableFrom(e.Function())
		for _, v := range e.Interface {
			used[v.Current()] = used[v.Current()] || reached[v.Current()]
		}
	}
	trimInterfacesBut(c, func(v *ir.Inst) bool {
		return !used[v] && (v.Storage() == spirv.StorageClassInput || v.Storage() == spirv.StorageClassOutput)
	})
}

func trimInterfacesBut(c *Context, stays func(v *ir.Inst) bool) {
	if c.PreserveInterface {
		return
	}
	for _, e := range c.M.Entries {
		reached := reachableFrom(e.Function())
		var kept []*ir.Inst
		for _, v := range e.Interface {
			v = v.Current()
			initialized := v.Storage() == spirv.StorageClassOutput && v.NumArgs() > 0
			if reached[v] || (initialized || stays(v)) && !slices.Contains(kept, v) {
				delete(reached, v)
				kept = append(kept, v)
			}
		}
		if len(kept) < len(e.Interface) && c.Change("unused-interface") {
			e.Interface = kept
		}
	}
}

// reachableFrom returns the functions and globals that f needs.
func reachableFrom(f *ir.Function) map[*ir.Inst]bool {
	reached, work := map[*ir.Inst]bool{}, []*ir.Inst{f.Def}
	follow := func(inst *ir.Inst) {
		for arg := range inst.Operands() {
			if (arg.Block == nil || arg.Op == spirv.OpFunction) && !inst.Has(ir.Debug) && !reached[arg] {
				reached[arg], work = true, append(work, arg)
			}
		}
	}
	for ; len(work) > 0; work = work[1:] {
		if follow(work[0]); work[0].Op == spirv.OpFunction {
			for inst := range work[0].Block.Fn.All() {
				follow(inst)
			}
		}
	}
	return reached
}

// Deduplicate keeps the first of each capability, extension, import, decoration and type.
// Types are equal if their forms and decorations are; their names play no part.
var Deduplicate = OnModule("deduplicate", deduplicate)

func deduplicate(c *Context) {
	m := c.M
	if !c.Change("duplicates") {
		return
	}
	m.Capabilities, m.Extensions = distinct(m.Capabilities), distinct(m.Extensions)
	for inst := range m.All() {
		if inst.Has(ir.Decorated) {
			seen := map[string]bool{}
			m.EditNotes(inst, func(n *ir.Note) (keep bool) {
				key := formKey(n.Op, n.Lits, n.Args)
				keep, seen[key] = !seen[key], true
				return keep
			})
		}
	}
	first := map[string]*ir.Inst{}
	ahead := m.NewMarks() // Pointers that are declared ahead, and so may be part of a cycle.
	for _, g := range slices.Concat(m.Imports, m.Globals) {
		if g.Op == spirv.OpTypeForwardPointer {
			ahead.Add(g.Arg(0))
		} else if g.Type == nil && !ahead.Has(g) {
			if key := declarationKey(g); first[key] == nil {
				first[key] = g
			} else {
				g.ReplaceWith(first[key])
			}
		}
	}
	m.DropRemoved()
	for inst := range m.All() {
		if inst.Type != nil {
			inst.Type = inst.Type.Current()
		}
	}
	for inst := range m.All() {
		if inst.Op == spirv.OpCopyLogical && inst.Type == inst.Arg(0).Type {
			inst.Op = spirv.OpCopyObject
		}
	}
}

func distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(list, func(item T) (again bool) {
		again, seen[item] = seen[item], true
		return again
	})
}

func declarationKey(g *ir.Inst) string {
	var decorations []string
	for n := range g.Notes.All() {
		if !n.IsName() {
			decorations = append(decorations, formKey(n.Op, n.Lits, n.Args))
		}
	}
	slices.Sort(decorations)
	return fmt.Sprint(formKey(g.Op, g.Lits(), g.Args()), g.Flags&ir.Qualifiers, decorations)
}

func formKey(op spirv.Op, lits []uint32, args []*ir.Inst) string {
	var key strings.Builder
	fmt.Fprint(&key, uint16(op), lits)
	for _, arg := range args {
		if arg = arg.Current(); arg.Op == spirv.OpConstant {
			fmt.Fprintf(&key, "%%%d%v", arg.Type.Current().ID, arg.Lits())
		} else {
			fmt.Fprintf(&key, "%%%d", arg.ID)
		}
	}
	return key.String()
}
