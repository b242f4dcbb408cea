package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
)

// predecessorLimit is the longest wait for a daemon that has stopped listening to finish saving.
const predecessorLimit = 25 * time.Second

// claim is the right to be the one daemon of a cache folder. Only its holder
// touches the socket's path: an old listener would remove its successor's socket.
type claim struct {
	settings *client.Settings
	lock     *flock.Flock
	lockFile files.Stamp
	pidPath  string
	pidFile  *os.File // Nil if there is none of this daemon's.

	socket     string // What clients connect to.
	markPath   string // The socket's own file, or the one that names the pipe.
	mark       files.Stamp
	unlinkOnce sync.Once
}

func claimFolder(ctx context.Context, settings *client.Settings) (_ *claim, err error) {
	if err := settings.MakeFolders(); err != nil {
		return nil, err
	}
	c := &claim{
		settings: settings,
		lock:     flock.New(filepath.Join(settings.Dir.Value, "daemon.lock")),
		pidPath:  filepath.Join(settings.Dir.Value, "daemon.pid"),
		markPath: filepath.Join(settings.Dir.Value, markName),
	}
	if err := c.acquire(ctx); err != nil {
		return nil, err
	}
	if c.lockFile, err = files.StampOf(c.lock.Path()); err != nil {
		return nil, errors.Join(err, c.lock.Close())
	}
	c.writePID()
	return c, nil
}

var pidText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(?:\d+ (\S*)\n)?\z`) })

// readPID returns the host in the pid file, and whether the name is free or the file is a daemon's.
func (c *claim) readPID() (host string, ours bool) {
	if info, err := os.Lstat(c.pidPath); err != nil || !info.Mode().IsRegular() {
		return "", files.Absent(err)
	}
	text, err := files.Read(c.pidPath, 1<<10)
	if parts := pidText().FindSubmatch(text); err == nil && parts != nil {
		return string(parts[1]), true
	}
	return "", false
}

// writePID is for "spvd stop", which ends a hung daemon. A full disk leaves the file empty, never stale.
func (c *claim) writePID() {
	if _, ours := c.readPID(); !ours {
		return
	}
	if file, err := os.OpenFile(c.pidPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		host, _ := os.Hostname()
		_, _ = fmt.Fprintf(file, "%d %s\n", os.Getpid(), host)
		signPID(file)
		c.pidFile = file
	}
}

func (c *claim) acquire(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < predecessorLimit; time.Sleep(5 * time.Millisecond) {
		if locked, err := c.lock.TryLock(); locked || err != nil {
			return err
		}
		if conn, err := dial(c.settings.Socket()); err == nil {
			conn.Close()
			return fmt.Errorf("a daemon is already running on %s", c.settings.Socket())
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
	host, _ := c.readPID()
	if here, _ := os.Hostname(); host == here {
		return ""
	}
	return host
}

// listen leaves a mark in the cache folder, by which clients find this daemon.
func (c *claim) listen() (net.Listener, error) {
	listener, err := listen(c.settings, c.markPath)
	if err != nil {
		return nil, err
	}
	if c.mark, err = files.StampOf(c.markPath); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	c.socket = c.settings.Socket()
	return listener, nil
}

// stands tells whether clients can still find this daemon. Users delete cache folders.
func (c *claim) stands() bool { return c.holdsFolder() && isStill(c.markPath, c.mark) }

func (c *claim) holdsFolder() bool { return isStill(c.lock.Path(), c.lockFile) }

func isStill(path string, file files.Stamp) bool {
	now, err := files.StampOf(path)
	if err != nil {
		return !files.Absent(err)
	}
	return now.SameFile(file)
}

func (c *claim) unlinkSocket() {
	c.unlinkOnce.Do(func() {
		if c.socket != "" && isStill(c.markPath, c.mark) {
			_ = os.Remove(c.markPath) // Clients cope with a stale socket.
		}
	})
}

func (c *claim) release() {
	c.unlinkSocket()
	if c.pidFile != nil {
		c.pidFile.Close()
		if c.holdsFolder() {
			_ = os.Remove(c.pidPath)
		}
	}
	if c.socket != "" && c.holdsFolder() {
		removeLink(c.socket, c.markPath)
	}
	_ = c.lock.Close()
}
