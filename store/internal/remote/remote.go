// Package remote reads and writes named blobs on Redis and S3 servers. It makes
// no decision about waiting, and no error of its own shows a credential.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
)

// A Server holds blobs. Its methods return by the deadline of their context.
type Server interface {
	// Get calls found, perhaps from several goroutines, once for each name, with
	// its index and its blob, which is nil if there is none.
	Get(ctx context.Context, names []string, found func(i int, blob []byte)) error
	Put(ctx context.Context, name string, blob []byte) error
	Close() error
}

// Address describes a server without its credentials.
type Address struct {
	Name     string // For messages.
	Place    string // Equal for URLs that mean the same use of the same blobs.
	ReadOnly bool
}

// Open returns the server at a URL without connecting to it. getenv has the variables of whoever named
// it. Downloads from S3 stop after maxBlob bytes. No error quotes any part of the URL: in one
// that is wrong, there is no telling where the password is.
func Open(address string, getenv func(string) string, maxBlob int64) (server Server, a Address, err error) {
	// An "@" after the host means that a password with "/", "?" or "#" in it was taken for a host.
	u, err := url.Parse(address)
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery, "@") || u.Fragment != "" {
		return nil, a, errors.New("not a valid URL (percent-encode special characters in a password)")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, a, errors.New("the parameters after \"?\" are not valid")
	}
	if u.Scheme == "s3" && query.Get("endpoint") == "" {
		query.Set("endpoint", cmp.Or(getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"), "https://"+amazon))
	}
	p := parameters(maps.Clone(query))
	if a.ReadOnly, err = p.takeBool("readonly"); err != nil {
		return nil, a, err
	}
	switch {
	case !hasPlainHost(u) || !slices.Contains([]string{"redis", "rediss", "s3"}, u.Scheme):
		err = errors.New("expected redis://[user:password@]host[:port], the same with rediss://, or s3://bucket/prefix")
	case u.Scheme == "s3":
		server, err = openS3(*u, p, getenv, maxBlob)
	default:
		server, err = openRedis(*u, p)
	}
	if err != nil {
		return nil, a, err
	}
	path := u.EscapedPath()
	if end := strings.IndexAny(path, ",;&:=%"); end >= 0 { // What follows may be meant as a connection string.
		path = path[:end] + "…"
	}
	a.Name = u.Scheme + "://" + u.Host + path
	a.Place = fmt.Sprintf("%s#%016x", a.Name, xxhash.Sum64String(u.Path+"?"+query.Encode()))
	return server, a, nil
}

// hasPlainHost is stricter than the parser, which takes "host,password=secret"
// for a name, and a password of digits after "user:" for a port.
func hasPlainHost(u *url.URL) bool {
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
		return false
	}
	_, err := netip.ParseAddr(u.Hostname())
	return err == nil || u.Hostname() != "" && !strings.ContainsFunc(u.Hostname(), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	})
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
		return fmt.Errorf("it has an unknown parameter (known: %s)", known)
	}
	return nil
}
