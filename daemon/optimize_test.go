package daemon

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
)

// puppet is an optimizer that does what each module's text says.
type puppet struct {
	started   chan string
	cancelled chan string
	proceed   chan struct{} // Close it to let "wait" finish.
}

func startPuppet(t *testing.T, settings map[string]string) (*testDaemon, *puppet) {
	p := &puppet{make(chan string, 2*maxQueuedJobs), make(chan string, 2*maxQueuedJobs), make(chan struct{})}
	return startDaemon(t, func(ctx context.Context, module []byte, _ *opt.Config) (*opt.Result, error) {
		text := string(module)
		p.started <- text
		switch verb, _, _ := strings.Cut(text, " "); verb {
		case "panic":
			panic("index out of range")
		case "fail":
			return nil, errors.New("id 7 is not defined")
		case "ignore-context":
			<-t.Context().Done()
		case "wait":
			select {
			case <-p.proceed:
			case <-ctx.Done():
				p.cancelled <- text
				return nil, ctx.Err()
			}
		}
		return &opt.Result{
			Module:   bytes.ToUpper(module),
			Warnings: []string{"about " + text},
			Passes:   []opt.PassEffect{{Name: "shout", Removed: len(module)}},
		}, nil
	}, settings), p
}

func order(text string) client.Job { return client.Job{Module: []byte(text)} }

// ask sends a job in the background.
func (d *testDaemon) ask(ctx context.Context, text string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := d.client.Optimize(ctx, order(text))
		done <- err
	}()
	return done
}

func wantRefusal(t *testing.T, err error, status int, message string) {
	t.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != status || !strings.Contains(refusal.Message, message) {
		t.Fatalf("got %#v (%v), want status %d and %q", refusal, err, status, message)
	}
}

func TestEqualRequestsShareOneRun(t *testing.T) {
	d, p := startPuppet(t, map[string]string{"workers": "4"})
	var requests []<-chan error
	for range 16 {
		requests = append(requests, d.ask(t.Context(), "wait"))
	}
	d.waitForWaiters(t, 16)
	close(p.proceed)
	for _, done := range requests {
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
	if stats := d.stats(); len(p.started) != 1 || stats.Misses != 1 || stats.Hits != 15 {
		t.Errorf("%d runs, %+v; want one run, one miss and 15 hits", len(p.started), stats.Counters)
	}
}

func TestJobEndsWithItsLastClient(t *testing.T) {
	d, p := startPuppet(t, nil)
	first, leaveFirst := context.WithCancel(t.Context())
	d.ask(first, "wait shared")
	<-p.started
	stays := d.ask(t.Context(), "wait shared")
	queued, leaveQueued := context.WithCancel(t.Context())
	d.ask(queued, "never runs")
	d.waitForWaiters(t, 3)
	d.waitForLoad(t, 1, 1)

	leaveFirst()
	leaveQueued()
	d.waitForWaiters(t, 1)
	d.waitForLoad(t, 1, 0)
	p.proceed <- struct{}{}
	if err := <-stays; err != nil || len(p.started)+len(p.cancelled) > 0 {
		t.Fatalf("error %v, %d more runs, %d cancelled; want the shared job alone to finish", err, len(p.started), len(p.cancelled))
	}

	alone, leave := context.WithCancel(t.Context())
	left := d.ask(alone, "wait alone")
	<-p.started
	leave()
	if text, err := <-p.cancelled, <-left; text != "wait alone" || !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled %q with %v", text, err)
	}
}

func TestBadJobsHarmNoOthers(t *testing.T) {
	d, p := startPuppet(t, map[string]string{"workers": "2"})
	bystander := d.ask(t.Context(), "wait")
	<-p.started
	wantRefusal(t, <-d.ask(t.Context(), "panic"), http.StatusInternalServerError, "crashed: index out of range")
	wantRefusal(t, <-d.ask(t.Context(), "fail"), http.StatusUnprocessableEntity, "id 7 is not defined")
	close(p.proceed)
	if err := <-bystander; err != nil {
		t.Error(err)
	}
	if stats := d.stats(); stats.Failures != 2 || stats.Entries != 1 {
		t.Errorf("got %+v, want two failures and one entry", stats)
	}
}

