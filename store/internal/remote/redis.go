package remote

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

type redisServer struct {
	client *redis.Client
	prefix string
	expiry time.Duration // Zero for none.
}

// go-redis prints to standard error what it also returns.
var silenceRedis = sync.OnceFunc(logging.Disable)

func openRedis(u url.URL, p parameters) (Server, error) {
	u.RawQuery = ""
	options, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, errors.New("the path must be a database number")
	}
	if options.Password == "" { // As redis-cli reads "redis://password@host".
		options.Username, options.Password = "", options.Username
	}
	expiry, err := time.ParseDuration(cmp.Or(p.take("expiry"), "720h"))
	if err != nil || expiry < 0 {
		return nil, errors.New("expiry must be a duration such as 168h, or 0 for none")
	}
	if file := p.take("ca"); file != "" {
		if options.TLSConfig == nil {
			return nil, errors.New("ca needs rediss://")
		}
		if options.TLSConfig.RootCAs, err = readCertificates(file); err != nil {
			return nil, err
		}
	}
	prefix := cmp.Or(p.take("prefix"), "spvd") + ":"
	if err := p.refuseRest("readonly, expiry, prefix, ca"); err != nil {
		return nil, err
	}

	// Only the context limits a call. The one retry replaces a connection that the server has closed.
	options.ContextTimeoutEnabled, options.ReadTimeout, options.WriteTimeout = true, -1, -1
	options.MaxRetries, options.MinRetryBackoff, options.DialerRetries = 1, -1, 1
	options.Protocol, options.DisableIdentity = 2, true // Fewer round trips for each new connection.
	silenceRedis()
	return &redisServer{redis.NewClient(options), prefix, expiry}, nil
}

func readCertificates(file string) (*x509.CertPool, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("the file of certificates cannot be read: %w", errors.Unwrap(err))
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, errors.New("the file of certificates holds no PEM certificate")
	}
	return pool, nil
}

func (r *redisServer) Get(ctx context.Context, names []string, found func(int, []byte)) error {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = r.prefix + name
	}
	replies, err := r.client.MGet(ctx, keys...).Result()
	if err != nil {
		return r.hidePassword(err)
	}
	if len(replies) != len(names) {
		return errors.New("the server's reply does not fit the request")
	}
	for i, reply := range replies {
		if blob, ok := reply.(string); ok {
			found(i, []byte(blob))
		} else {
			found(i, nil)
		}
	}
	return nil
}

func (r *redisServer) Put(ctx context.Context, name string, blob []byte) error {
	return r.hidePassword(r.client.Set(ctx, r.prefix+name, blob, r.expiry).Err())
}

func (r *redisServer) Close() error { return r.client.Close() }

// hidePassword is needed because a server quotes the arguments of a command that it does not know.
func (r *redisServer) hidePassword(err error) error {
	password := r.client.Options().Password
	if _, fromServer := errors.AsType[redis.Error](err); !fromServer || password == "" {
		return err
	}
	text, _, _ := strings.Cut(err.Error(), ", with args beginning with") // A long password is cut short there.
	return errors.New(strings.ReplaceAll(text, password, "…"))
}
