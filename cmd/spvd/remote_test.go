//go:build unix

package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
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
	messages := s.optimize("spvd-opt", 1) + s.build() + s.optimize("spvd-opt", 2)
	if stats := s.stats(); strings.Count(messages, "warning") != 1 || stats.RemoteErrors == 0 || stats.Misses != 50 {
		t.Errorf("got %+v, want one warning:\n%s", stats, messages)
	}
}
