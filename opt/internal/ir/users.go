package ir

import (
	"iter"
	"slices"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Users has the instructions that use some values. It is for passes that seldom run: -O keeps its lists in slabs.
type Users map[*Inst][]*Inst

// FindUsers returns the users among code of the wanted values, without debug instructions.
func FindUsers(code iter.Seq[*Inst], wanted func(value *Inst) bool) Users {
	users := Users{}
	for inst := range code {
		for arg := range inst.Operands() {
			if arg.Type != nil && !inst.Has(Debug) && wanted(arg) {
				users.Add(arg, inst)
			}
		}
	}
	return users
}

// Add notes a use of value.
func (u Users) Add(value, user *Inst) { u[value] = append(u[value], user) }

// Of returns a new list of the users of value that are still there, oldest first.
func (u Users) Of(value *Inst) []*Inst {
	return slices.Compact(slices.DeleteFunc(slices.Clone(u[value]), (*Inst).Removed))
}

// extractsOf returns the users of an aggregate, and whether all of them extract a member.
func (u Users) extractsOf(value *Inst) (extracts []*Inst, only bool) {
	extracts = u.Of(value)
	return extracts, !slices.ContainsFunc(extracts, func(user *Inst) bool { return user.Op != spirv.OpCompositeExtract || len(user.Lits()) == 0 })
}

// MembersUsed returns how many loads LoadMembers would make.
func (u Users) MembersUsed(load *Inst) int {
	if extracts, only := u.extractsOf(load); only {
		return len(extracts)
	}
	return load.Type.Members()
}

// LoadMembers replaces the load of an aggregate by loads of the members that are used, and keeps u true.
func (u Users) LoadMembers(m *Module, load *Inst) {
	pointer := load.Arg(0)
	loadMember := func(i uint32) *Inst {
		chain := m.MemberPointer(load, pointer, i).UniformAs(load)
		member := m.Emit(load, spirv.OpLoad, chain.Pointee(), chain).UniformAs(chain)
		u.Add(pointer, chain)
		u.Add(chain, member)
		return member
	}
	extracts, only := u.extractsOf(load)
	if !only {
		whole := m.New(spirv.OpCompositeConstruct, load.Type)
		members := make([]*Inst, load.Type.Members())
		for i := range members {
			members[i] = loadMember(uint32(i))
			u.Add(members[i], whole)
		}
		m.SetArgs(whole, members...)
		load.InsertBefore(whole)
		load.ReplaceWith(whole)
		return
	}
	for _, extract := range extracts {
		member := loadMember(extract.Lits()[0])
		if len(extract.Lits()) > 1 {
			extract.SetArg(0, member)
			m.SetLits(extract, extract.Lits()[1:]...)
			u.Add(member, extract)
			continue
		}
		u[member] = u.Of(extract)
		member.Flags |= extract.Flags & Qualifiers
		extract.ReplaceWith(member)
	}
	load.Remove()
}
