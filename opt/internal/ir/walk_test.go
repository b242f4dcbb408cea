package ir

import (
	"iter"
	"slices"
	"testing"

	"github.com/spvd/spvd/opt/internal/spirv"
)

// The sizes are those at which walks begin to look ahead, and so past the ends of their lists.
func TestWalksYieldEachBlockInOrder(t *testing.T) {
	var m Module
	f := m.NewProcedure()
	for i := range cachedBlocks {
		for b := f.NewBlock(); int(b.size) < i%3; { // A third stay empty, as dropped blocks are.
			b.Append(m.New(spirv.OpNop, nil))
		}
	}
	backwards := slices.Clone(f.Blocks)
	slices.Reverse(backwards)
	for _, c := range []struct {
		name string
		walk func([]*Block) iter.Seq[*Block]
		want []*Block
	}{{"Walk", Walk, f.Blocks}, {"Skim", Skim, f.Blocks}, {"WalkBack", WalkBack, backwards}, {"SkimBack", SkimBack, backwards}} {
		if !slices.Equal(slices.Collect(c.walk(f.Blocks)), c.want) {
			t.Errorf("%s yields other blocks", c.name)
		}
	}
}

func TestLongBlockIsWalkedBothWays(t *testing.T) {
	var m Module
	b := m.NewProcedure().Entry()
	made := []*Inst{m.New(spirv.OpFunctionCall, nil)}
	for range cachedInsts {
		made = append(made, m.New(spirv.OpNop, nil))
	}
	for _, inst := range made {
		b.Append(inst)
	}
	if !slices.Equal(slices.Collect(b.All()), made) {
		t.Error("All yields other instructions")
	}
	if LastOf(Calls, b.Last) != b.First || LastOf(Images, b.Last) != nil {
		t.Error("LastOf finds the wrong instruction")
	}
	if slices.Reverse(made); !slices.Equal(slices.Collect(b.Backward()), made) {
		t.Error("Backward yields other instructions")
	}
}
