//go:build unix

package store

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const patience = time.Minute

// openTeam also checks, when the test ends, that no secret has reached the log.
func openTeam(t *testing.T, url string) *Team {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	team, err := OpenTeam(url, TeamOptions{Logger: slog.New(slog.NewTextHandler(log, nil))})
	must(t, err)
	t.Cleanup(func() {
		_ = team.Close(t.Context())
		log.Close()
		wantNoSecret(t, string(readFile(t, log.Name()))+team.String()+team.Stats().Problem)
	})
	return team
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, secret) || strings.Contains(text, wrongSecret) {
		t.Errorf("a secret shows in %q", text)
	}
}

func upload(t *testing.T, url string, from, to int) *Team {
	t.Helper()
	team := openTeam(t, url)
	for n := from; n < to; n++ {
		team.Put(keyOf(n), valueOf(n))
	}
	must(t, team.Close(t.Context()))
	return team
}

func wantTeamHits(t *testing.T, team *Team, from, to, want int) {
	t.Helper()
	var keys []Key
	for n := from; n < to; n++ {
		keys = append(keys, keyOf(n))
	}
	values := team.GetMany(t.Context(), keys, patience)
	if len(values) != want {
		t.Fatalf("%d hits, want %d; %+v", len(values), want, team.Stats())
	}
	for n := from; n < to; n++ {
		if value, found := values[keyOf(n)]; found && !bytes.Equal(value, valueOf(n)) {
			t.Errorf("wrong value for key %d", n)
		}
	}
}

// wantOneFailure checks that a bad server is asked once and warned of once.
func wantOneFailure(t *testing.T, team *Team, cause string) {
	t.Helper()
	before := team.Stats().Errors
	for range 3 {
		wantTeamHits(t, team, 0, 1, 0)
		eventually(t, "the failure is noted", func() bool { return team.Stats().Problem != "" })
	}
	warning := team.Warning()
	wantNoSecret(t, warning)
	if !strings.Contains(warning, cause) || team.Warning() != "" || team.Stats().Errors > before+1 {
		t.Errorf("warning %q, want one about %q; %+v", warning, cause, team.Stats())
	}
}

func testSharing(t *testing.T, server testServer) {
	t.Run("shares", func(t *testing.T) {
		if stats := upload(t, server.url, 0, 100).Stats(); stats.Uploads != 100 {
			t.Fatalf("got %+v", stats)
		}
		team := openTeam(t, server.url)
		wantTeamHits(t, team, 0, 150, 100)
		if value, found := team.Get(t.Context(), keyOf(7), patience); !found || !bytes.Equal(value, valueOf(7)) {
			t.Error("Get missed")
		}
		if stats := team.Stats(); stats.Hits != 101 || stats.Misses != 50 || stats.Errors != 0 || stats.Waited == 0 {
			t.Errorf("got %+v", stats)
		}
	})
	t.Run("read-only", func(t *testing.T) {
		upload(t, server.url+"&readonly=true", 100, 110)
		wantTeamHits(t, openTeam(t, server.url+"&readonly=true"), 90, 110, 10)
	})
	t.Run("damaged values", func(t *testing.T) {
		team := openTeam(t, server.url)
		flipped := newRecord(keyOf(200), valueOf(200), codecZstd)
		flipped[len(flipped)/2] ^= 1
		misplaced := newRecord(keyOf(0), valueOf(0), codecZstd)
		for i, blob := range [][]byte{flipped, misplaced, newRecord(keyOf(202), valueOf(202), codecZstd)[:50], []byte("x")} {
			must(t, team.server.Put(t.Context(), blobName(keyOf(200+i)), blob))
		}
		wantTeamHits(t, team, 200, 204, 0)
		if stats := team.Stats(); stats.Errors != 4 || stats.Problem != "" {
			t.Errorf("got %+v", stats)
		}
		upload(t, server.url, 200, 204)
		wantTeamHits(t, team, 200, 204, 4)
	})
}

