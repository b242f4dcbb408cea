//go:build unix

package client

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func listenFor(s *Settings) (net.Listener, error) {
	if s.socket() != s.inDir(socketName) { // The path is too long, so the link's place must do.
		_ = os.Remove(s.socket())
	}
	return net.Listen("unix", s.socket())
}

func TestEachFolderHasAShortSocketOfItsOwn(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	a, b := (&Settings{Dir: Setting{Value: long + "a"}}).Socket(), (&Settings{Dir: Setting{Value: long + "b"}}).Socket()
	if a == b || len(a) > 100 {
		t.Errorf("sockets %s and %s", a, b)
	}
}
