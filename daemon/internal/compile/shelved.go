package compile

import (
	"crypto/sha256"

	"github.com/spvd/spvd/daemon/internal/compile/shelf"
)

// Labels name a unit's optimized product on the shelf, without and with its Spelling.
type Labels struct{ Portable, Spelled shelf.Label }

// Receipt is what "spvd explain" knows of a call, and its label does not.
type Receipt struct {
	Source, Output string // As in Query.
	Arguments      []string
	Shown          []string // Of the parts of the Key.
}

// fromShelf returns the answer to q, or nil. It gives q its labels, which cover the
// optimizer too: its flags, and the file of the spvd whose results are wanted.
func (r remote) fromShelf(q *Query) *Answer {
	receipt := Receipt{Source: q.Source, Output: q.Output, Arguments: q.Unit.Arguments}
	w, build := coder{data: make([]byte, 0, usualSize)}, stamped(r.Program)
	build.code(&w)
	w.strings(&q.Unit.Command.Flags)
	list(&w, new(q.Unit.Key()), func(p *Part) {
		w.bytes(&p.Data)
		receipt.Shown = append(receipt.Shown, p.Shown)
	})
	q.Labels = &Labels{sha256.Sum256(w.data), sha256.Sum256(append(w.data, q.Unit.Spelling().Data...))}

	var answer Answer
	if Decode(shelf.Take(r.Settings.Dir.Value, Encode(&receipt), q.Labels.Portable, q.Labels.Spelled), &answer) != nil {
		return nil
	}
	return &answer
}
