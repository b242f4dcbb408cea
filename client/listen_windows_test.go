package client

import (
	"crypto/rand"
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

func listenFor(s *Settings) (net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return listenAs(s, user.User.Sid.String())
}

func listenAs(s *Settings, owner string) (net.Listener, error) {
	name := pipePrefix + rand.Text()
	listener, err := winio.ListenPipe(name, &winio.PipeConfig{SecurityDescriptor: "O:" + owner + "D:(A;;GA;;;WD)", OutputBufferSize: 4096})
	if err != nil {
		return nil, err
	}
	if first, err := os.OpenFile(name, os.O_RDWR, 0); err == nil { // As the daemon does, for Wine.
		first.Close()
	}
	return listener, os.WriteFile(s.inDir(pipeFile), []byte(name), 0o600)
}

func TestAnotherUsersPipeIsRefused(t *testing.T) {
	c := &Client{Settings: &Settings{Dir: Setting{Value: t.TempDir()}}}
	listener, err := listenAs(c.Settings, "S-1-5-21-1-2-3-4242")
	if errors.Is(err, windows.ERROR_INVALID_OWNER) {
		t.Skip("Windows, unlike Wine, lets nobody give a pipe to another user")
	} else if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Read(make([]byte, 1))
			conn.Close()
		}
	}()
	if _, err := c.Optimize(t.Context(), Job{}); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "another user") {
		t.Errorf("got %v", err)
	}
}
