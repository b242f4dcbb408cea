package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/events"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/watches"
)

const maxWatchRequest = 8 << 20 // With a project file and an environment.

// startWatches resumes the saved watches.
func (s *server) startWatches() {
	s.events = events.NewHub()
	s.watches = watches.Open(s.dir, watches.Daemon{
		Engine: s.engine, Compiler: s.compiler, State: s.state, Announce: s.events.Publish, KeepAwake: s.activity.hold,
		Workers: s.workers, JobTimeout: s.jobTimeout, Log: s.log,
	})
}

// serveWatch begins a watch, and replies with a line of JSON for each client.WatchUpdate.
// Unless the watch is detached, it lasts as long as the request.
func (s *server) serveWatch(w http.ResponseWriter, r *http.Request) error {
	if err := checkView(r); err != nil {
		return err
	}
	body, err := readBody(w, r, new(bytes.Buffer), maxWatchRequest)
	if err != nil {
		return err
	}
	var request client.WatchRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return refuse(http.StatusBadRequest, err)
	}
	watch, err := s.watches.Add(request, s.teamOf(w, r))
	if err != nil {
		return watchRefusal(err)
	}
	defer s.watches.Release(watch)

	out, ctx, finish := beginStream(watch.Context(), w, r, "application/x-ndjson")
	defer finish()
	send := func(update client.WatchUpdate) { _ = json.NewEncoder(w).Encode(update) } // A client that has gone ends ctx.
	summary := firstScan(ctx, watch, func(progress client.WatchProgress) {
		send(client.WatchUpdate{Progress: &progress})
		_ = out.Flush()
	})
	position := s.events.Position()
	if ctx.Err() == nil && summary != nil {
		if send(client.WatchUpdate{Summary: summary}); request.Detach {
			return nil
		}
	}
	for out.Flush() == nil && ctx.Err() == nil {
		batch, _ := s.events.After(ctx, position)
		for _, event := range batch {
			if position = event.Seq; watch.Covers(event) {
				send(client.WatchUpdate{Event: &event})
			}
		}
	}
	if why := context.Cause(watch.Context()); why != nil {
		send(client.WatchUpdate{Ended: why.Error()})
	}
	return nil
}

// firstScan reports progress until the watch has caught up. It returns nil if it never does.
func firstScan(ctx context.Context, watch *watches.Watch, report func(client.WatchProgress)) *client.Summary {
	done := make(chan *client.Summary)
	go func() {
		summary, _ := watch.Sync(ctx)
		done <- summary
	}()
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case summary := <-done:
			return summary
		case <-ticks:
			report(watch.Progress())
		}
	}
}

func (s *server) serveUnwatch(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "path")
	if err = cmp.Or(err, checkPath(r, query.Get("path"))); err != nil {
		return err
	}
	if err := s.watches.Remove(query.Get("path")); err != nil {
		return watchRefusal(err)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *server) serveSync(w http.ResponseWriter, r *http.Request) error {
	path, err := optionalPath(r, "path")
	if err != nil {
		return err
	}
	summary, err := s.watches.Sync(r.Context(), path)
	if err != nil {
		return watchRefusal(err)
	}
	return replyJSON(w, summary)
}

func (s *server) serveResult(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "path", "variant", "define")
	if err = cmp.Or(err, checkPath(r, query.Get("path"))); err != nil {
		return err
	}
	result, err := s.watches.Get(r.Context(), query.Get("path"), query.Get("variant"), query["define"])
	if err != nil {
		return watchRefusal(err)
	}
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.Itoa(len(result.Module)))
	if result.Stale != "" {
		header.Set("Spvd-Stale", strconv.Quote(result.Stale))
	}
	_, _ = w.Write(result.Module) // It fails only if the client has gone.
	return nil
}

// optionalPath reads the query of a route whose only parameter is a path that may be left out.
func optionalPath(r *http.Request, name string) (string, error) {
	query, err := readQuery(r, name)
	if err == nil && query.Get(name) != "" {
		err = checkAbsolute(query.Get(name))
	}
	return query.Get(name), cmp.Or(err, checkView(r))
}

// checkPath refuses a path that may mean another file here than to the client.
func checkPath(r *http.Request, path string) error { return cmp.Or(checkAbsolute(path), checkView(r)) }

func checkAbsolute(path string) error {
	if !filepath.IsAbs(path) {
		return refuse(http.StatusBadRequest, fmt.Errorf("%q is not an absolute path", path))
	}
	return nil
}

func watchRefusal(err error) error {
	switch {
	case errors.Is(err, watches.ErrClosed):
		return errStopping
	case errors.Is(err, watches.ErrNotWatched), errors.Is(err, project.ErrNoSource), errors.Is(err, project.ErrNoVariant):
		return refuse(http.StatusNotFound, err)
	}
	return refuse(http.StatusUnprocessableEntity, err)
}