func TestTimeLimitFreesTheWorker(t *testing.T) {
	d, _ := startPuppet(t, map[string]string{"job_timeout": "20ms"})
	for _, text := range []string{"wait", "ignore-context"} {
		wantRefusal(t, <-d.ask(t.Context(), text), http.StatusGatewayTimeout, "within 20ms")
		d.waitForLoad(t, 0, 0)
	}
}

func TestFullQueueRefusesMissesButNotHits(t *testing.T) {
	d, p := startPuppet(t, nil)
	d.mustOptimize(t, order("known"), client.Miss)
	config, _ := opt.ParseFlags()
	ctx, cancel := context.WithCancel(t.Context())
	var waiting sync.WaitGroup
	for i := range 1 + maxQueuedJobs {
		waiting.Go(func() {
			_, _ = d.optimize(ctx, request{module: []byte("wait " + strconv.Itoa(i)), config: config, priority: bulk})
		})
	}
	d.waitForLoad(t, 1, maxQueuedJobs)

	d.mustOptimize(t, order("known"), client.Hit)
	err := <-d.ask(t.Context(), "one too many")
	wantRefusal(t, err, http.StatusServiceUnavailable, "queue is full")
	if !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("%v does not tell the client to do without the daemon", err)
	}
	cancel()
	waiting.Wait()
	close(p.proceed)
	d.waitForLoad(t, 0, 0)
}

func TestSingleRequestsOvertakeABatch(t *testing.T) {
	d, p := startPuppet(t, nil)
	d.ask(t.Context(), "wait")
	<-p.started
	batchDone := make(chan error)
	go func() {
		jobs := []client.Job{order("bulk"), order("promoted")}
		batchDone <- d.client.OptimizeAll(t.Context(), jobs, func(int, *client.Result, error) {})
	}()
	d.waitForLoad(t, 1, 2)
	d.ask(t.Context(), "single")
	d.waitForLoad(t, 1, 3)
	d.ask(t.Context(), "promoted")
	waitUntil(t, "the job is promoted", func() bool {
		d.pool.mu.Lock()
		defer d.pool.mu.Unlock()
		return d.pool.queues[urgent].Len() == 2
	})
	close(p.proceed)
	if err := <-batchDone; err != nil {
		t.Fatal(err)
	}
	got, want := []string{<-p.started, <-p.started, <-p.started}, []string{"single", "promoted", "bulk"}
	if !slices.Equal(got, want) {
		t.Errorf("ran %q, want %q", got, want)
	}
}

func TestHitRepeatsWarnings(t *testing.T) {
	d, _ := startPuppet(t, nil)
	const awkward = "a \"name\"\r\nSpvd-Cache: no \x1b[2J"
	for _, outcome := range []client.Outcome{client.Miss, client.Hit} {
		result := d.mustOptimize(t, order(awkward), outcome)
		if !slices.Equal(result.Warnings, []string{"about " + awkward}) || string(result.Module) != strings.ToUpper(awkward) {
			t.Errorf("a %s gave %q and %q", outcome, result.Module, result.Warnings)
		}
	}
}

func TestBatchAnswersEachJob(t *testing.T) {
	d, _ := startPuppet(t, nil)
	d.mustOptimize(t, order("old"), client.Miss)
	large := strings.Repeat("large\n", 100_000)
	jobs := []client.Job{order("fail"), order("old"), order(large), order("")}
	got := make([]string, len(jobs))
	err := d.client.OptimizeAll(t.Context(), jobs, func(i int, result *client.Result, err error) {
		if err != nil {
			got[i] += err.Error()
		} else {
			got[i] += string(result.Cache) + " " + string(result.Module)
		}
	})
	if want := []string{"id 7 is not defined", "hit OLD", "miss " + strings.ToUpper(large), "miss "}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.30q, %v; want %.30q", got, err, want)
	}
}
