// Package client talks to the spvd daemon, and starts it when none is running.
//
// A build starts one client process for each shader, so this package is kept
// cheap to load: it speaks HTTP itself, and links neither package net nor the optimizer.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/spvd/spvd/client/files"
)

var (
	// ErrUnavailable is wrapped by every error that is no fault of the request:
	// the caller can do the work without the daemon.
	ErrUnavailable = errors.New("the daemon is unavailable")
	// ErrNotRunning answers a request with NoStart when there is no daemon.
	ErrNotRunning = errors.New("the daemon is not running")
)

// Client reaches the daemon of one cache folder. It is safe for concurrent use
// once its fields are set.
type Client struct {
	Settings *Settings
	// Program is the spvd executable to start, and the only build whose results
	// are accepted. If it is empty, any daemon that is running will do.
	Program string
	// Notify, if set, gets the first line that the daemon has for the user, such as
	// that its team tier is another than this client's, or is down.
	Notify func(message string)

	notified sync.Once
}

// New returns a client for the user's settings and the spvd that FindProgram finds.
func New() (*Client, error) {
	settings, err := LoadSettings(nil)
	if err != nil {
		return nil, err
	}
	return &Client{Settings: settings, Program: FindProgram()}, nil
}

// Executable returns the path of the running program as it is installed. That differs from
// os.Executable for a daemon on Windows, which runs a copy so that the original can be upgraded.
func Executable() (string, error) { return executable() }

// FindProgram returns the spvd beside the running executable, else the one on
// the PATH, else "".
func FindProgram() string {
	if self, err := Executable(); err == nil {
		beside := filepath.Join(filepath.Dir(files.Real(self)), programName)
		if info, err := os.Stat(beside); err == nil && info.Mode().IsRegular() {
			return beside
		}
	}
	path, err := exec.LookPath(programName)
	if err != nil {
		return ""
	}
	return path
}

// Optimize returns the result of job, from the cache if it is there.
func (c *Client) Optimize(ctx context.Context, job Job) (*Result, error) {
	request := Request{Method: "POST", Path: "/v1/optimize", Query: url.Values{"flag": job.Flags}, Body: job.Module, SelfContained: true}
	if job.Path != "" {
		request.Query.Set("path", job.Path)
	}
	var result Result
	err := c.exchange(ctx, request, func(response *Response) (err error) {
		defer response.Body.Close()
		result = Result{Cache: Outcome(response.Header.Get("Spvd-Cache"))}
		for _, quoted := range response.Header["Spvd-Warning"] {
			warning, _ := strconv.Unquote(quoted)
			result.Warnings = append(result.Warnings, warning)
		}
		result.Module, err = response.readAll()
		return err
	})
	if err != nil {
		return nil, err
	}
	return &result, nil
}

// Status describes the running daemon. It starts none.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	status, err := get[Status](ctx, c, Request{Path: "/v1/status", NoStart: true})
	if errors.Is(err, ErrNotRunning) {
		if cause := c.lastWords(); cause != "" {
			err = fmt.Errorf("%w; the last one ended with: %s", err, cause)
		}
	}
	return status, err
}

// Stats returns the daemon's counters and the size of the cache.
func (c *Client) Stats(ctx context.Context) (*Stats, error) {
	return get[Stats](ctx, c, Request{Path: "/v1/stats"})
}

// Explain describes the last job whose Path was path.
func (c *Client) Explain(ctx context.Context, path string) (*Explanation, error) {
	return get[Explanation](ctx, c, Request{Path: "/v1/explain", Query: url.Values{"path": {path}}})
}

func get[Reply any](ctx context.Context, c *Client, request Request) (*Reply, error) {
	var reply Reply
	if err := c.Call(ctx, request, &reply); err != nil {
		return nil, err
	}
	return &reply, nil
}

// Call sends request and decodes the JSON that comes back into reply, unless that is nil.
func (c *Client) Call(ctx context.Context, request Request, reply any) error {
	var body []byte
	err := c.exchange(ctx, request, func(response *Response) (err error) {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		return err
	})
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(body, reply)
}

// Do sends request and returns as soon as a successful reply begins. The caller
// closes its Body. Reads fail once ctx ends, or if the daemon dies or hangs.
func (c *Client) Do(ctx context.Context, request Request) (response *Response, err error) {
	err = c.exchange(ctx, request, func(r *Response) error {
		response = r
		return nil
	})
	return response, err
}

// exchange sends request and hands a successful reply to read, which closes it.
// If the daemon goes away before read is done, its successor is asked once.
func (c *Client) exchange(ctx context.Context, request Request, read func(*Response) error) error {
	for retried := false; ; retried = true {
		conn, err := c.connect(ctx, !request.NoStart)
		if errors.Is(err, ErrNotRunning) {
			return err
		} else if err != nil {
			return unavailable(ctx, err)
		}
		response, err := c.roundTrip(ctx, conn, request)
		if err == nil {
			if err = read(response); err == nil {
				return nil
			}
		}
		refusal, refused := errors.AsType[*Error](err)
		switch {
		case refused && refusal.Status == statusOtherBuild:
			return unavailable(ctx, err)
		case refused && refusal.Status != statusStoppingOrBusy:
			return err
		case retried, request.Stream != nil, errors.Is(err, errHung):
			return unavailable(ctx, err)
		}
	}
}

func unavailable(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}
