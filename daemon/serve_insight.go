package daemon

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spvd/spvd/client"
)

func (s *server) serveStatus(w http.ResponseWriter, _ *http.Request) error {
	status := client.Status{
		PID: os.Getpid(), Socket: s.claim.socket, Dir: s.dir, Started: s.started,
		Program: s.build.path, Optimizer: s.build.identity, Workers: s.workers,
	}
	status.Running, status.Queued = s.engine.Load()
	status.Watches = s.watches.Status()
	status.Remote, status.Memory, status.Problems = strings.Join(s.engine.TeamNames(), ", "), s.memory, s.engine.Stats().Problems
	return replyJSON(w, status)
}

func (s *server) serveStats(w http.ResponseWriter, _ *http.Request) error {
	s.catchUp()
	return replyJSON(w, s.engine.Stats())
}

func (s *server) serveMetrics(w http.ResponseWriter, _ *http.Request) error {
	s.catchUp()
	stats := s.engine.Stats()
	running, queued := s.engine.Load()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for _, metric := range []struct {
		name, kind, help string
		value            float64
	}{
		{"hits_total", "counter", "Requests answered from the local cache.", float64(stats.Hits)},
		{"remote_hits_total", "counter", "Requests answered from the team tier.", float64(stats.RemoteHits)},
		{"misses_total", "counter", "Requests that ran the optimizer.", float64(stats.Misses)},
		{"failures_total", "counter", "Modules that could not be optimized.", float64(stats.Failures)},
		{"optimize_seconds_total", "counter", "Time spent optimizing.", stats.OptimizeSeconds},
		{"saved_seconds_total", "counter", "Time that computing the hits would have taken.", stats.SavedSeconds},
		{"compile_hits_total", "counter", "Compiles answered from the local cache.", float64(stats.CompileHits)},
		{"compile_remote_hits_total", "counter", "Compiles answered from the team tier.", float64(stats.CompileRemoteHits)},
		{"compile_misses_total", "counter", "Compiles that ran a compiler.", float64(stats.CompileMisses)},
		{"compile_failures_total", "counter", "Compiles that failed.", float64(stats.CompileFailures)},
		{"compile_bypassed_total", "counter", "Calls that ran the real compiler uncached.", float64(stats.CompileBypassed)},
		{"compile_seconds_total", "counter", "Time spent compiling.", stats.CompileSeconds},
		{"evictions_total", "counter", "Entries removed to stay under the size cap.", float64(stats.Evictions)},
		{"remote_uploads_total", "counter", "Results sent to the team tier.", float64(stats.RemoteUploads)},
		{"remote_dropped_total", "counter", "Results that could not be sent there.", float64(stats.RemoteDropped)},
		{"remote_errors_total", "counter", "Failed requests to the team tier.", float64(stats.RemoteErrors)},
		{"remote_seconds_total", "counter", "Time spent waiting for the team tier.", stats.RemoteSeconds},
		{"cache_entries", "gauge", "Results in the local cache.", float64(stats.Entries)},
		{"cache_bytes", "gauge", "Room that they take.", float64(stats.Bytes)},
		{"cache_max_bytes", "gauge", "The size cap.", float64(stats.MaxBytes)},
		{"problems", "gauge", "Lines of trouble that spvd stats shows.", float64(len(stats.Problems))},
		{"jobs_running", "gauge", "Jobs on a worker.", float64(running)},
		{"jobs_queued", "gauge", "Jobs waiting for a worker.", float64(queued)},
	} {
		fmt.Fprintf(w, "# HELP spvd_%[1]s %s\n# TYPE spvd_%[1]s %[3]s\nspvd_%[1]s %[4]g\n", metric.name, metric.help, metric.kind, metric.value)
	}
	return nil
}

func (s *server) serveExplain(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "path")
	if err != nil {
		return err
	}
	path := query.Get("path")
	explanation := s.engine.Explain(path)
	if explanation == nil {
		return refuse(http.StatusNotFound, fmt.Errorf("%s: the daemon remembers no request for this file", path))
	}
	return replyJSON(w, explanation)
}