// testOutages ends with the server dead.
func testOutages(t *testing.T, server testServer) {
	team := openTeam(t, server.url)
	wantTeamHits(t, team, 0, 10, 10)

	must(t, server.process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(server.process.Pid, nil, syscall.WUNTRACED, nil)
	must(t, err)
	for n := range 2000 { // Would outlast the server's time-out if each of them waited.
		if _, found := team.Get(t.Context(), keyOf(n), noticeableWait/2); found {
			t.Fatal("a paused server answered")
		}
		if waited := team.Stats().Waited; waited >= lookupTimeout {
			t.Fatalf("waited %v in %d look-ups", waited, n)
		}
	}
	patient := openTeam(t, server.url)
	patient.Get(t.Context(), keyOf(0), noticeableWait)
	if warning := patient.Warning(); !strings.Contains(warning, "no answer within") {
		t.Errorf("after a long wait the warning is %q", warning)
	}
	hurried := openTeam(t, server.url)
	hurried.Put(keyOf(0), valueOf(0))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := hurried.Close(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("closing with an upload pending: %v", err)
	}
	eventually(t, "the request times out", func() bool { return team.Stats().Errors > 0 })
	wantOneFailure(t, team, "no answer within")

	must(t, server.process.Signal(syscall.SIGCONT))
	team.mu.Lock()
	team.reads.until = time.Time{} // The pause is over.
	team.mu.Unlock()
	wantTeamHits(t, team, 0, 10, 10)
	eventually(t, "the recovery is noted", func() bool { return team.Stats().Problem == "" })

	must(t, server.process.Kill())
	_, err = server.process.Wait()
	must(t, err)
	wantOneFailure(t, team, "127.0.0.1")
	if stats := upload(t, server.url, 0, 100).Stats(); stats.Dropped != 100 || stats.Errors > uploaders {
		t.Errorf("got %+v", stats)
	}
}

func TestRedis(t *testing.T) {
	t.Parallel()
	server, admin := startRedis(t)
	testSharing(t, server)
	t.Run("expiry", func(t *testing.T) {
		upload(t, server.url+"&expiry=2h", 300, 301)
		for n, want := range map[int]time.Duration{0: 30 * 24 * time.Hour, 300: 2 * time.Hour} {
			if ttl := time.Duration(order(t, admin, "TTL team:"+blobName(keyOf(n)))) * time.Second; ttl > want || ttl < want-time.Hour {
				t.Errorf("expires in %v, want %v", ttl, want)
			}
		}
	})
	t.Run("wrong password", func(t *testing.T) {
		wantOneFailure(t, openTeam(t, strings.Replace(server.url, secret, wrongSecret, 1)), "WRONGPASS")
	})
	t.Run("closed connection", func(t *testing.T) {
		team := openTeam(t, server.url)
		wantTeamHits(t, team, 0, 10, 10)
		order(t, admin, "CLIENT KILL TYPE normal")
		wantTeamHits(t, team, 0, 10, 10)
	})
	t.Run("full", func(t *testing.T) {
		order(t, admin, "CONFIG SET maxmemory 1")
		team := openTeam(t, server.url)
		team.Put(keyOf(400), valueOf(400))
		eventually(t, "the upload fails", func() bool { return team.Stats().Dropped == 1 })
		wantTeamHits(t, team, 0, 10, 10)
		if warning := team.Warning(); !strings.Contains(warning, "cannot upload: OOM") {
			t.Errorf("warning %q", warning)
		}
	})
	testOutages(t, server)
}

func TestRedisURLs(t *testing.T) {
	t.Parallel()
	server, admin := startRedis(t)
	url, _, _ := strings.Cut(server.url, "?")
	upload(t, strings.Replace(url, "//:", "//", 1)+"/3?expiry=0", 0, 5)
	wantTeamHits(t, openTeam(t, url), 0, 5, 0)
	order(t, admin, "SELECT 3")
	if ttl := order(t, admin, "TTL spvd:"+blobName(keyOf(0))); ttl != -1 {
		t.Errorf("got a TTL of %d, want a key that never expires", ttl)
	}
	order(t, admin, "ACL SETUSER default nopass") // The password in the URL is now needless.
	wantTeamHits(t, openTeam(t, url+"/3"), 0, 10, 5)
}

func TestRedisOverTLS(t *testing.T) {
	web := httptest.NewTLSServer(nil) // For its certificate, which is valid for 127.0.0.1.
	web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	must(t, err)
	file := filepath.Join(t.TempDir(), "server.pem")
	must(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	port := freePorts(t, 1)[0]
	_, admin := startRedis(t, "--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no")
	order(t, admin, "ACL SETUSER ci on >"+secret+" ~spvd:* +mget +set")

	url := "rediss://ci:" + secret + "@127.0.0.1:" + port
	upload(t, url+"?ca="+file, 0, 5)
	wantTeamHits(t, openTeam(t, url+"?ca="+file), 0, 10, 5)
	wantOneFailure(t, openTeam(t, url), "certificate")
}

func TestS3(t *testing.T) {
	server := startS3(t)
	testSharing(t, server)
	t.Run("wrong secret", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", wrongSecret)
		wantOneFailure(t, openTeam(t, server.url), "signature")
	})
	t.Run("missing bucket", func(t *testing.T) {
		wantOneFailure(t, openTeam(t, strings.Replace(server.url, "shaders", "nothing", 1)), "bucket")
	})
	t.Run("credentials file", func(t *testing.T) {
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		t.Setenv("AWS_PROFILE", "studio")
		must(t, os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"),
			[]byte("[studio]\r\naws_access_key_id = tester\r\naws_secret_access_key = "+secret+"\r\n"), 0o600))
		wantTeamHits(t, openTeam(t, server.url), 0, 10, 10)
	})
	testOutages(t, server)
}

