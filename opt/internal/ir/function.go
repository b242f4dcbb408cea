package ir

import "github.com/spvd/spvd/opt/internal/spirv"

// NewProcedure adds a function that takes and returns nothing, with one empty block.
func (m *Module) NewProcedure() *Function {
	void := m.intern(spirv.OpTypeVoid, nil, nil)
	f := m.functions.New(Function{Module: m, Def: m.New(spirv.OpFunction, void, m.FunctionType(void))})
	f.head.Fn, f.Def.Block, f.Def.Layout = f, &f.head, 1
	m.SetLits(f.Def, 0)
	m.Functions = append(m.Functions, f)
	f.NewBlock()
	return f
}
