package compile

import (
	"context"
	"path/filepath"

	"github.com/spvd/spvd/client"
)

// Cache is the daemon, as seen from within it or over its socket.
type Cache interface {
	Ask(context.Context, *Query) (*Answer, error)
	// Folder is where the identities of compilers are remembered between processes, or "".
	Folder() string
}

// Query asks for the product of a unit, hands one in, or reports a bypass.
type Query struct {
	Source, Output string // The absolute paths that "spvd explain" will know it by, if any.

	Bypass *Bypass // If set, the rest is not.

	Unit       *Unit
	Made       *Product // What the real program made of the unit, after the verdict Unknown.
	Missed     bool     // Whether the verdict was NeedsTexts, so that the team tier need not be asked again.
	Optimize   bool     // Whether to carry out the command's -O or -Os.
	Paraphrase bool     // Whether messages may be in a library's words.
	Verify     bool     // Whether the real program is to run even for a hit.
	Grounds    *Grounds // If set, the answer goes on the shelf.

	// Run runs the real program on the unit. It does not cross the socket.
	Run func(context.Context) (*Product, error)
}

// Verdict is the kind of an answer.
type Verdict int

// The verdicts.
const (
	Unknown    Verdict = iota // The caller must run the real program, and hand in its product.
	Compiled                  // Here is the product.
	Failed                    // The source is wrong. The product has only messages, and they are paraphrased.
	NeedsTexts                // It is no hit, so the unit must come with its texts.
	Declined                  // The optimizer cannot take the module. Detail says why.
)

// Answer is the reply to a Query, from the daemon or from a worker.
type Answer struct {
	Verdict Verdict
	Product *Product
	Cache   client.Outcome
	Detail  string // With Compiled, what verifying found to differ.
}

// Remote returns the cache behind a client's socket.
func Remote(c *client.Client) Cache { return remote{c} }

type remote struct{ *client.Client }

func (r remote) Folder() string { return filepath.Join(r.Settings.Dir.Value, "compilers") }

func (r remote) Ask(ctx context.Context, q *Query) (*Answer, error) {
	q.Verify = r.Settings.Verify.On()
	if q.Unit != nil && q.Made == nil {
		brief := *q
		brief.Unit = new(*q.Unit)
		brief.Unit.Texts = nil
		if answer, err := r.send(ctx, &brief); err != nil || answer.Verdict != NeedsTexts {
			return answer, err
		}
		q = new(*q)
		q.Missed = true
	}
	return r.send(ctx, q)
}

func (r remote) send(ctx context.Context, q *Query) (*Answer, error) {
	response, err := r.Do(ctx, client.Request{Method: "POST", Path: "/v1/compile", Body: Encode(q), SelfContained: true})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer Answer
	if err := ReadFrame(response.Body, &answer); err != nil {
		return nil, err
	}
	return &answer, nil
}
