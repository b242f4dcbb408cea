package daemon

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
)

// testDaemon is a daemon in this process, on a real socket and store.
type testDaemon struct {
	*server
	client *client.Client
	exited chan error
}

type optimizerFunc = func(context.Context, []byte, *opt.Config) (*opt.Result, error)

// startDaemon runs a daemon until the test ends. It has one worker, a new folder and the
// real optimizer, unless settings or optimizer say otherwise.
func startDaemon(t testing.TB, optimizer optimizerFunc, settings map[string]string) *testDaemon {
	t.Helper()
	t.Setenv("SPVD_CONFIG", os.DevNull)
	t.Setenv("SPVD_DIR", t.TempDir())
	t.Setenv("SPVD_WORKERS", "1")
	for _, name := range []string{"MAX_SIZE", "REMOTE", "REMOTE_WAIT", "JOB_TIMEOUT", "IDLE_TIMEOUT"} {
		t.Setenv("SPVD_"+name, "")
	}
	loaded, err := client.LoadSettings(settings)
	if err != nil {
		t.Fatal(err)
	}
	s, err := newServer(loaded)
	if err != nil {
		t.Fatal(err)
	}
	if optimizer != nil {
		s.optimizer = optimizer
	}
	d := &testDaemon{s, &client.Client{Settings: loaded}, make(chan error, 1)}
	go func() { d.exited <- s.serve(t.Context(), loaded, nil) }()
	t.Cleanup(func() { <-s.stopped })
	waitUntil(t, "the daemon answers", func() bool {
		_, err := d.client.Status(t.Context())
		return err == nil
	})
	return d
}

func waitUntil(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (d *testDaemon) waitForLoad(t testing.TB, running, queued int) {
	t.Helper()
	waitUntil(t, "the pool has the expected jobs", func() bool {
		r, q := d.engine.Load()
		return r == running && q == queued
	})
}

// mustOptimize fails the test unless job has the outcome want.
func (d *testDaemon) mustOptimize(t testing.TB, job client.Job, want client.Outcome) *client.Result {
	t.Helper()
	result, err := d.client.Optimize(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	if result.Cache != want {
		t.Fatalf("got a %s, want a %s", result.Cache, want)
	}
	return result
}

func readSample(t testing.TB, name string) []byte {
	t.Helper()
	module, err := os.ReadFile("../docs/samples/" + name + ".spv")
	if err != nil {
		t.Fatal(err)
	}
	return module
}
