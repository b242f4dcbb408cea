package daemon

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/store"
)

const (
	maxBatchJobs  = 1024
	maxBatchBytes = opt.MaxModuleSize + 16<<20
)

func (s *server) serveOptimize(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "flag", "path")
	if err != nil {
		return err
	}
	config, err := parseFlags(query["flag"])
	if err != nil {
		return err
	}
	module, err := readBody(w, r, new(bytes.Buffer), opt.MaxModuleSize)
	if err != nil {
		return err
	}
	a, err := s.optimize(r.Context(), request{
		path: query.Get("path"), module: module, flags: query["flag"], config: config, priority: urgent, refusable: true,
	})
	if err != nil {
		return err
	}
	s.passOnTeamWarning(w)
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.Itoa(len(a.Module)))
	header.Set("Spvd-Cache", string(a.cache))
	for _, warning := range a.Warnings {
		header.Add("Spvd-Warning", strconv.Quote(warning))
	}
	_, _ = w.Write(a.Module) // It fails only if the client has gone.
	return nil
}

// serveBatch answers many jobs as they finish. Each module, in both directions,
// follows a line of JSON that gives its size.
func (s *server) serveBatch(w http.ResponseWriter, r *http.Request) error {
	buffer := batchBuffers.Get().(*bytes.Buffer)
	body, err := readBody(w, r, buffer, maxBatchBytes)
	if err != nil {
		return err
	}
	requests, err := splitBatch(body)
	if err != nil {
		return err
	}
	missing := s.prefetch(r, requests)
	s.passOnTeamWarning(w)
	w.Header().Set("Content-Type", "application/octet-stream")

	var mu sync.Mutex
	out := bufio.NewWriterSize(w, 64<<10)
	onlyHits := true
	serve := func(index int) {
		reply := client.BatchResult{Index: index}
		if a, err := s.optimize(r.Context(), requests[index]); err != nil {
			reply.Status, reply.Error = statusOf(r, err), err.Error()
		} else {
			reply.Result, reply.Size = client.Result{Cache: a.cache, Warnings: a.Warnings, Module: a.Module}, len(a.Module)
		}
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(out).Encode(reply) // Writes fail only if the client has gone.
		_, _ = out.Write(reply.Module)
		if reply.Cache != client.Hit { // The next may be a while.
			onlyHits = false
			_ = out.Flush()
			_ = http.NewResponseController(w).Flush()
		}
	}
	var misses sync.WaitGroup
	for index := range requests {
		if missing[index] {
			misses.Go(func() { serve(index) })
		} else {
			serve(index)
		}
	}
	misses.Wait()
	_ = out.Flush()
	if onlyHits { // Any other job may outlive this request, and still read its module.
		batchBuffers.Put(buffer)
	}
	return nil
}

// batchBuffers spares a batch of hits fresh memory, which costs more than the look-ups.
var batchBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func splitBatch(body []byte) ([]request, error) {
	var requests []request
	var last request
	for len(body) > 0 {
		line, rest, _ := bytes.Cut(body, []byte("\n"))
		var job client.BatchJob
		err := json.Unmarshal(line, &job)
		if err == nil && (job.Size < 0 || job.Size > len(rest)) {
			err = fmt.Errorf("its size is %d, but %d bytes follow", job.Size, len(rest))
		}
		if err != nil {
			return nil, refuse(http.StatusBadRequest, fmt.Errorf("job %d: %w", len(requests), err))
		}
		if len(requests) == maxBatchJobs {
			return nil, refuse(http.StatusRequestEntityTooLarge, fmt.Errorf("a batch holds at most %d jobs", maxBatchJobs))
		}
		if last.config == nil || !slices.Equal(job.Flags, last.flags) {
			last = request{flags: job.Flags, priority: bulk, refusable: true}
			if last.config, err = parseFlags(job.Flags); err != nil {
				return nil, err
			}
		}
		last.path, last.module, body = job.Path, rest[:job.Size:job.Size], rest[job.Size:]
		requests = append(requests, last)
	}
	return requests, nil
}

// prefetch tells which requests the local store lacks, and asks the team tier for all of them at once.
func (s *server) prefetch(r *http.Request, requests []request) (missing []bool) {
	missing = make([]bool, len(requests))
	var keys []store.Key
	size := 0
	for i := range requests {
		job := &requests[i]
		job.key = s.keyOf(job)
		if missing[i] = !s.store.Has(job.key); missing[i] {
			keys = append(keys, job.key)
			size += len(job.module)
		}
	}
	if s.team != nil && len(keys) > 0 {
		found := s.team.GetMany(r.Context(), keys, s.teamWait(size/min(s.workers, len(keys))))
		for i := range requests {
			requests[i].askedTeam, requests[i].fromTeam = missing[i], found[requests[i].key]
		}
	}
	return missing
}

// passOnTeamWarning tells one client of each outage of the team tier, with no other notice in the way.
func (s *server) passOnTeamWarning(w http.ResponseWriter) {
	if s.team != nil && w.Header().Get("Spvd-Notice") == "" {
		if warning := s.team.Warning(); warning != "" {
			notify(w, warning)
		}
	}
}

func parseFlags(flags []string) (*opt.Config, error) {
	config, err := opt.ParseFlags(flags...)
	if err == nil && config.Reports() {
		err = errors.New(`--print-all and --time-report describe a real run: use "spvd opt"`)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, err)
	}
	return config, nil
}

// readQuery refuses what it cannot read or does not know, since a dropped flag would give other bytes.
func readQuery(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, err)
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, refuse(http.StatusBadRequest, fmt.Errorf("unknown parameter %q; this route takes %q", name, known))
		}
	}
	return query, nil
}

func readBody(w http.ResponseWriter, r *http.Request, body *bytes.Buffer, limit int64) ([]byte, error) {
	if r.ContentLength <= limit {
		body.Reset()
		body.Grow(int(r.ContentLength) + bytes.MinRead)
		_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
		if err == nil {
			return body.Bytes(), nil
		} else if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge {
			return nil, refuse(http.StatusBadRequest, err)
		}
	}
	return nil, refuse(http.StatusRequestEntityTooLarge, fmt.Errorf("larger than the limit of %d MiB", limit>>20))
}
