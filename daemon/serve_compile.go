package daemon

import (
	"bytes"
	"net/http"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/opt"
)

const maxQueryBytes = 2 * opt.MaxModuleSize

// serveCompile answers spvd-cc. The query brings the sources along, so it may come from another container.
func (s *server) serveCompile(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r, new(bytes.Buffer), maxQueryBytes)
	if err != nil {
		return err
	}
	var query compile.Query
	if err := compile.Decode(body, &query); err != nil {
		return refuse(http.StatusBadRequest, err)
	}
	who := engine.Caller{Priority: engine.Awaited, Team: s.teamOf(w, r), Refusable: true}
	if query.Paraphrase { // It is one of the many of "spvd build".
		who.Priority = engine.Bulk
	}
	answer, err := s.compiler.For(who, nil).Ask(r.Context(), &query)
	if err != nil {
		return engineRefusal(err)
	}
	var reply bytes.Buffer
	_ = compile.WriteFrame(&reply, answer)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(reply.Len()))
	_, _ = reply.WriteTo(w) // It fails only if the client has gone.
	return nil
}

// workerProgram returns the path of the spvd-worker beside spvd.
func workerProgram() string {
	self, _ := client.Executable() // Without it no worker starts, and the log says so.
	return filepath.Join(filepath.Dir(files.Real(self)), "spvd-worker"+map[string]string{"windows": ".exe"}[runtime.GOOS])
}
