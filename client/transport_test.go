package client

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// scriptedDaemon returns a client for a server that sends one of the replies to each request, and hangs up.
func scriptedDaemon(t *testing.T, replies ...string) *Client {
	t.Helper()
	c := &Client{Settings: &Settings{Dir: Setting{Value: t.TempDir()}}}
	if err := c.Settings.MakeFolders(); err != nil {
		t.Fatal(err)
	}
	listener, err := listenFor(c.Settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			request, err := http.ReadRequest(bufio.NewReader(conn))
			if err == nil && request.URL.Path != "/v1/status" && len(replies) > 0 {
				_, _ = io.Copy(io.Discard, request.Body)
				_, _ = io.WriteString(conn, replies[0])
				replies = replies[1:]
			}
			conn.Close()
		}
	}()
	return c
}

const (
	sizedReply   = "HTTP/1.1 200 OK\r\nSpvd-Cache: hit\r\nContent-Length: 12\r\n\r\nwhole module"
	chunkedReply = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nwh\r\na\r\nole module\r\n0\r\n\r\n"
)

func TestNoPartOfAReplyPassesForTheWhole(t *testing.T) {
	var replies []string
	for _, whole := range []string{sizedReply, strings.TrimSuffix(chunkedReply, "\r\n")} {
		for cut := range len(whole) {
			replies = append(replies, whole[:cut], whole)
		}
	}
	c := scriptedDaemon(t, replies...)
	for pair := range slices.Chunk(replies, 2) {
		if result, err := c.Optimize(t.Context(), Job{}); err != nil || string(result.Module) != "whole module" {
			t.Fatalf("after %q: got %+v, %v; want the second reply", pair[0], result, err)
		}
	}
}

func TestOnlyTheDaemonsOwnFaultsAreUnavailability(t *testing.T) {
	refusal := func(status string) string {
		return "HTTP/1.1 " + status + " No\r\nContent-Length: 17\r\n\r\n{\"error\":\"cause\"}"
	}
	for name, test := range map[string]struct {
		replies     []string
		unavailable bool
	}{
		"dies twice":    {[]string{"", "", sizedReply}, true},
		"speaks gopher": {[]string{"hello\r\n", "hello\r\n", sizedReply}, true},
		"stays busy":    {[]string{refusal("503"), refusal("503"), sizedReply}, true},
		"other build":   {[]string{refusal("421"), sizedReply}, true},
		"bad module":    {[]string{refusal("422"), sizedReply}, false},
	} {
		_, err := scriptedDaemon(t, test.replies...).Optimize(t.Context(), Job{})
		if err == nil || errors.Is(err, ErrUnavailable) != test.unavailable {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBatchThatIsSentAgainReportsEachJobOnce(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\nContent-Length: 44\r\n\r\n"
	const first, second = "{\"index\":0,\"size\":1}\na", "{\"index\":1,\"size\":1}\nb"
	var got string
	err := scriptedDaemon(t, head+second, head+first+second).OptimizeAll(t.Context(), make([]Job, 2),
		func(_ int, result *Result, _ error) { got += string(result.Module) })
	if err != nil || got != "ba" {
		t.Errorf("got %q, %v", got, err)
	}
}
