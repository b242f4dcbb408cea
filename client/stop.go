package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/spvd/spvd/client/files"
)

const stopLimit = 30 * time.Second

// Stop returns once the daemon, if there is one, has saved everything and let go
// of the cache. A daemon that hangs is killed, which loses only its latest results.
func (c *Client) Stop(ctx context.Context) error {
	defer c.trackExit()()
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
	if files.Absent(err) {
		return false, nil
	}
	return !free && err == nil, err
}

func (c *Client) kill() error {
	if held, err := c.daemonHoldsLock(); !held {
		return err
	}
	process, err := c.findDaemon()
	if err != nil {
		return err
	}
	defer process.Release() //nolint:errcheck // It only frees a handle.
	return process.Kill()
}

// findDaemon returns the process that wrote the pid file. The number alone proves
// nothing: it may be an old one, or one of another machine or container.
func (c *Client) findDaemon() (*os.Process, error) {
	file, err := files.Open(c.Settings.inDir("daemon.pid"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 1<<10))
	if err != nil {
		return nil, err
	}
	number, host, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	pid, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return nil, fmt.Errorf("%s names no process", file.Name())
	} else if here, _ := os.Hostname(); host != here {
		return nil, fmt.Errorf("it runs on the host %q", host)
	}
	return authorOf(file, int(pid))
}
