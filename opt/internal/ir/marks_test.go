package ir

import (
	"testing"

	"github.com/spvd/spvd/opt/internal/spirv"
)

func TestSetsAreEmptyAfterTheMarksHaveRunOut(t *testing.T) {
	var m Module
	old, tagged := m.New(spirv.OpUndef, nil), m.New(spirv.OpUndef, nil)
	m.NewMarks().Add(old)
	m.lastMarks = maxMarks - 1
	var tags Tags[int]
	tags.Reset(&m, 0)
	if *tags.At(tagged) = 7; tags.Get(tagged) != 7 || tags.Get(old) != 0 {
		t.Errorf("the tags are %d and %d, want 7 and 0", tags.Get(tagged), tags.Get(old))
	}
	for range 3 {
		if set := m.NewMarks(); set >= maxMarks || set.Has(old) || set.Has(tagged) {
			t.Errorf("the new set %d is past the limit, or not empty", set)
		}
	}
}
