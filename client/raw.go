package client

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strconv"
	"unicode/utf8"
)

// JSON cannot hold a name that is not UTF-8: each stray byte becomes U+FFFD.
// So a message with such a field repeats it under "raw", percent-encoded.
type raw map[string]string

// texts are the fields of a message that may be such names.
type texts map[string]*string

func (t texts) withList(name string, list []string) texts {
	for i := range list {
		t[name+"."+strconv.Itoa(i)] = &list[i]
	}
	return t
}

func (t texts) save() raw {
	saved := raw{}
	for name, text := range t {
		if !utf8.ValidString(*text) {
			saved[name] = url.PathEscape(*text)
		}
	}
	return saved
}

func (t texts) restore(saved raw) (err error) {
	for name, escaped := range saved {
		if text := t[name]; text != nil && err == nil {
			*text, err = url.PathUnescape(escaped)
		}
	}
	return err
}

func (e *Event) texts() texts { return texts{"root": &e.Root, "path": &e.Path, "output": &e.Output} }

type eventFields Event // Without its methods.

type wireEvent struct {
	Raw raw `json:"raw,omitempty"` // First, for readers that take a nested key for the event's own, and keep the last.
	*eventFields
}

// MarshalJSON keeps names that are not UTF-8.
func (e Event) MarshalJSON() ([]byte, error) {
	return json.Marshal(wireEvent{e.texts().save(), (*eventFields)(&e)})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (e *Event) UnmarshalJSON(data []byte) error {
	wire := wireEvent{eventFields: (*eventFields)(e)}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	return e.texts().restore(wire.Raw)
}

func (r *WatchRequest) texts() texts {
	return texts{"root": &r.Root, "out": &r.Out, "dir": &r.Dir, "project": &r.Project}.withList("compile", r.Compile).withList("env", r.Env)
}

type requestFields WatchRequest

type wireRequest struct {
	*requestFields
	Raw raw `json:"raw,omitempty"`
}

// MarshalJSON keeps names that are not UTF-8.
func (r WatchRequest) MarshalJSON() ([]byte, error) {
	return json.Marshal(wireRequest{(*requestFields)(&r), r.texts().save()})
}

// UnmarshalJSON refuses a field that it does not know, since a dropped setting would give other results.
func (r *WatchRequest) UnmarshalJSON(data []byte) error {
	wire := wireRequest{requestFields: (*requestFields)(r)}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&wire); err != nil {
		return err
	}
	return r.texts().restore(wire.Raw)
}
