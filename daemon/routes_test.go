package daemon

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
)

// curl makes a request as a general HTTP client does: it knows none of spvd's headers, and sends all before it reads.
func (d *testDaemon) curl(t *testing.T, method, target string, body io.Reader) (status int, header http.Header, reply []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://spvd"+target, body)
	if err != nil {
		t.Fatal(err)
	}
	request.Close = true
	conn, err := dial(d.client.Settings.Socket())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := request.Write(conn); err != nil {
		t.Fatalf("%s: %v", target, err)
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		t.Fatalf("%s: %v", target, err)
	}
	defer response.Body.Close()
	if reply, err = io.ReadAll(response.Body); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, response.Header, reply
}

func TestOptimizeOverPlainHTTP(t *testing.T) {
	d := startDaemon(t, nil, nil)
	module := readSample(t, "lit.frag")
	config, _ := opt.ParseFlags("-O", "--strip-debug")
	want, err := opt.Optimize(t.Context(), module, config)
	if err != nil {
		t.Fatal(err)
	}
	for _, outcome := range []string{"miss", "hit"} {
		chunked := io.MultiReader(bytes.NewReader(module))
		status, header, got := d.curl(t, "POST", "/v1/optimize?flag=-O&flag=--strip-debug", chunked)
		if status != http.StatusOK || header.Get("Spvd-Cache") != outcome || !bytes.Equal(got, want.Module) {
			t.Errorf("status %d, %v, %d bytes; want a %s of %d", status, header, len(got), outcome, len(want.Module))
		}
	}

	_, _, metrics := d.curl(t, "GET", "/metrics", nil)
	wellFormed := regexp.MustCompile(`^(# HELP spvd_\w+ [A-Z].*\.\n# TYPE spvd_\w+ (counter|gauge)\nspvd_\w+ [-+.e\d]+\n)+$`)
	if !wellFormed.Match(metrics) || !bytes.Contains(metrics, []byte("\nspvd_hits_total 1\n")) {
		t.Errorf("metrics:\n%s", metrics)
	}
}

func TestRefusalsAreJSON(t *testing.T) {
	d := startDaemon(t, nil, nil)
	module := string(readSample(t, "mesh.vert"))
	for _, test := range []struct {
		target, body string
		status       int
		message      string
	}{
		{"/v1/optimize?flag=--no-such-pass", module, 400, "no-such-pass"},
		{"/v1/optimize?flag=--no-such-pass", strings.Repeat("more than a socket holds", 1<<15), 400, "no-such-pass"},
		{"/v1/optimize?flag=--time-report", module, 400, "spvd opt"},
		{"/v1/optimize?flags=-O", module, 400, `unknown parameter "flags"`},
		{"/v1/optimize?flag=-O;flag=--strip-debug", module, 400, "semicolon"},
		{"/v1/optimize?flag=-O", "", 422, "empty"},
		{"/v1/optimize?flag=-O", module[:len(module)-8], 422, ""},
		{"/v1/batch", "{\"size\":9}\nshort", 400, "job 0: its size is 9"},
		{"/v1/batch", "{\"size\":-1}\n", 400, "job 0"},
		{"/v1/batch", module, 400, "job 0"},
		{"/v1/batch", strings.Repeat("{}\n", maxBatchJobs+1), 413, "at most 1024 jobs"},
		{"/v1/cache/trim?size=lots", "", 400, "not a size"},
		{"/v1/cache/import", module, 422, ""},
		{"/v1/nothing", "", 404, "no route POST /v1/nothing"},
	} {
		status, _, body := d.curl(t, "POST", test.target, strings.NewReader(test.body))
		var refusal client.Error
		if err := json.Unmarshal(body, &refusal); err != nil || status != test.status || !strings.Contains(refusal.Message, test.message) {
			t.Errorf("%s: got %d %s, want %d and %q", test.target, status, body, test.status, test.message)
		}
	}
}

func TestHugeModuleIsRefused(t *testing.T) {
	d := startDaemon(t, nil, nil)
	_, err := d.client.Optimize(t.Context(), client.Job{Module: make([]byte, opt.MaxModuleSize+1)})
	wantRefusal(t, err, http.StatusRequestEntityTooLarge, "256 MiB")
}
