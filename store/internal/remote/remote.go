// Package remote reads and writes named blobs on Redis and S3 servers. It makes
// no decision about waiting, and no error of its own shows a credential.
package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A Server holds blobs. Its methods return by the deadline of their context.
type Server interface {
	// Get calls found, perhaps from several goroutines, once for each name, with
	// its index and its blob, which is nil if there is none.
	Get(ctx context.Context, names []string, found func(i int, blob []byte)) error
	Put(ctx context.Context, name string, blob []byte) error
	Close() error
}

// Open returns the server at address without connecting to it, and whether the
// address asks for reading only. Downloads from S3 stop after maxBlob bytes.
func Open(address string, maxBlob int64) (server Server, readOnly bool, err error) {
	// The parser's errors quote the address. An "@" after the host means that a
	// password with "/", "?" or "#" in it was taken for a host.
	u, err := url.Parse(address)
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, false, errors.New("not a valid URL (percent-encode special characters in a password)")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, false, errors.New("the parameters after \"?\" are not valid")
	}
	p := parameters(query)
	if readOnly, err = p.takeBool("readonly"); err != nil {
		return nil, false, err
	}
	switch {
	case u.Host == "":
	case u.Scheme == "redis" || u.Scheme == "rediss":
		server, err = openRedis(*u, p)
		return server, readOnly, err
	case u.Scheme == "s3":
		server, err = openS3(*u, p, maxBlob)
		return server, readOnly, err
	}
	return nil, false, errors.New("expected redis://host, rediss://host or s3://bucket/prefix")
}

// Redact returns address without credentials and parameters, even if it is malformed.
func Redact(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	if address == "" {
		return ""
	}
	if !ok || strings.ContainsAny(scheme, ":@?") {
		return "…"
	}
	end := strings.IndexAny(rest+"?", "?#")
	start := strings.LastIndex(rest, "@") + 1
	if start > end {
		return scheme + "://…"
	}
	return scheme + "://" + rest[start:end]
}

// parameters are those of an address that nothing has taken yet.
type parameters url.Values

func (p parameters) take(name string) string {
	defer delete(p, name)
	return url.Values(p).Get(name)
}

func (p parameters) takeBool(name string) (bool, error) {
	_, present := p[name]
	text := p.take(name)
	if text == "" {
		return present, nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%s must be true or false", name)
	}
	return value, nil
}

func (p parameters) refuseRest(known string) error {
	if len(p) > 0 {
		return fmt.Errorf("unknown parameter %q (known: %s)", slices.Sorted(maps.Keys(p))[0], known)
	}
	return nil
}
