package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// A long job and a hung daemon look the same on one connection. So while a reply
// is awaited, a second connection asks now and then whether anyone is there.
const (
	firstProbe    = 200 * time.Millisecond
	probeInterval = 2 * time.Second
	patience      = 5 * time.Second
	// A client that ran out of patience leaves hungMarker in the cache folder, so
	// that the rest of the build waits only briefly.
	shortPatience = 200 * time.Millisecond
	hungMarker    = "spvd-unresponsive"
)

var errHung = errors.New(`it does not answer ("spvd stop" ends it)`)

type connection interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
}

// guardedConn is a connection that fails when its context ends or the daemon hangs.
type guardedConn struct {
	conn   connection
	ctx    context.Context
	cancel context.CancelCauseFunc
	unhook func() bool
	probes *time.Timer
	broken bool // Whether a read or a write has failed.
}

func (c *Client) guard(ctx context.Context, conn connection) *guardedConn {
	g := &guardedConn{conn: conn}
	g.ctx, g.cancel = context.WithCancelCause(ctx)
	g.unhook = context.AfterFunc(g.ctx, func() { conn.Close() })
	g.probes = time.AfterFunc(firstProbe, func() {
		for !c.hangs(g.ctx) {
			if pause(g.ctx, probeInterval) != nil {
				return
			}
		}
		g.cancel(errHung)
	})
	return g
}

func (g *guardedConn) Read(p []byte) (int, error)  { return g.explained(g.conn.Read(p)) }
func (g *guardedConn) Write(p []byte) (int, error) { return g.explained(g.conn.Write(p)) }

func (g *guardedConn) explained(n int, err error) (int, error) {
	if err != nil {
		g.broken = true
		err = cmp.Or(context.Cause(g.ctx), err)
	}
	return n, err
}

func (g *guardedConn) Close() error {
	g.probes.Stop()
	g.unhook()
	g.cancel(os.ErrClosed)
	return g.conn.Close()
}

// hangs tells whether a daemon holds the socket but does not answer.
func (c *Client) hangs(ctx context.Context) bool {
	conn, err := c.dial(ctx)
	if err != nil {
		return errors.Is(err, errHung) // One that has stopped listening will close its connections too.
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(c.patience()))
	if _, err = io.WriteString(conn, "GET /v1/status HTTP/1.1\r\nHost: spvd\r\nConnection: close\r\n\r\n"); err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	hung := errors.Is(err, os.ErrDeadlineExceeded)
	c.markHung(hung)
	return hung
}

func (c *Client) patience() time.Duration {
	if _, err := os.Stat(c.Settings.inDir(hungMarker)); err == nil {
		return shortPatience
	}
	return patience
}

// markHung is only a hint to other clients, so its failure does not matter.
func (c *Client) markHung(hung bool) {
	if hung {
		_ = os.WriteFile(c.Settings.inDir(hungMarker), nil, 0o600)
	} else {
		_ = os.Remove(c.Settings.inDir(hungMarker))
	}
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
