package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spvd/spvd/client"
)

func TestExplainSaysWhy(t *testing.T) {
	r := newRig(t, Options{})
	const path = "/shaders/a \"b\"\n\x1b\xff.spv"
	step := func(text, flag string, want client.Outcome, reason string) *client.Explanation {
		t.Helper()
		_, _ = r.optimize(t.Context(), Caller{Path: path}, text, flag)
		got := r.Explain(path)
		if got.Cache != want || !strings.HasPrefix(got.Reason, reason) {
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
	r.close()
	r = newRig(t, Options{Dir: r.options.Dir})
	step("two", "--compact-ids", client.Miss, "other flags (before: -O)")
	_, err := r.store.Clear()
	must(t, err)
	step("two", "--compact-ids", client.Miss, "evicted")
	step("fail", "-O", "", "id 7 is not defined")
	if stats := r.Stats(); stats.Misses != 2 || stats.Lifetime.Misses != 4 {
		t.Errorf("%d misses, %d in all", stats.Misses, stats.Lifetime.Misses)
	}
}

func TestExplainNamesThePartsThatChanged(t *testing.T) {
	r, who, kind := newRig(t, Options{}), Caller{Path: "/lit.frag"}, Kind{Compiling, 1}
	source := Part{Name: "source", Data: []byte("void main")}
	r.Put(who, &Action{Kind: kind, Parts: []Part{source, {"define A", []byte("1"), "1"}, {Name: "include old.h"}}}, Output{})
	r.Put(who, &Action{Kind: kind, Parts: []Part{source, {"define A", []byte("2"), "2"}, {Name: "include new.h"}}}, Output{})
	_, err := r.optimize(t.Context(), who, "module")
	must(t, err)
	if got := r.Explain(who.Path); got.Reason != "define A changed (before: 1), include new.h is new, include old.h is gone" || got.Then == nil {
		t.Errorf("got %+v", got)
	}
	r.Bypass(who, kind, "an unknown option", "-x")
	if got := r.Explain(who.Path); got.Reason != "an unknown option: -x" || got.Then != nil || r.Stats().BypassReasons["an unknown option"] != 1 {
		t.Errorf("got %+v and %+v", got, r.Stats())
	}
}

func TestHistoryForgetsTheOldestFiles(t *testing.T) {
	r := newRig(t, Options{})
	for i := range maxRemembered + 1 {
		r.Bypass(Caller{Path: strconv.Itoa(i)}, Kind{Compiling, 1}, "why", "")
	}
	r.close()
	r = newRig(t, Options{Dir: r.options.Dir})
	if len(r.history.saved) > maxRemembered || r.Explain("0") != nil || r.Explain(strconv.Itoa(maxRemembered)) == nil {
		t.Errorf("%d files remembered, with the oldest or without the newest", len(r.history.saved))
	}
}

// Release ea25f57 wrote testdata/history, after a miss and two hits for /tmp/lit.frag.spv.
func TestOnlyTheReleasesOwnHistoryIsAdopted(t *testing.T) {
	released, err := os.ReadFile("testdata/history")
	must(t, err)
	for _, text := range []string{string(released), "cd shaders\nmake\n"} {
		path, ours := filepath.Join(t.TempDir(), "history"), text == string(released)
		must(t, os.WriteFile(path, []byte(text), 0o600))
		r := newRig(t, Options{Dir: filepath.Dir(path)})
		left, _ := os.ReadFile(path)
		ever, last := r.Stats().Lifetime, r.Explain("/tmp/lit.frag.spv")
		adopted := ever.Hits == 2 && ever.Misses == 1 && ever.SavedSeconds == 2*ever.OptimizeSeconds && ever.SavedSeconds > 0 &&
			last != nil && last.Cache == client.Hit && slices.Equal(last.Flags, []string{"-O"}) && last.Time.Year() > 2000 &&
			0 < last.BytesAfter && last.BytesAfter < last.BytesBefore
		if adopted != ours || (string(left) == text) == ours {
			t.Errorf("the release's: %v; adopted: %v; %d bytes are left", ours, adopted, len(left))
		}
	}
}
