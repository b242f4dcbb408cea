package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/engine"
)

// handler serves a route. It returns an error only if it has not begun its reply.
type handler func(http.ResponseWriter, *http.Request) error

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/optimize", s.forOwnBuild(s.serveOptimize))
	mux.Handle("POST /v1/batch", s.forOwnBuild(s.serveBatch))
	mux.Handle("POST /v1/compile", s.forOwnBuild(s.serveCompile))

	mux.Handle("POST /v1/watches", s.forOwnBuild(s.serveWatch))
	mux.Handle("DELETE /v1/watches", s.forAnyBuild(s.serveUnwatch))
	mux.Handle("POST /v1/sync", s.forOwnBuild(s.serveSync))
	mux.Handle("GET /v1/result", s.forOwnBuild(s.serveResult))
	mux.Handle("GET /v1/events", s.forAnyBuild(s.serveEvents))

	mux.Handle("GET /v1/explain", s.forAnyBuild(s.serveExplain))
	mux.Handle("GET /v1/uploads", s.forAnyBuild(s.serveUploads))
	mux.Handle("POST /v1/cache/verify", s.forAnyBuild(s.serveVerify))
	mux.Handle("POST /v1/cache/trim", s.forAnyBuild(s.serveTrim))
	mux.Handle("POST /v1/cache/clear", s.forAnyBuild(s.serveClear))
	mux.Handle("GET /v1/cache/export", s.forAnyBuild(s.serveExport))
	mux.Handle("POST /v1/cache/import", s.forAnyBuild(s.serveImport))

	// Monitoring does not keep an idle daemon alive.
	mux.Handle("GET /v1/status", handler(s.serveStatus))
	mux.Handle("GET /v1/stats", handler(s.serveStats))
	mux.Handle("GET /metrics", handler(s.serveMetrics))
	mux.Handle("POST /v1/stop", handler(s.serveStop))
	mux.Handle("/", handler(func(_ http.ResponseWriter, r *http.Request) error {
		return refuse(http.StatusNotFound, fmt.Errorf("there is no route %s %s", r.Method, r.URL.Path))
	}))
	return mux
}

// forAnyBuild makes a route count as activity.
func (s *server) forAnyBuild(serve handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		defer s.activity.hold()()
		if s.stopping.Err() != nil {
			return errStopping
		}
		s.catchUp()
		return serve(w, r)
	}
}

// forOwnBuild is forAnyBuild for a route that gives or leads to the optimizer's results.
func (s *server) forOwnBuild(serve handler) handler {
	return s.forAnyBuild(func(w http.ResponseWriter, r *http.Request) error {
		if err := s.admitBuild(r); err != nil {
			return err
		}
		return s.withMeteredBody(w, r, serve)
	})
}

// notify gives the client one line to pass on to its user.
func notify(w http.ResponseWriter, message string) {
	w.Header().Set("Spvd-Notice", strconv.Quote(message))
}

// serveStop replies only when everything is saved, so it takes its connection out of the server's hands.
func (s *server) serveStop(w http.ResponseWriter, _ *http.Request) error {
	s.stopReplies.Add(1)
	defer s.stopReplies.Done()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	s.stop(errors.New("a client asked"))
	<-s.stopped
	reply := "HTTP/1.1 204 No Content\r\nConnection: close\r\n"
	if len(s.losses) > 0 {
		reply += "Spvd-Notice: " + strconv.Quote(strings.Join(s.losses, "; ")) + "\r\n"
	}
	_, _ = io.WriteString(conn, reply+"\r\n")
	return nil
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		status := statusOf(r, err)
		skipBody(w, r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = replyJSON(w, client.Error{Message: err.Error()})
	}
}

// refusal is an error with the HTTP status that reports it.
type refusal struct {
	status int
	cause  error
}

func refuse(status int, cause error) error { return &refusal{status, cause} }

func (r *refusal) Error() string { return r.cause.Error() }
func (r *refusal) Unwrap() error { return r.cause }

// engineRefusal gives an error of the engine its status.
func engineRefusal(err error) error {
	switch {
	case errors.Is(err, engine.ErrBusy):
		return refuse(http.StatusServiceUnavailable, err)
	case errors.Is(err, engine.ErrTimeout):
		return refuse(http.StatusGatewayTimeout, err)
	case errors.Is(err, engine.ErrCrashed):
		return refuse(http.StatusInternalServerError, err)
	}
	return refuse(http.StatusUnprocessableEntity, err)
}

func statusOf(r *http.Request, err error) int {
	if errors.Is(err, errStopping) || r.Context().Err() != nil {
		return http.StatusServiceUnavailable
	} else if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	return http.StatusInternalServerError
}

func replyJSON(w http.ResponseWriter, reply any) error {
	text, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(text, '\n')) // It fails only if the client has gone.
	return nil
}
