package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spvd/spvd/daemon/internal/engine"
)

const (
	firstRoom  = 64 << 10        // What a body gets before any of it has arrived.
	stallLimit = time.Minute     // For a client that stops in the middle of a large body.
	skipLimit  = 3 * time.Second // For the rest of a body that has been refused.
)

// readBody returns the whole body of r in the buffer, which grows only as the bytes arrive.
func readBody(w http.ResponseWriter, r *http.Request, body *bytes.Buffer, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return refuse(http.StatusRequestEntityTooLarge, fmt.Errorf("larger than the limit of %d MiB", limit>>20))
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	body.Reset()
	body.Grow(int(min(r.ContentLength, firstRoom)) + bytes.MinRead)
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	} else if errors.Is(err, engine.ErrBusy) {
		return nil, engineRefusal(err)
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, err)
	}
	return body.Bytes(), nil
}

// skipBody reads the rest of a refused request. Most clients send all before they read,
// and would report a broken connection in place of the reason.
func skipBody(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(skipLimit))
	_, _ = io.Copy(io.Discard, r.Body)
}

// meteredBody counts what is read from it against the memory budget, until the request ends.
type meteredBody struct {
	io.ReadCloser
	reply  http.ResponseWriter
	engine *engine.Engine
	held   int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	if b.held > firstRoom { // The server lifts the deadline at the end of the body.
		_ = http.NewResponseController(b.reply).SetReadDeadline(time.Now().Add(stallLimit))
	}
	n, err := b.ReadCloser.Read(p)
	cost := 2 * int64(n) // A buffer grows by doubling.
	if err := b.engine.Hold(cost); err != nil {
		return 0, err
	}
	b.held += cost
	return n, err
}

// withMeteredBody is for a route that keeps its body in memory.
func (s *server) withMeteredBody(w http.ResponseWriter, r *http.Request, serve handler) error {
	body := &meteredBody{ReadCloser: r.Body, reply: w, engine: s.engine}
	defer func() { s.engine.Release(body.held) }()
	metered := *r // The server goes by the body that it made.
	metered.Body = body
	return serve(w, &metered)
}
