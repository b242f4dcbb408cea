//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// post begins a request as curl would make it, for a module of size bytes, and sends its beginning.
func (s *site) post(size int, beginning []byte) net.Conn {
	conn, err := net.Dial("unix", s.daemon.Settings.Socket())
	s.must(err)
	s.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST /v1/optimize?flag=-O HTTP/1.1\r\nHost: spvd\r\nContent-Length: %d\r\n\r\n%s", size, beginning)
	return conn
}

func statusLine(conn net.Conn) string {
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(strings.TrimPrefix(line, "HTTP/1.1 "))
}

func TestUploadsHoldOnlyWhatHasArrived(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.env = []string{"GOMEMLIMIT=64MiB"}
	s.expectWarning("spvd-opt", 0, "")
	for range 8 {
		s.post(200<<20, []byte("abc"))
	}
	s.expectWarning("spvd-opt", 1, "")
	if status := statusLine(s.post(200<<20, make([]byte, 9<<20))); !strings.HasPrefix(status, "503") {
		t.Errorf("an upload past the budget got %q", status)
	}
	s.expectWarning("spvd-opt", 1, "")
}

func TestAModuleTooLargeForTheBudgetRunsApart(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.env = []string{"GOMEMLIMIT=160KiB"}
	for i := range s.want {
		s.expectWarning("spvd-opt", i, "")
	}
	if log := s.read(filepath.Join(s.cache, "spvd.log")); !bytes.Contains(log, []byte("in a process of its own")) {
		t.Errorf("the log has:\n%s", log)
	}
}

func TestFilesWithTheDaemonsNamesAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	names := []string{
		"cache.db", "cache.db.new", "cache.db.broken", "cache.db.lock", "spvd.log",
		"history", "history.new", "state.db",
	}
	s.must(os.Mkdir(s.cache, 0o700))
	for _, name := range names {
		s.must(os.WriteFile(filepath.Join(s.cache, name), []byte("mine"), 0o600))
	}
	s.build()
	s.run("spvd", "cache", "trim")
	s.run("spvd", "stop")
	s.expectWarning("spvd-opt", 0, "")
	if hits := s.stats().Hits; hits != 1 {
		t.Errorf("%d hits after a restart", hits)
	}
	s.run("spvd", "cache", "clear")
	s.run("spvd", "stop")
	for _, name := range names {
		if text, err := os.ReadFile(filepath.Join(s.cache, name)); string(text) != "mine" {
			t.Errorf("%s holds %.20q: %v", name, text, err)
		}
	}
}
