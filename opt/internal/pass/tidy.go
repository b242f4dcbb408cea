package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// The passes that tidy a module's declarations.
var (
	SweepConstants     = SweepGlobalsIf(func(g *ir.Inst) bool { return g.IsConstant() || g.Op.IsSpecConstant() })
	SweepVariables     = &Pass{Name: SweepGlobals.Name, Module: sweepVariables}
	TrimInterfaces     = &Pass{Name: "trim-interfaces", Module: trimInterfaces}
	SeparateInterfaces = &Pass{Name: TrimInterfaces.Name, Module: dropOthersVariables}
	Deduplicate        = &Pass{Name: "deduplicate", Module: deduplicate}
)

// Skippable returns the names of the passes that a result is right without.
func Skippable() (names []string) {
	for _, p := range []*Pass{
		Inline, MergeReturns, Localize, Split, Promote, PropagateArrays, Simplify, Fold, FoldConstants, FoldBranches, NumberValues,
		ForwardStores, TrimLanes, Sweep, Restructure, MergeBlocks, ConvertIfs, Unroll, PassByValue, UnifyConstants, SweepFunctions,
		SweepGlobals, DropMembers, LoopConstants, Hoist, WrapKills, TrimInterfaces, TrimCapabilities, Deduplicate,
	} {
		names = append(names, p.Name)
	}
	return names
}

// sweepVariables removes the global variables that nothing mentions, not even an entry point.
func sweepVariables(c *Context) {
	listed := map[*ir.Inst]bool{}
	for _, e := range c.M.Entries {
		for _, v := range e.Interface {
			listed[v.Current()] = true
		}
	}
	sweepGlobals(c, func(g *ir.Inst) bool { return g.Op == spirv.OpVariable && !listed[g] })
}

// trimInterfaces leaves each entry point listing the variables that its call tree uses, each once.
func trimInterfaces(c *Context) { c.trimInterfacesBut(func(*ir.Inst) bool { return false }) }

// dropOthersVariables is trimInterfaces for a compiler that lists all variables in every entry point, though
// Vulkan allows each just one incoming payload. Inputs and outputs that no entry point uses are left to SweepGlobals.
func dropOthersVariables(c *Context) {
	used := map[*ir.Inst]bool{}
	for _, e := range c.M.Entries {
		c.markReachable(e.Def)
		for _, v := range e.Interface {
			used[v.Current()] = used[v.Current()] || c.marks.Get(v.Current())
		}
	}
	c.trimInterfacesBut(func(v *ir.Inst) bool {
		return !used[v] && (v.Storage() == spirv.StorageClassInput || v.Storage() == spirv.StorageClassOutput)
	})
}

func (c *Context) trimInterfacesBut(stays func(v *ir.Inst) bool) {
	if c.PreserveInterface {
		return
	}
	for _, e := range c.M.Entries {
		c.markReachable(e.Def)
		var kept []*ir.Inst
		for _, v := range e.Interface {
			v = v.Current()
			initialized := v.Storage() == spirv.StorageClassOutput && v.NumArgs() > 0
			if c.marks.Get(v) || (initialized || stays(v)) && !slices.Contains(kept, v) {
				c.marks.Set(v, false)
				kept = append(kept, v)
			}
		}
		if len(kept) < len(e.Interface) && c.rewrite("unused-interface") {
			e.Interface = kept
		}
	}
}

// markReachable sets c.marks for the functions and globals that a function needs.
func (c *Context) markReachable(def *ir.Inst) {
	c.marks.Reset()
	c.work = append(c.work[:0], def)
	follow := func(inst *ir.Inst) {
		for _, arg := range inst.Args() {
			if (arg.Block == nil || arg.Op == spirv.OpFunction) && !inst.Has(ir.Debug) && !c.marks.Get(arg) {
				c.marks.Set(arg, true)
				c.work = append(c.work, arg)
			}
		}
	}
	for len(c.work) > 0 {
		next := c.work[len(c.work)-1]
		c.work = c.work[:len(c.work)-1]
		if follow(next); next.Op == spirv.OpFunction {
			for inst := range next.Block.Fn.All() {
				follow(inst)
			}
		}
	}
}

// deduplicate keeps the first of each capability, extension, import, decoration and type.
// Types are equal if their forms and decorations are; their names play no part.
func deduplicate(c *Context) {
	m := c.M
	if !c.rewrite("duplicates") {
		return
	}
	m.Capabilities, m.Extensions = distinct(m.Capabilities), distinct(m.Extensions)
	for inst := range everyInst(m) {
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
	c.marks.Reset() // Pointers that are declared ahead, and so may be part of a cycle.
	for _, g := range slices.Concat(m.Imports, m.Globals) {
		if g.Op == spirv.OpTypeForwardPointer {
			c.marks.Set(g.Arg(0), true)
		} else if g.Type == nil && !c.marks.Get(g) {
			if key := declarationKey(g); first[key] == nil {
				first[key] = g
			} else {
				g.ReplaceWith(first[key])
			}
		}
	}
	m.DropRemoved()
	for inst := range everyInst(m) {
		if inst.Type != nil {
			inst.Type = inst.Type.Current()
		}
	}
	for inst := range everyInst(m) {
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
	return fmt.Sprint(formKey(g.Op, g.Lits, g.Args()), g.Flags&ir.Qualifiers, decorations)
}

func formKey(op spirv.Op, lits []uint32, args []*ir.Inst) string {
	var key strings.Builder
	fmt.Fprint(&key, uint16(op), lits)
	for _, arg := range args {
		if arg = arg.Current(); arg.Op == spirv.OpConstant {
			fmt.Fprintf(&key, "%%%d%v", arg.Type.Current().ID, arg.Lits)
		} else {
			fmt.Fprintf(&key, "%%%d", arg.ID)
		}
	}
	return key.String()
}

func everyInst(m *ir.Module) func(func(*ir.Inst) bool) { return m.All() }
