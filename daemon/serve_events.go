package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
)

// serveEvents streams server-sent events. An id without data tells
// the subscriber where it stands: at first, and after events of other roots.
func (s *server) serveEvents(w http.ResponseWriter, r *http.Request) error {
	root, err := optionalPath(r, "root")
	if err != nil {
		return err
	}
	if root != "" {
		root = files.Real(root)
	}
	position := s.events.Position()
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		position, _ = strconv.ParseUint(last, 10, 64) // What is not a position leads to a resync.
	}

	w.Header().Set("Cache-Control", "no-cache")
	out, ctx, finish := beginStream(s.stopping, w, r, "text/event-stream")
	defer finish()
	fmt.Fprintf(w, "id: %d\n\n", position)
	for out.Flush() == nil {
		batch, err := s.events.After(ctx, position)
		if err != nil {
			break
		}
		told := position
		for _, event := range batch {
			if position = event.Seq; root == "" || event.Root == root || event.Type == client.Resync {
				data, _ := json.Marshal(event)
				fmt.Fprintf(w, "id: %d\ndata: %s\n\n", position, data)
				told = position
			}
		}
		if told != position {
			fmt.Fprintf(w, "id: %d\n\n", position)
		}
	}
	if s.stopping.Err() != nil {
		fmt.Fprint(w, ": stopping\n\n") // So that the subscriber does not start the daemon again.
	}
	return nil
}

// beginStream starts a reply that goes on until ctx ends, which it does with the request
// or with lifetime. A reader that has stalled then gets only a moment more.
func beginStream(lifetime context.Context, w http.ResponseWriter, r *http.Request, contentType string) (out *http.ResponseController, ctx context.Context, finish func()) {
	w.Header().Set("Content-Type", contentType)
	out = http.NewResponseController(w)
	ctx, cancel := context.WithCancel(r.Context())
	interrupted := make(chan struct{})
	unhook := context.AfterFunc(lifetime, func() {
		defer close(interrupted)
		_ = out.SetWriteDeadline(time.Now().Add(time.Second))
		cancel()
	})
	return out, ctx, func() {
		if cancel(); !unhook() {
			<-interrupted // The controller is not for use once the handler has returned.
		}
	}
}
