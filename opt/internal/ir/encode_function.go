package ir

import "github.com/spvd/spvd/opt/internal/spirv"

func (e *encoder) function(f *Function) {
	f.Analyze()
	e.locateLine(f.Def.Loc)
	e.inst(f.Def)
	for _, param := range f.Params {
		e.inst(param)
	}
	e.firstLabels = append(e.firstLabels, e.lastID+1)
	e.lastID += uint32(len(f.Blocks))
	for b := range Walk(f.Blocks) {
		e.block(b)
	}
	e.words(spirv.OpFunctionEnd)
}

func (e *encoder) block(b *Block) {
	e.words(spirv.OpLabel, e.label(b))
	if b.Notes != nil {
		e.annotate(e.label(b), 0, b.Notes)
	}
	for inst := b.First; inst != b.Last; inst = inst.next {
		b.fetchNear(inst, +1)
		switch inst.Op {
		case spirv.OpPhi:
			e.locateLine(inst.Loc)
			e.phi(inst)
		case spirv.OpVariable, spirv.OpUntypedVariableKHR:
			e.locateLine(inst.Loc)
			e.inst(inst)
		default:
			e.locate(inst.Loc)
			e.inst(inst)
		}
	}
	e.locate(b.Last.Loc)
	e.mergeInstruction(b)
	e.terminator(b)
	e.loc, e.line, e.scope = nil, nil, nil // They end with the block.
}

func (e *encoder) phi(phi *Inst) {
	id, start := e.result(phi), len(e.body)
	e.annotate(id, phi.Flags, phi.Notes)
	e.body = append(e.body, 0, e.id(phi.Type), id)
	for i, arg := range phi.Args() {
		e.body = append(e.body, e.id(arg), e.label(phi.Block.Preds[i]))
	}
	e.close(e.body[start:], spirv.OpPhi)
}

func (e *encoder) mergeInstruction(b *Block) {
	if b.Merge == nil {
		return
	}
	op, start := spirv.OpSelectionMerge, len(e.body)
	e.body = append(e.body, 0, e.label(b.Merge))
	if b.IsLoop() {
		op, e.body = spirv.OpLoopMerge, append(e.body, e.label(b.Continue))
	}
	if b.hints == nil {
		e.body = append(e.body, 0)
	} else {
		e.body = append(e.body, *b.hints...)
	}
	e.close(e.body[start:], op)
}

func (e *encoder) terminator(b *Block) {
	inst, start := b.Last, len(e.body)
	if len(b.Succs) == 0 {
		e.inst(inst)
		return
	}
	e.body = append(e.body, 0)
	if inst.Op != spirv.OpBranch {
		e.body = append(e.body, e.id(inst.Arg(0)))
	}
	lits := inst.Lits()
	for i, s := range b.Succs {
		if inst.Op == spirv.OpSwitch && i > 0 {
			n := len(inst.Lits()) / (len(b.Succs) - 1)
			e.body, lits = append(e.body, lits[:n]...), lits[n:]
		}
		e.body = append(e.body, e.label(s))
	}
	e.body = append(e.body, lits...) // Branch weights.
	e.close(e.body[start:], inst.Op)
}

// locateLine is locate for places where no extended instruction may stand.
func (e *encoder) locateLine(loc *Loc) {
	if loc != nil && loc.Line != nil && loc.Line.Op == spirv.OpLine {
		e.setLine(loc.Line)
	} else {
		e.setLine(nil)
	}
	e.loc = nil
}

// locate writes what it takes for the next instruction to have the given location.
func (e *encoder) locate(loc *Loc) {
	if loc == e.loc && (loc != nil || e.line == nil) {
		return
	}
	var want Loc
	if e.loc = loc; loc != nil {
		want = *loc
	}
	if !sameForm(want.Scope, e.scope) {
		e.debugMarker(want.Scope, e.scope, spirv.DebugNoScope)
		e.scope = want.Scope
	}
	e.setLine(want.Line)
}

func (e *encoder) setLine(line *Inst) {
	switch {
	case sameForm(line, e.line):
	case line != nil && line.Op == spirv.OpLine:
		e.instAs(line, 0)
	case line == nil && e.line.Op == spirv.OpLine:
		e.words(spirv.OpNoLine)
	default:
		e.debugMarker(line, e.line, spirv.DebugNoLine)
	}
	e.line = line
}

// debugMarker writes marker, or if that is nil, the instruction that ends the current one.
func (e *encoder) debugMarker(marker, current *Inst, end uint32) {
	if marker != nil {
		e.instAs(marker, e.newID())
	} else {
		e.words(spirv.OpExtInst, e.id(current.Type), e.newID(), e.id(current.Arg(0)), end)
	}
}
