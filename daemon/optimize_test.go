package daemon

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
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
	p := &puppet{make(chan string, 64), make(chan string, 64), make(chan struct{})}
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
	if stats := d.engine.Stats(); stats.Failures != 2 || stats.Entries != 1 {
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
