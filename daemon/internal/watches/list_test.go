package watches

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/mirror"
	"github.com/spvd/spvd/daemon/internal/project"
)

// openWith returns a registry whose saved list was text. Its roots are empty, so it needs no optimizer.
func openWith(t *testing.T, text string) (r *Registry, dir string) {
	dir = project.Resolve(t.TempDir())
	text = strings.ReplaceAll(text, "$DIR/", strings.ReplaceAll(dir+string(filepath.Separator), `\`, `\\`))
	if err := os.WriteFile(filepath.Join(dir, "watches.json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	services := mirror.Services{Announce: func(client.Event) {}, Log: slog.New(slog.DiscardHandler)}
	r = Open(dir, services, func() func() { return func() {} })
	t.Cleanup(r.Close)
	return r, dir
}

func read(t *testing.T, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVersion1ListOpensWhole(t *testing.T) {
	r, dir := openWith(t, read(t, "testdata", "watches-v1.json"))
	in := func(name string) string { return filepath.Join(dir, name) }
	want := []client.Watch{
		{Root: in("cached"), Flags: []string{"-O"}, Detach: true},
		{Root: in("mirrored"), Out: in("out"), Flags: []string{"-Os", "--strip-debug"}, Poll: true, Detach: true},
		{Root: in("shaders"), Out: in("built"), Project: in("spvd.toml"), Detach: true},
	}
	var got []client.Watch
	for _, status := range r.Status() {
		got = append(got, status.Watch)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}

	before, extra := read(t, dir, "watches.json"), t.TempDir()
	if _, err := r.Add(client.Watch{Root: extra, Detach: true}); err != nil {
		t.Fatal(err)
	}
	if err := r.Remove(extra); err != nil {
		t.Fatal(err)
	}
	if after := read(t, dir, "watches.json"); after != before {
		t.Errorf("it is written back as\n%s", after)
	}
}

func TestNewerListIsLeftAlone(t *testing.T) {
	const newer = `{"watches": {"in": "another shape"}, "version": 2}`
	r, dir := openWith(t, newer)
	if _, err := r.Add(client.Watch{Root: t.TempDir(), Detach: true}); err == nil || !strings.Contains(err.Error(), "a newer spvd") {
		t.Errorf("detaching: %v", err)
	}
	if _, err := r.Add(client.Watch{Root: t.TempDir()}); err != nil {
		t.Errorf("a watch that needs no saving: %v", err)
	}
	if read(t, dir, "watches.json") != newer || len(r.Status()) != 1 {
		t.Errorf("the list or the watches changed: %+v", r.Status())
	}
}

func TestDamagedListIsSetAside(t *testing.T) {
	for _, damaged := range []string{"", `{"version": 1, "watches": [{"ro`, `{"version": 1, "watches": [{}]}`} {
		r, dir := openWith(t, damaged)
		if _, err := r.Add(client.Watch{Root: t.TempDir(), Detach: true}); err != nil {
			t.Error(err)
		}
		if got := read(t, dir, "watches.json.damaged"); got != damaged {
			t.Errorf("%q was kept as %q", damaged, got)
		}
	}
}

func TestWatchThatCannotRunStaysListed(t *testing.T) {
	r, dir := openWith(t, `{"version": 1, "watches": [{"root": "$DIR/src", "flags": ["--no-such-pass"]}]}`)
	if _, err := r.Add(client.Watch{Root: t.TempDir(), Detach: true}); err != nil {
		t.Fatal(err)
	}
	summary, err := r.Sync(t.Context(), "")
	if err != nil || len(summary.Failures) != 1 || !strings.Contains(read(t, dir, "watches.json"), "--no-such-pass") {
		t.Errorf("got %+v, %v", summary, err)
	}
}
