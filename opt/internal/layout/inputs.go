package layout

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// TrimInputs cuts from each array or struct among a vertex shader's inputs the members after the
// last that it reads. The inputs of other stages stay whole, as they must match an earlier stage's outputs.
func TrimInputs(c *pass.Context) {
	m := c.M
	needed := map[*ir.Inst]int{} // How many members of an input must stay.
	for _, e := range m.Entries {
		for _, v := range e.Interface {
			if v = v.Current(); v.Op == spirv.OpVariable && v.Storage() == spirv.StorageClassInput && v.Pointee().IsAggregate() {
				if needed[v] = max(needed[v], 1); e.Model != spirv.ExecutionModelVertex {
					needed[v] = v.Pointee().Members()
				}
			}
		}
	}
	for inst := range m.All() {
		for _, arg := range inst.Args() {
			if needed[arg] > 0 && !inst.Has(ir.Debug) {
				needed[arg] = max(needed[arg], reach(inst, arg.Pointee().Members()))
			}
		}
	}
	for _, v := range m.Globals {
		if n := needed[v]; n > 0 && n < v.Pointee().Members() && c.Change("trim-input") {
			v.Type = m.PointerType(spirv.StorageClassInput, prefix(m, v.Pointee(), n))
		}
	}
}

// reach returns how many of the first members of an input its user may read.
func reach(user *ir.Inst, members int) int {
	if user.Op.IsAccessChain() && user.NumArgs() > 1 {
		if i, ok := user.Arg(1).IndexBelow(members); ok {
			return int(i) + 1
		}
	}
	return members
}

// prefix returns a type like t, with only its first n members.
func prefix(m *ir.Module, t *ir.Inst, n int) *ir.Inst {
	if t.Op == spirv.OpTypeArray {
		return m.ArrayType(t.Arg(0), m.Uint(uint32(n)))
	}
	short := m.AddGlobal(m.Copy(t))
	m.SetArgs(short, t.Args()[:n]...)
	m.EditNotes(short, func(note *ir.Note) bool { return !note.OnMember() || int(note.Lits[0]) < n })
	return short
}
