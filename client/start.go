package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	startLimit = 20 * time.Second // Covers a predecessor that is still saving.
	stopLimit  = 30 * time.Second
	pollPeriod = 2 * time.Millisecond
)

// connect returns a connection to the daemon, which it starts if start allows.
func (c *Client) connect(ctx context.Context, start bool) (connection, error) {
	conn, err := c.dial(ctx)
	switch {
	case !nobodyListens(err):
		return conn, err
	case !start:
		return nil, ErrNotRunning
	case c.Program == "":
		return nil, errors.New("there is no spvd beside this program or on the PATH")
	}
	return c.start(ctx)
}

func (c *Client) dial(ctx context.Context) (connection, error) {
	socket := c.Settings.Socket()
	if err := checkSocket(socket); err != nil {
		return nil, err
	}
	for began := time.Now(); ; {
		conn, err := dialSocket(socket)
		switch {
		case err == nil:
			return conn, nil
		case !backlogIsFull(err):
			return nil, err
		case time.Since(began) > c.patience():
			c.markHung(true)
			return nil, errHung
		}
		if err := pause(ctx, pollPeriod); err != nil {
			return nil, err
		}
	}
}

// start returns a connection to a new daemon. Of the clients that get here at
// once, the one that holds the start lock launches it, and the others wait.
func (c *Client) start(ctx context.Context) (connection, error) {
	if err := c.Settings.MakeFolders(); err != nil {
		return nil, err
	}
	lock := flock.New(c.Settings.inDir("start.lock"))
	defer lock.Close()
	limit := startLimit
	if c.patience() == shortPatience {
		limit = time.Second
	}
	var exited <-chan error // Set once this client has launched a daemon.
	for began := time.Now(); time.Since(began) < limit; {
		locked, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		conn, err := c.dial(ctx)
		if !nobodyListens(err) {
			if err == nil && exited != nil {
				c.markHung(false)
			}
			return conn, err
		}
		if locked && exited == nil {
			if exited, err = c.launch(); err != nil {
				return nil, err
			}
		}
		select {
		case err := <-exited:
			if conn, dialErr := c.dial(ctx); dialErr == nil { // It lost to one that was started by hand.
				return conn, nil
			}
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(max(pollPeriod, time.Since(began)/16)):
		}
	}
	c.markHung(true)
	return nil, fmt.Errorf("it did not start within %v", limit)
}

// launch runs a daemon in the background. The channel says why it ended.
func (c *Client) launch() (<-chan error, error) {
	// Standard error gets what the log cannot: why a start failed, or the trace of a crash.
	path := c.Settings.inDir("stderr.log")
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		_ = os.Rename(path, c.Settings.inDir("stderr.old.log")) // Keeping it is a courtesy.
	}
	stderr, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()

	daemon := exec.Command(c.Program, "serve", "--background")
	daemon.Stderr = stderr
	daemon.Dir = filepath.VolumeName(path) + string(filepath.Separator) // So that it keeps no folder in use.
	daemon.Env = append(daemon.Environ(), "SPVD_CONFIG="+os.DevNull)    // The file has been read already.
	named := DefaultSettings().All()                                    // The caller's may have values only.
	for i, setting := range c.Settings.All() {
		daemon.Env = append(daemon.Env, named[i].Variable()+"="+setting.Value)
	}
	detach(daemon)
	if err := daemon.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		_ = daemon.Wait()
		exited <- causeOfExit(path, daemon.ProcessState)
	}()
	return exited, nil
}

// causeOfExit returns the first line that a daemon wrote to the file stderr.
func causeOfExit(stderr string, state *os.ProcessState) error {
	said, _ := os.ReadFile(stderr)
	if cause, _, _ := strings.Cut(strings.TrimPrefix(string(said), "spvd: "), "\n"); cause != "" {
		return errors.New(cause)
	}
	if state != nil && state.ExitCode() == 1 { // It had something to say, so the disk may be full.
		if err := os.WriteFile(stderr, []byte("\n"), 0o600); err != nil {
			return err
		}
	}
	return fmt.Errorf("it ended while starting (%v)", state)
}

// Stop returns once the daemon, if there is one, has saved everything and let go
// of the cache. A daemon that hangs is killed, which loses only its latest results.
func (c *Client) Stop(ctx context.Context) error {
	limited, cancel := context.WithTimeoutCause(ctx, stopLimit, errHung)
	defer cancel()
	err := c.Call(limited, Request{Method: "POST", Path: "/v1/stop", NoStart: true}, nil)
	if err == nil || errors.Is(err, ErrNotRunning) { // One that is on its way out no longer listens.
		err = c.awaitExit(limited)
	}
	if !errors.Is(err, errHung) && !errors.Is(context.Cause(limited), errHung) {
		return err
	}
	if err := c.kill(); err != nil {
		return fmt.Errorf("the daemon does not answer and cannot be ended: %w", err)
	}
	c.markHung(false)
	return c.awaitExit(ctx)
}

// awaitExit returns once the daemon's lock is free, or a successor listens.
func (c *Client) awaitExit(ctx context.Context) error {
	for {
		if held, err := c.daemonHoldsLock(); !held {
			return err
		}
		if conn, err := c.dial(ctx); err == nil {
			return conn.Close()
		}
		if err := pause(ctx, pollPeriod); err != nil {
			return err
		}
	}
}

func (c *Client) daemonHoldsLock() (bool, error) {
	lock := flock.New(c.Settings.inDir("daemon.lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, err
}

// kill ends the holder of the daemon's lock. The held lock shows that the pid is not a stale one.
func (c *Client) kill() error {
	if held, err := c.daemonHoldsLock(); !held {
		return err
	}
	text, err := os.ReadFile(c.Settings.inDir("daemon.pid"))
	if err != nil {
		return err
	}
	number, host, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	if here, _ := os.Hostname(); host != here {
		return fmt.Errorf("it runs on the host %q", host)
	}
	pid, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return err
	}
	process, err := os.FindProcess(int(pid))
	if err != nil {
		return err
	}
	return process.Kill()
}
