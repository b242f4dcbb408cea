package wordedit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// StripDebug removes names, sources, lines, and the instructions of the DebugInfo sets.
// Strings stay where something else, such as DebugPrintf, needs them.
func (m *Module) StripDebug() {
	m.remove(func(in inst) bool {
		switch m.op(in) {
		case spirv.OpName, spirv.OpMemberName, spirv.OpSource, spirv.OpSourceContinued, spirv.OpSourceExtension,
			spirv.OpLine, spirv.OpNoLine, spirv.OpModuleProcessed:
			return true
		}
		return false
	})
	m.removeSets(func(name string) bool {
		return name == "DebugInfo" || name == "OpenCL.DebugInfo.100" || spirv.IsNonSemantic(name) && strings.Contains(name, ".DebugInfo.")
	})
	used := m.used()
	m.remove(func(in inst) bool { return m.op(in) == spirv.OpString && !used[in.result] })
}

// StripNonSemantic removes the NonSemantic sets, and the decorations that only reflection reads.
func (m *Module) StripNonSemantic() {
	m.removeSets(spirv.IsNonSemantic)
	m.remove(func(in inst) bool {
		switch decoration, _ := m.decoration(in); decoration {
		case spirv.DecorationCounterBuffer, spirv.DecorationUserSemantic, spirv.DecorationUserTypeGOOGLE:
			return true
		}
		return false
	})
	m.removeExtensions("SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type", "SPV_KHR_non_semantic_info")
	if !m.has(spirv.OpDecorateString) && !m.has(spirv.OpMemberDecorateString) {
		m.removeExtensions("SPV_GOOGLE_decorate_string")
	}
}

// removeSets removes the imports that goes names, their instructions, and what served only those.
func (m *Module) removeSets(goes func(name string) bool) {
	imports := func(test func(string) bool) func(inst) bool {
		return func(in inst) bool { return m.op(in) == spirv.OpExtInstImport && test(spirv.String(m.operands(in)[1:])) }
	}
	isDoomed := imports(goes)
	if !slices.ContainsFunc(m.insts, isDoomed) {
		return
	}
	gone, served := make([]bool, len(m.ids)), make([]bool, len(m.ids))
	m.remove(func(in inst) bool {
		if !isDoomed(in) && !m.extends(in, gone) {
			return false
		}
		gone[in.result] = true
		for id := range m.uses(in) {
			served[id] = true
		}
		return true
	})
	m.remove(func(in inst) bool { return m.isNote(in) && gone[m.operands(in)[0]] })
	used := m.used()
	m.remove(func(in inst) bool {
		// glslang also declares constants for line numbers that it then never uses.
		return (m.op(in) == spirv.OpConstant || m.op(in) == spirv.OpString && served[in.result]) && !used[in.result]
	})
	m.sortConstants()
	if !slices.ContainsFunc(m.insts, imports(spirv.IsNonSemantic)) {
		m.removeExtensions("SPV_KHR_non_semantic_info")
	}
	if !m.has(spirv.OpExtInstWithForwardRefsKHR) {
		m.removeExtensions("SPV_KHR_relaxed_extended_instruction")
	}
}

// extends tells whether in is an extended instruction that mentions one of the ids.
func (m *Module) extends(in inst, ids []bool) bool {
	if m.op(in).IsExtInst() {
		for id := range m.uses(in) {
			if ids[id] {
				return true
			}
		}
	}
	return false
}

// sortConstants puts the unsigned 32-bit constants in order, right after their type. Debug instructions share
// them for line numbers, so where a compiler first needed one depends on the comments in the source.
func (m *Module) sortConstants() {
	at := slices.IndexFunc(m.insts, func(in inst) bool {
		return m.op(in) == spirv.OpTypeInt && slices.Equal(m.operands(in)[1:], []uint32{32, 0})
	})
	if at < 0 {
		return
	}
	var constants, others []inst
	for _, in := range m.insts[at+1:] {
		if m.op(in) == spirv.OpConstant && m.operands(in)[0] == m.insts[at].result {
			constants = append(constants, in)
		} else {
			others = append(others, in)
		}
	}
	slices.SortStableFunc(constants, func(a, b inst) int { return cmp.Compare(m.operands(a)[2], m.operands(b)[2]) })
	m.insts = append(append(m.insts[:at+1], constants...), others...)
}

// used tells for each id whether an instruction may mention it.
func (m *Module) used() []bool {
	used := make([]bool, len(m.ids))
	for i, id := range m.ids {
		used[i] = id.mayBeUsed
	}
	for _, in := range m.insts {
		for id := range m.uses(in) {
			used[id] = true
		}
	}
	return used
}

func (m *Module) has(op spirv.Op) bool {
	return slices.ContainsFunc(m.insts, func(in inst) bool { return m.op(in) == op })
}

func (m *Module) removeExtensions(names ...string) {
	m.remove(func(in inst) bool {
		return m.op(in) == spirv.OpExtension && slices.Contains(names, spirv.String(m.operands(in)))
	})
}

// isNote tells whether in names or decorates its first operand.
func (m *Module) isNote(in inst) bool {
	_, ok := m.decoration(in)
	return (ok || m.op(in) == spirv.OpName || m.op(in) == spirv.OpMemberName) && m.isID[in.start+1]
}

func (m *Module) decoration(in inst) (decoration uint32, ok bool) {
	switch m.op(in) {
	case spirv.OpDecorate, spirv.OpDecorateId, spirv.OpDecorateString:
		return m.operands(in)[1], true
	case spirv.OpMemberDecorate, spirv.OpMemberDecorateString, spirv.OpMemberDecorateIdEXT:
		return m.operands(in)[2], true
	}
	return 0, false
}
