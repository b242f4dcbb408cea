package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	startLimit = 20 * time.Second // Covers a predecessor that is still saving.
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
	for began := time.Now(); ; {
		conn, err := c.Settings.dial()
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

// Standard error gets what the log cannot: why a start failed, or the trace of a crash.
const stderrName, oldStderrName = "spvd-stderr.log", "spvd-stderr.old.log"

// launch runs a daemon in the background. The channel says why it ended.
func (c *Client) launch() (<-chan error, error) {
	path := c.Settings.inDir(stderrName)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		_ = os.Rename(path, c.Settings.inDir(oldStderrName)) // Keeping it is a courtesy.
	}
	stderr, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()

	env := append(os.Environ(), "SPVD_CONFIG="+os.DevNull) // The file has been read already.
	named := DefaultSettings().All()                       // The caller's may have values only.
	for i, setting := range c.Settings.All() {
		env = append(env, named[i].Variable()+"="+setting.Value)
	}
	daemon, err := c.startDetached(func() *exec.Cmd {
		command := exec.Command(c.Program, "serve", "--background")
		command.Stderr, command.Env = stderr, env
		command.Dir = filepath.VolumeName(path) + string(filepath.Separator) // So that it keeps no folder in use.
		return command
	})
	if err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		_ = daemon.Wait()
		exited <- c.causeOfExit(daemon.ProcessState)
	}()
	return exited, nil
}

func (c *Client) causeOfExit(state *os.ProcessState) error {
	if cause := c.lastWords(); cause != "" {
		return errors.New(cause)
	}
	if state != nil && state.ExitCode() == 1 { // It had something to say, so the disk may be full.
		if err := os.WriteFile(c.Settings.inDir(stderrName), []byte("\n"), 0o600); err != nil {
			return err
		}
	}
	return fmt.Errorf("it ended while starting (%v)", state)
}

// lastWords returns the first line that the latest daemon wrote to its standard error.
func (c *Client) lastWords() string {
	said, _ := os.ReadFile(c.Settings.inDir(stderrName))
	line, _, _ := strings.Cut(strings.TrimPrefix(string(said), "spvd: "), "\n")
	return line
}
