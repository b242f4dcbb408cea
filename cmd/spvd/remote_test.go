//go:build unix

package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gomodule/redigo/redis"
)

const redisPassword = "open-sesame"

// startRedis runs a server on loopback, and makes it the site's team tier.
func (s *site) startRedis() *os.Process {
	s.need("redis-server")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	address := listener.Addr().String()
	s.must(listener.Close())
	_, port, _ := net.SplitHostPort(address)
	server := s.command("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", redisPassword)
	s.must(server.Start())
	s.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	s.waitUntil("Redis listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	s.env = []string{"SPVD_REMOTE=redis://:" + redisPassword + "@" + address, "SPVD_REMOTE_WAIT=1m"}
	return server.Process
}

func TestTeamTierFeedsAnEmptyCache(t *testing.T) {
	t.Parallel()
	s := newSite(t, 50)
	s.startRedis()
	s.build()
	s.run("spvd", "stop")

	s.useCache(s.path("colleague"))
	s.expectWarning("spvd-opt", 0, "")
	s.build()
	if stats := s.stats(); stats.RemoteHits != 50 || stats.Hits != 1 || stats.Misses != 0 || stats.Entries != 50 {
		t.Errorf("got %+v, want 50 remote hits, all stored here", stats)
	}

	shown := s.run("spvd", "status", "--json") + s.run("spvd", "config") + s.run("spvd", "stats")
	s.env = nil
	shown += s.optimize("spvd-opt", 0) + string(s.read(filepath.Join(s.cache, "spvd.log")))
	if strings.Contains(shown, redisPassword) || !strings.Contains(shown, "redis://127.0.0.1") {
		t.Errorf("want the team tier, and no password:\n%s", shown)
	}
}

func TestTeamTierOutageFailsNoClient(t *testing.T) {
	t.Parallel()
	s := newSite(t, 50)
	server := s.startRedis()
	s.expectWarning("spvd-opt", 0, "")
	s.must(server.Signal(syscall.SIGKILL))
	// A thin client gets the outage's one warning if it is known by then. A build always speaks of it.
	first, built, last := s.optimize("spvd-opt", 1), s.build(), s.optimize("spvd-opt", 2)
	if stats := s.stats(); strings.Count(first+last, "warning") > 1 || strings.Count(built, "warning") != 1 || stats.RemoteErrors == 0 || stats.Misses != 50 {
		t.Errorf("got %+v, want one warning from the build:\n%s", stats, first+built+last)
	}
}

// redis returns a connection to the site's team tier.
func (s *site) redis() redis.Conn {
	admin, err := redis.DialURL(strings.TrimPrefix(s.env[0], "SPVD_REMOTE="))
	s.must(err)
	s.Cleanup(func() { admin.Close() })
	return admin
}

func (s *site) resultsOn(server redis.Conn) int {
	count, err := redis.Int(server.Do("DBSIZE"))
	s.must(err)
	return count
}

func TestAShaderGoesOnlyToTheTeamCacheThatItsClientNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 6)
	s.startRedis()
	first := s.redis()
	s.expectWarning("spvd-opt", 0, "") // It starts the daemon.
	s.startRedis()
	second := s.redis()
	s.expectWarning("spvd-opt", 1, "")
	s.expectWarning("spvd-opt", 2, "")
	s.env = nil
	s.expectWarning("spvd-opt", 3, "")
	if status := statusLine(s.post(len(s.read(s.module("in", 4))), s.read(s.module("in", 4)))); status != "200 OK" {
		t.Errorf("a request that names no team cache got %s", status)
	}
	s.build()
	s.run("spvd", "stop")
	if a, b := s.resultsOn(first), s.resultsOn(second); a != 1 || b != 2 {
		t.Errorf("the servers have %d and %d results, want 1 and 2", a, b)
	}
}

func TestS3IsReachedWithEachClientsOwnVariables(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	var uploads [2]chan string
	for i, user := range []string{"ours", "theirs"} {
		uploads[i] = make(chan string, 4)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				uploads[i] <- r.Header.Get("Authorization")
			} else {
				w.WriteHeader(http.StatusNotFound)
			}
		}))
		defer server.Close()
		s.env = []string{
			"SPVD_REMOTE=s3://shaders?region=here", "AWS_ENDPOINT_URL_S3=" + server.URL, "AWS_ACCESS_KEY_ID=" + user, "AWS_SECRET_ACCESS_KEY=secret",
		}
		s.expectWarning("spvd-opt", i, "")
	}
	s.run("spvd", "stop")
	if len(uploads[0]) != 1 || len(uploads[1]) != 1 || !strings.Contains(<-uploads[0], "=ours/") || !strings.Contains(<-uploads[1], "=theirs/") {
		t.Error("each server should have one upload, signed by its own client")
	}
}

func TestRefusedUploadsAreShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.startRedis()
	_, err := s.redis().Do("ACL", "SETUSER", "default", "-set")
	s.must(err)
	s.optimize("spvd-opt", 0)
	s.waitUntil("the upload has failed", func() bool { return s.stats().RemoteDropped == 1 })
	for _, shown := range []string{
		s.run("spvd", "stats"), s.run("spvd", "status"), s.run("spvd", "stop"), string(s.read(filepath.Join(s.cache, "spvd.log"))),
	} {
		if !strings.Contains(shown, "NOPERM") {
			t.Errorf("the refusal is not in:\n%s", shown)
		}
	}
}

func TestAWrongURLIsNeverEchoed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	var said []string
	for _, running := range []bool{false, true} {
		if s.env = nil; running {
			s.run("spvd", "stats")
		}
		s.env = []string{"SPVD_REMOTE=redis://127.0.0.1,password=" + redisPassword}
		said = append(said, s.optimize("spvd-opt", 0))
		for _, command := range []string{"config", "stats", "status"} {
			output, _ := s.command("spvd", command).CombinedOutput()
			said = append(said, string(output))
		}
	}
	logs, _ := filepath.Glob(filepath.Join(s.cache, "*.log"))
	for _, log := range logs {
		said = append(said, string(s.read(log)))
	}
	if shown := strings.Join(said, ""); strings.Contains(shown, redisPassword) || !strings.Contains(shown, "expected redis://") {
		t.Errorf("want the cause, and no password:\n%s", shown)
	}
}
