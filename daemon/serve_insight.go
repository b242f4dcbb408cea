package daemon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spvd/spvd/client"
)

func (s *server) serveStatus(w http.ResponseWriter, _ *http.Request) error {
	status := client.Status{
		PID: os.Getpid(), Socket: s.socket, Dir: s.dir, Started: s.started,
		Program: s.build.path, Optimizer: s.build.identity, Workers: s.workers,
	}
	status.Running, status.Queued, _ = s.pool.load()
	status.Watches = s.watches.Status()
	if s.team != nil {
		status.Remote = s.team.String()
	}
	return replyJSON(w, status)
}

func (s *server) stats() client.Stats {
	local := s.store.Stats()
	stats := client.Stats{Entries: local.Entries, Bytes: local.Bytes, MaxBytes: local.MaxSize, Evictions: local.Evictions}
	stats.Counters, stats.Lifetime = s.history.counters()
	if s.team != nil {
		team := s.team.Stats()
		stats.RemoteErrors, stats.RemoteSeconds, stats.RemoteProblem = team.Errors, team.Waited.Seconds(), team.Problem
		stats.RemoteUploads = team.Uploads
	}
	return stats
}

func (s *server) serveStats(w http.ResponseWriter, _ *http.Request) error {
	return replyJSON(w, s.stats())
}

func (s *server) serveMetrics(w http.ResponseWriter, _ *http.Request) error {
	stats := s.stats()
	running, queued, _ := s.pool.load()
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
		{"saved_seconds_total", "counter", "Time that optimizing the hits would have taken.", stats.SavedSeconds},
		{"evictions_total", "counter", "Entries removed to stay under the size cap.", float64(stats.Evictions)},
		{"remote_uploads_total", "counter", "Results sent to the team tier.", float64(stats.RemoteUploads)},
		{"remote_errors_total", "counter", "Failed requests to the team tier.", float64(stats.RemoteErrors)},
		{"remote_seconds_total", "counter", "Time spent waiting for the team tier.", stats.RemoteSeconds},
		{"cache_entries", "gauge", "Results in the local cache.", float64(stats.Entries)},
		{"cache_bytes", "gauge", "Room that they take.", float64(stats.Bytes)},
		{"cache_max_bytes", "gauge", "The size cap.", float64(stats.MaxBytes)},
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
	last, ok := s.history.last(path)
	if !ok {
		return refuse(http.StatusNotFound, fmt.Errorf("%s: the daemon remembers no request for this file", path))
	}
	explanation := client.Explanation{
		Path: path, Time: time.Unix(0, last.Time), Flags: last.Flags, Cache: last.Cache, Reason: last.Reason,
		BytesBefore: last.Before, BytesAfter: last.After,
	}
	if e, ok := s.cached(last.Key); ok {
		if err := json.Unmarshal(e.passes, &explanation.Passes); err != nil {
			return err
		}
	}
	return replyJSON(w, explanation)
}
