package ir

import (
	"iter"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// Function is a function's definition, or with no blocks its declaration.
type Function struct {
	Module *Module
	Def    *Inst // The OpFunction. Its literal is the function control, its operand the function type.
	Params []*Inst
	// Blocks starts with the entry. After Analyze it is in structured order: dominators come
	// first, and a construct's blocks stand together, from its header to just before its merge.
	Blocks   []*Block
	DomOrder []*Block // After Analyze: the dominator tree in preorder, siblings in structured order.

	head     Block // Holds Def and Params, and dominates everything.
	analyzed bool
	size     int // Of the blocks, as long as analyzed holds.
}

// Entry returns the first block.
func (f *Function) Entry() *Block { return f.Blocks[0] }

// Size returns the number of instructions.
func (f *Function) Size() int {
	if !f.analyzed {
		f.size = 0
		for b := range Skim(f.Blocks) {
			if b.Fn != nil {
				f.size += b.Size()
			}
		}
	}
	return 2 + len(f.Params) + f.size
}

// All yields every instruction of every block, on the terms of Block.All.
func (f *Function) All() iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for b := range Walk(f.Blocks) {
			for inst := b.First; inst != nil; {
				b.fetchNear(inst, +1)
				next := inst.next
				if !yield(inst) {
					return
				}
				inst = next
			}
		}
	}
}

// Locals yields the function's variables, on the terms of Block.All.
func (f *Function) Locals() iter.Seq[*Inst] {
	return func(yield func(*Inst) bool) {
		for inst := range f.Entry().All() {
			if inst.Op != spirv.OpUntypedVariableKHR && (inst.Op != spirv.OpVariable || !yield(inst)) {
				return
			}
		}
	}
}

// NewBlock adds an empty block.
func (f *Function) NewBlock() *Block {
	b := f.Module.blocks.New(Block{Fn: f})
	f.Blocks, f.analyzed = f.Module.edges.Append(f.Blocks, b), false
	return b
}

// NewLocal adds a Function variable that holds the given type.
func (f *Function) NewLocal(typ *Inst) *Inst {
	m := f.Module
	v := m.New(spirv.OpVariable, m.PointerType(spirv.StorageClassFunction, typ))
	v.Layout = 1
	m.SetLits(v, spirv.StorageClassFunction)
	if t := typ.Innermost(); t.IsPointer() && t.Storage() == spirv.StorageClassPhysicalStorageBuffer {
		m.Decorate(v, spirv.DecorationAliasedPointer)
	}
	f.Entry().First.InsertBefore(v)
	return v
}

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
