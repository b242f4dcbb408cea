package daemon

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
)

func TestExplainSaysWhy(t *testing.T) {
	d, _ := startPuppet(t, nil)
	const path = "/shaders/a \"b\"\n\x1b.spv"
	step := func(text, flag string, want client.Outcome, reason string) *client.Explanation {
		t.Helper()
		_, _ = d.client.Optimize(t.Context(), client.Job{Path: path, Flags: []string{flag}, Module: []byte(text)})
		got, err := d.client.Explain(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		if got.Cache != want || !strings.HasPrefix(got.Reason, reason) || got.Path != path {
			t.Errorf("got %+v, want %q because %q", got, want, reason)
		}
		return got
	}
	step("one", "-O", client.Miss, "new content: the first request")
	hit := step("one", "-O", client.Hit, "the cache had")
	if want := []client.PassEffect{{Name: "shout", Removed: 3}}; !slices.Equal(hit.Passes, want) {
		t.Errorf("passes %v, want %v", hit.Passes, want)
	}
	step("two", "-O", client.Miss, "new content")
	step("two", "--compact-ids", client.Miss, "other flags (before: -O)")
	if _, err := d.store.Clear(); err != nil {
		t.Fatal(err)
	}
	step("two", "--compact-ids", client.Miss, "evicted")
	step("fail", "-O", "", "id 7 is not defined")
}

func TestHistoryOutlivesTheDaemonButNotDamage(t *testing.T) {
	dir := t.TempDir()
	for run, want := range []int64{1, 2, 1} {
		d := startDaemon(t, nil, map[string]string{"dir": dir})
		if _, err := d.client.Optimize(t.Context(), client.Job{Path: "/a.spv", Module: readSample(t, "mesh.vert")}); err != nil {
			t.Fatal(err)
		}
		if ever := d.stats().Lifetime; ever.Hits+ever.Misses != want {
			t.Errorf("run %d counts %+v, want %d requests", run, ever, want)
		}
		if err := d.client.Stop(t.Context()); err != nil {
			t.Fatal(err)
		}
		if run == 1 {
			path := filepath.Join(dir, "history")
			data, _ := os.ReadFile(path)
			data[len(data)-2] ^= 1
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestHistoryForgetsTheOldestFiles(t *testing.T) {
	h := loadHistory(filepath.Join(t.TempDir(), "history"))
	config, _ := opt.ParseFlags()
	for i := range maxRemembered + 1 {
		h.record(&request{path: strconv.Itoa(i), config: config}, "", answer{entry: &entry{}, cache: client.Miss}, nil)
	}
	_, hasOldest := h.last("0")
	_, hasNewest := h.last(strconv.Itoa(maxRemembered))
	if hasOldest || !hasNewest || len(h.saved.Visits) > maxRemembered {
		t.Errorf("%d files remembered; the oldest: %v, the newest: %v", len(h.saved.Visits), hasOldest, hasNewest)
	}
}