func TestBadURLs(t *testing.T) {
	const endpoint = "endpoint=http://127.0.0.1:1"
	for url, want := range map[string]string{
		":" + secret + "@127.0.0.1":                            "not a valid URL",
		"redis://:" + secret + "/x@127.0.0.1":                  "percent-encode",
		"redis://:12#" + secret + "@127.0.0.1":                 "percent-encode",
		"redis://:" + secret + "%zz@127.0.0.1":                 "percent-encode",
		"redis://127.0.0.1?password=x@" + secret:               "percent-encode",
		"redis://127.0.0.1?password=" + secret:                 "unknown parameter",
		"redis://:" + secret + "@127.0.0.1/cache":              "database number",
		"redis://127.0.0.1?expiry=soon":                        "expiry must be",
		"redis://127.0.0.1?readonly=perhaps":                   "readonly must be",
		"rediss://127.0.0.1?ca=testdata/v1/export":             "no PEM certificate",
		"https://user:" + secret + "@127.0.0.1":                "expected redis://",
		"s3:///prefix?" + endpoint:                             "expected redis://",
		"s3://id:" + secret + "@bucket?" + endpoint:            "AWS_SECRET_ACCESS_KEY",
		"s3://bucket?endpoint=127.0.0.1:1":                     "endpoint must be",
		"s3://bucket?" + endpoint + "&token=" + secret + "&b=": "unknown parameter",
		"redis://127.0.0.1:1,password=" + secret + ",ssl=True": "not a valid URL",
		"redis://127.0.0.1,password=" + secret:                 "expected redis://",
		"redis://:" + secret:                                   "not a valid URL",
		"redis://:" + secret + "%40127.0.0.1":                  "not a valid URL",
		"redis://127.0.0.1:31415926":                           "expected redis://",
		"redis://127.0.0.1/" + secret:                          "database number",
		"redis://127.0.0.1?" + secret:                          "unknown parameter",
		"redis://127.0.0.1#" + secret:                          "not a valid URL",
		"rediss://127.0.0.1?ca=" + secret:                      "cannot be read",
		secret + "://127.0.0.1":                                "expected redis://",
		secret:                                                 "expected redis://",
		"s3://bucket?endpoint=http://127.0.0.1,key=" + secret:  "endpoint must be",
	} {
		_, err := OpenTeam(url, TeamOptions{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("%s: got %v, want %q", url, err, want)
		}
		wantNoSecret(t, err.Error())
	}
}
