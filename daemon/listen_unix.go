//go:build unix

package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spvd/spvd/client"
)

const markName = "spvd.sock"

// listen makes the socket at path, in place of a stale one.
func listen(settings *client.Settings, path string) (net.Listener, error) {
	if old, err := os.Lstat(path); err == nil && old.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("%s is in the way of the daemon's socket", path)
	} else if err == nil {
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	address := path
	if link := settings.Socket(); link != path { // The path is too long, so bind through a short link to its folder.
		folder := strings.TrimSuffix(link, ".sock")
		_ = os.Remove(folder)
		if err := errors.Join(os.Symlink(filepath.Dir(path), folder), settings.MakeFolders()); err != nil {
			return nil, err
		}
		defer os.Remove(folder)
		address = filepath.Join(folder, markName)
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	_ = os.Chmod(path, 0o600) // Not every system has modes on sockets, and Accept checks the peer anyway.
	return ownerListener{listener}, nil
}

// removeLink removes the short way to a socket whose own path is too long.
func removeLink(socket, path string) {
	if socket != path {
		_ = os.Remove(socket)
	}
}

func dial(socket string) (net.Conn, error) { return net.Dial("unix", socket) }

// signPID takes a record lock, whose holder the kernel names to any client that can see it.
// It lasts until this process closes any descriptor of the file.
func signPID(file *os.File) {
	_ = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
}

// ownerListener turns away every user but the daemon's own.
type ownerListener struct{ *net.UnixListener }

func (l ownerListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		isOwner := false
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(socket uintptr) { isOwner = peerIsOwner(int(socket)) })
		}
		if isOwner {
			return conn, nil
		}
		conn.Close()
	}
}
