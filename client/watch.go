package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/spvd/spvd/client/files"
)

// Watch says what to keep up to date: a folder, or the roots of a project file.
type Watch struct {
	Root  string   `json:"root,omitempty"`
	Out   string   `json:"out,omitempty"`   // The mirror. Without one, results go only to the cache.
	Flags []string `json:"flags,omitempty"` // Optimizer flags. The default is -O.
	Poll  bool     `json:"poll,omitempty"`  // Look for changes instead of waiting for the system's events.

	// Compile is a compiler and its options. With it, the sources are shaders and not modules.
	// Dir is where it runs: by default, the client's working folder.
	Compile []string `json:"compile,omitempty"`
	Dir     string   `json:"dir,omitempty"`

	// Project is the path of an spvd.toml, which takes the place of the fields above.
	Project string `json:"project,omitempty"`

	// Detach makes the watch last, also across restarts of the daemon, until Unwatch.
	Detach bool `json:"detach,omitempty"`
}

// WatchRequest is the body of POST /v1/watches: a watch, and what it takes over from its client.
type WatchRequest struct {
	Watch
	Env   []string     `json:"env,omitempty"`
	Umask *fs.FileMode `json:"umask,omitempty"`
	// Approved is the project file as it was when the user began the watch. No other command than its own will run.
	Approved []byte `json:"approved,omitempty"`
}

// WatchStatus describes one watched root.
type WatchStatus struct {
	Watch
	Files   int    `json:"files"`
	Waiting int    `json:"waiting"`           // Files not yet published.
	Failed  int    `json:"failed"`            // Files that are broken.
	Polling string `json:"polling,omitempty"` // Why the root is polled, if it is.
	Problem string `json:"problem,omitempty"` // Why the latest settings are not in force, if they are not.
}

// Summary is the state of some watches once they have caught up.
type Summary struct {
	Files    int       `json:"files"`
	Hits     int       `json:"hits"` // Files whose results came from the cache.
	BytesIn  int64     `json:"bytes_in"`
	BytesOut int64     `json:"bytes_out"`
	Failures []Failure `json:"failures,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Hint     string    `json:"hint,omitempty"` // What to do, if there are shaders but none is a source.
}

// Failure is a file that has no current result.
type Failure struct {
	Path    string `json:"path"` // Absolute.
	Variant string `json:"variant,omitempty"`
	Line    int    `json:"line,omitempty"` // Of a mistake in a project file.
	Error   string `json:"error"`

	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
}

// String returns the failure as a message that names the file and the cause.
func (f Failure) String() string {
	place := f.Path
	if f.Line > 0 {
		place += ":" + strconv.Itoa(f.Line)
	}
	if f.Variant != "" {
		place += " (" + f.Variant + ")"
	}
	return place + ": " + f.Error
}

// WatchUpdate is one message of a running watch. Exactly one field is set.
type WatchUpdate struct {
	Progress *WatchProgress `json:"progress,omitempty"` // During the first scan.
	Summary  *Summary       `json:"summary,omitempty"`  // At its end.
	Event    *Event         `json:"event,omitempty"`    // After it, unless the watch is detached.
	Ended    string         `json:"ended,omitempty"`    // Why the daemon ended the watch.
}

// WatchProgress counts the files of a first scan.
type WatchProgress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

// Watch begins a watch and yields its updates; an error is the last thing it yields.
//
// For a detached watch the sequence ends with the summary of the first scan. Any other
// lasts as long as the loop over the sequence, and begins again if the daemon dies.
func (c *Client) Watch(ctx context.Context, watch Watch) iter.Seq2[WatchUpdate, error] {
	return func(yield func(WatchUpdate, error) bool) {
		// A daemon that keeps dying before it has scanned the files will not do better.
		const maxEarlyDeaths = 3
		body, err := watch.request()
		for deaths := 0; err == nil; deaths++ {
			err = c.followWatch(ctx, body, func(update WatchUpdate) bool {
				if update.Summary != nil {
					deaths = 0
				}
				return yield(update, nil)
			})
			if err == nil {
				return
			} else if errors.Is(err, ErrUnavailable) && deaths < maxEarlyDeaths {
				err = pause(ctx, 100*time.Millisecond)
			}
		}
		yield(WatchUpdate{}, err)
	}
}

func (w Watch) request() ([]byte, error) {
	if len(w.Compile) > 0 && w.Dir == "" {
		w.Dir = "."
	}
	err := absolute(&w.Root, &w.Out, &w.Dir, &w.Project)
	request := WatchRequest{Watch: w, Umask: new(files.Umask())}
	if len(w.Compile) > 0 || w.Project != "" {
		request.Env = os.Environ()
	}
	if w.Project != "" && err == nil {
		const limit = 2<<20 + 2 // A project's 1 MiB, in UTF-16.
		request.Approved, err = files.Read(w.Project, limit)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(request)
}

func (c *Client) followWatch(ctx context.Context, body []byte, yield func(WatchUpdate) bool) error {
	response, err := c.Do(ctx, Request{Method: "POST", Path: "/v1/watches", Body: body})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for updates := json.NewDecoder(response.Body); ; {
		var update WatchUpdate
		if err := updates.Decode(&update); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return unavailable(ctx, err)
		}
		if !yield(update) {
			return nil
		}
	}
}

// Unwatch ends the watch of a folder or a project file. Its mirror stays.
func (c *Client) Unwatch(ctx context.Context, path string) error {
	if err := absolute(&path); err != nil {
		return err
	}
	return c.Call(ctx, Request{Method: "DELETE", Path: "/v1/watches", Query: url.Values{"path": {path}}}, nil)
}

// Sync returns once every write that ended before the call is published, or listed in the
// summary as failed. It covers the roots at, above and below path, or all if path is empty.
func (c *Client) Sync(ctx context.Context, path string) (*Summary, error) {
	if err := absolute(&path); err != nil {
		return nil, err
	}
	return get[Summary](ctx, c, Request{Method: "POST", Path: "/v1/sync", Query: url.Values{"path": {path}}})
}

// Published is the result for a watched file.
type Published struct {
	Module []byte
	// Stale is empty unless the file is broken. Then it has the cause, and Module is the last good result.
	Stale string
}

// Get returns the result for the watched file at path. The variant is empty for the plain result.
// Defines, as NAME=VALUE, ask for a permutation: if the project does not list it, it is compiled and followed from now on.
func (c *Client) Get(ctx context.Context, path, variant string, defines ...string) (*Published, error) {
	if err := absolute(&path); err != nil {
		return nil, err
	}
	var result Published
	request := Request{Path: "/v1/result", Query: url.Values{"path": {path}, "variant": {variant}, "define": defines}}
	err := c.exchange(ctx, request, func(response *Response) (err error) {
		defer response.Body.Close()
		result.Stale, _ = strconv.Unquote(response.Header.Get("Spvd-Stale"))
		result.Module, err = response.readAll()
		return err
	})
	if err != nil {
		return nil, err
	}
	return &result, nil
}

// absolute makes each path that is not empty mean the same to the daemon.
func absolute(paths ...*string) (err error) {
	for _, path := range paths {
		if *path != "" && err == nil {
			*path, err = files.Abs(*path)
		}
	}
	return err
}
