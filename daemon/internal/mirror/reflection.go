package mirror

import (
	"github.com/spvd/spvd/daemon/internal/publish"
	"github.com/spvd/spvd/opt"
)

// reflection is the interface of the result with that sum, or why it has none. Jobs share it, so it never changes.
type reflection struct {
	sum uint64
	*opt.Interface
	err error
}

func reflectOn(module []byte, sum uint64) *reflection {
	in, err := opt.Reflect(module)
	return &reflection{sum, in, err}
}

// reflectionOf returns nil if the result that a record stands for is no longer at hand.
func (m *Mirror) reflectionOf(r publish.Record) *reflection {
	if last := m.lastEdit.Load(); last != nil && last.sum == r.Sum {
		return last
	}
	module, ok := m.recall(r)
	if !ok {
		return nil
	}
	return reflectOn(module, r.Sum)
}

// compareInterfaces errs on the side of a change, which costs only a new pipeline layout.
func compareInterfaces(before, after *reflection) (changes []string, layoutCompatible bool) {
	switch {
	case before == nil:
		return []string{"the previous result is no longer at hand to compare with"}, false
	case before.err != nil:
		return []string{"previous result: " + before.err.Error()}, false
	case after.err != nil:
		return []string{after.err.Error()}, false
	}
	return before.Changes(after.Interface), before.LayoutFits(after.Interface)
}
