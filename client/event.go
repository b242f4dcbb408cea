package client

import (
	"bufio"
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"path/filepath"
	"strings"
	"time"
)

// EventType says what an Event reports.
type EventType string

// The types of event. Later versions may add more.
const (
	// Updated means that a file has a new result, or is no longer broken. It can be fetched now.
	Updated EventType = "updated"
	// Removed means that a file is gone, and its result with it.
	Removed EventType = "removed"
	// Failed means that a file is broken. Its last good result stays.
	Failed EventType = "failed"
	// Resync means that events were lost: fetch every result in use again.
	Resync EventType = "resync"
)

// Event is one change below a watched root.
type Event struct {
	// Seq grows from each event to the next, also across restarts of the daemon.
	Seq  uint64    `json:"seq"`
	Type EventType `json:"type"`
	// Root is the watched folder, and Path the source file relative to it, with forward slashes.
	Root string `json:"root,omitempty"`
	Path string `json:"path"`
	// Variant tells the results of one file apart, and Get takes it. It has the name of a project's
	// variant and the defines of a permutation, and is empty for the plain result.
	Variant string `json:"variant,omitempty"`
	// Defines are all those of this result, as NAME=VALUE.
	Defines []string `json:"defines,omitempty"`
	// Output is the result's file in the mirror, if the watch has one.
	Output string `json:"output,omitempty"`
	// LayoutCompatible tells whether a pipeline layout that fitted the previous result fits this one.
	LayoutCompatible bool `json:"layout_compatible"`
	// InterfaceChanged tells whether anything differs that an engine can reflect,
	// such as an input or a member's offset. Changes has a line for each difference.
	InterfaceChanged bool     `json:"interface_changed"`
	Changes          []string `json:"changes,omitempty"`
	// Error is the cause of a Failed event. Line is set if that is a mistake in a project file.
	Error string `json:"error,omitempty"`
	Line  int    `json:"line,omitempty"`
	// Diagnostics are a compiler's errors and warnings.
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
}

// Diagnostic is one message of a compiler.
type Diagnostic struct {
	File     string `json:"file"` // Absolute: the source, or one of its includes.
	Line     int    `json:"line"` // From 1, or 0 if the compiler gave none.
	Column   int    `json:"column,omitempty"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
}

// The severities of a Diagnostic.
const (
	SeverityError   = "error"
	SeverityWarning = "warning"
)

// Source returns the path of the file that the event is about, as Get takes it.
func (e Event) Source() string { return filepath.Join(e.Root, filepath.FromSlash(e.Path)) }

// Events subscribes to the events of the watched folder root, or of all if root is empty.
// The sequence has every event that follows the call, and can be ranged over once.
//
// It ends only with ctx. When the connection breaks, it connects again and goes on where
// it was, or yields a Resync. It replaces a daemon that died, but not one that was stopped.
func (c *Client) Events(ctx context.Context, root string) (iter.Seq[Event], error) {
	if err := absolute(&root); err != nil {
		return nil, err
	}
	s := &subscription{request: Request{Path: "/v1/events", Query: url.Values{"root": {root}}, Header: map[string]string{}}, position: "0"}
	response, err := c.Do(ctx, s.request)
	if err != nil {
		return nil, err
	}
	return func(yield func(Event) bool) {
		for s.read(response, yield) {
			if response = s.reconnect(ctx, c); response == nil {
				return
			}
		}
	}, nil
}

// subscription holds the request that resumes a stream of events.
type subscription struct {
	request  Request
	position string // The id of the last event, or one that leads to a resync.
}

// read yields the events of one connection, and tells whether more are wanted.
func (s *subscription) read(response *Response, yield func(Event) bool) bool {
	defer response.Body.Close()
	s.request.NoStart = false
	id := s.position
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			s.request.Header["Last-Event-ID"] = s.position
			return true
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case line == "\n": // An id also comes without data, to pass over the events of other roots.
			s.position = id
		case field == "id":
			id = value
		case field == "data":
			var event Event
			if s.position = id; json.Unmarshal([]byte(value), &event) == nil && !yield(event) {
				return false
			}
		case field == "" && value == "stopping":
			s.request.NoStart = true
		}
	}
}

// reconnect returns nil once ctx has ended.
func (s *subscription) reconnect(ctx context.Context, c *Client) *Response {
	for wait := 10 * time.Millisecond; pause(ctx, wait) == nil; wait = min(2*wait, time.Second) {
		if response, err := c.Do(ctx, s.request); err == nil {
			return response
		}
	}
	return nil
}
