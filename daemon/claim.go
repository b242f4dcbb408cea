package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/spvd/spvd/client"
)

// predecessorLimit is the longest wait for a daemon that has stopped listening to finish saving.
const predecessorLimit = 25 * time.Second

// claim is the right to be the one daemon of a cache folder. Only its holder
// touches the socket's path: an old listener would remove its successor's socket.
type claim struct {
	lock     *flock.Flock
	lockFile fs.FileInfo
	pidPath  string

	socketPath string
	socketFile fs.FileInfo
	unlinkOnce sync.Once
}

func claimFolder(ctx context.Context, settings *client.Settings) (_ *claim, err error) {
	if err := settings.MakeFolders(); err != nil {
		return nil, err
	}
	c := &claim{
		lock:       flock.New(filepath.Join(settings.Dir.Value, "daemon.lock")),
		pidPath:    filepath.Join(settings.Dir.Value, "daemon.pid"),
		socketPath: settings.Socket(),
	}
	if err := c.acquire(ctx); err != nil {
		return nil, err
	}
	if c.lockFile, err = os.Stat(c.lock.Path()); err != nil {
		return nil, errors.Join(err, c.lock.Close())
	}
	// "spvd stop" ends a hung daemon by this pid. A full disk leaves it empty, never stale.
	host, _ := os.Hostname()
	_ = os.WriteFile(c.pidPath, fmt.Appendf(nil, "%d %s\n", os.Getpid(), host), 0o600)
	return c, nil
}

func (c *claim) acquire(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < predecessorLimit; time.Sleep(5 * time.Millisecond) {
		if locked, err := c.lock.TryLock(); locked || err != nil {
			return err
		}
		if conn, err := net.Dial("unix", c.socketPath); err == nil {
			conn.Close()
			return fmt.Errorf("a daemon is already running on %s", c.socketPath)
		}
		if host := c.otherHost(); host != "" && time.Since(began) > 100*time.Millisecond { // Not a stale name, then.
			return fmt.Errorf("%s is in use on the host %s: give each machine an SPVD_DIR of its own", filepath.Dir(c.pidPath), host)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return fmt.Errorf("another daemon holds %s", c.lock.Path())
}

// otherHost names the machine of the last holder if that is not this one, as with a shared home folder.
func (c *claim) otherHost() string {
	text, _ := os.ReadFile(c.pidPath)
	_, host, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	if here, _ := os.Hostname(); host == here {
		return ""
	}
	return host
}

func (c *claim) listen() (net.Listener, error) {
	if err := os.Remove(c.socketPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: c.socketPath, Net: "unix"})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	_ = os.Chmod(c.socketPath, 0o600) // Not every system has modes on sockets, and Accept checks the peer anyway.
	if c.socketFile, err = os.Lstat(c.socketPath); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return ownerListener{listener}, nil
}

// stands tells whether clients can still find this daemon. Users delete cache folders.
func (c *claim) stands() bool { return c.holdsFolder() && isStill(c.socketPath, c.socketFile) }

func (c *claim) holdsFolder() bool { return isStill(c.lock.Path(), c.lockFile) }

func isStill(path string, file fs.FileInfo) bool {
	now, err := os.Lstat(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(now, file)
}

func (c *claim) unlinkSocket() {
	c.unlinkOnce.Do(func() {
		if c.socketFile != nil && isStill(c.socketPath, c.socketFile) {
			_ = os.Remove(c.socketPath) // Clients cope with a stale socket.
		}
	})
}

func (c *claim) release() {
	c.unlinkSocket()
	if c.holdsFolder() {
		_ = os.Remove(c.pidPath)
	}
	_ = c.lock.Close()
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
