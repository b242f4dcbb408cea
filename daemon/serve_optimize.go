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
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/opt"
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
	who := engine.Caller{Path: query.Get("path"), Priority: engine.Awaited, Team: s.teamOf(w, r), Refusable: true}
	result, err := s.engine.Optimize(r.Context(), who, module, config, query["flag"])
	if err != nil {
		return engineRefusal(err)
	}
	s.passOnTeamWarning(w, who.Team)
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.Itoa(len(result.Data)))
	header.Set("Spvd-Cache", string(result.Outcome))
	for _, warning := range result.Warnings {
		header.Add("Spvd-Warning", strconv.Quote(warning))
	}
	_, _ = w.Write(result.Data) // It fails only if the client has gone.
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
	jobs, err := s.splitBatch(body)
	if err != nil {
		return err
	}
	team := s.teamOf(w, r)
	var missing []*engine.Action
	for _, job := range jobs {
		if job.missing {
			missing = append(missing, job.action)
		}
	}
	s.engine.Prefetch(r.Context(), team, missing)
	s.passOnTeamWarning(w, team)
	w.Header().Set("Content-Type", "application/octet-stream")

	var mu sync.Mutex
	out := bufio.NewWriterSize(w, 64<<10)
	onlyHits := true
	serve := func(index int) {
		reply := client.BatchResult{Index: index}
		who := engine.Caller{Path: jobs[index].path, Priority: engine.Bulk, Team: team, Refusable: true}
		if result, err := s.engine.Do(r.Context(), who, jobs[index].action); err != nil {
			reply.Status, reply.Error = statusOf(r, engineRefusal(err)), err.Error()
		} else {
			reply.Result, reply.Size = client.Result{Cache: result.Outcome, Warnings: result.Warnings, Module: result.Data}, len(result.Data)
			if result.Outcome == client.Miss {
				reply.Took = result.Took
			}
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
	for index, job := range jobs {
		if job.missing {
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

// batchJob is one module of a batch.
type batchJob struct {
	path    string
	action  *engine.Action
	missing bool // From the local store.
}

func (s *server) splitBatch(body []byte) ([]batchJob, error) {
	var jobs []batchJob
	var flags []string
	var config *opt.Config
	for len(body) > 0 {
		line, rest, _ := bytes.Cut(body, []byte("\n"))
		var job client.BatchJob
		err := json.Unmarshal(line, &job)
		if err == nil && (job.Size < 0 || job.Size > len(rest)) {
			err = fmt.Errorf("its size is %d, but %d bytes follow", job.Size, len(rest))
		}
		if err != nil {
			return nil, refuse(http.StatusBadRequest, fmt.Errorf("job %d: %w", len(jobs), err))
		}
		if len(jobs) == maxBatchJobs {
			return nil, refuse(http.StatusRequestEntityTooLarge, fmt.Errorf("a batch holds at most %d jobs", maxBatchJobs))
		}
		if config == nil || !slices.Equal(job.Flags, flags) {
			flags = job.Flags
			if config, err = parseFlags(flags); err != nil {
				return nil, err
			}
		}
		action := s.engine.Optimization(rest[:job.Size:job.Size], config, flags)
		jobs, body = append(jobs, batchJob{job.Path, action, !s.engine.Has(action)}), rest[job.Size:]
	}
	return jobs, nil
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
