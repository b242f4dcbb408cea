package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
)

// redisServer speaks through redigo. With go-redis, every command of spvd would take a tenth longer to start.
type redisServer struct {
	address        string
	tls            *tls.Config // Nil for none.
	user, password string
	database       uint64
	prefix         string
	expiry         time.Duration // Zero for none.
	pool           redis.Pool
}

func openRedis(u url.URL, p parameters) (_ Server, err error) {
	r := &redisServer{address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6379")), user: u.User.Username()}
	if r.password, _ = u.User.Password(); r.password == "" { // As redis-cli reads "redis://password@host".
		r.user, r.password = "", r.user
	}
	if r.database, err = strconv.ParseUint(cmp.Or(strings.Trim(u.Path, "/"), "0"), 10, 63); err != nil {
		return nil, errors.New("the path must be a database number")
	}
	if r.expiry, err = time.ParseDuration(cmp.Or(p.take("expiry"), "720h")); err != nil || r.expiry < 0 {
		return nil, errors.New("expiry must be a duration such as 168h, or 0 for none")
	}
	if u.Scheme == "rediss" {
		r.tls = new(tls.Config)
	}
	if file := p.take("ca"); file != "" {
		if r.tls == nil {
			return nil, errors.New("ca needs rediss://")
		}
		if r.tls.RootCAs, err = readCertificates(file); err != nil {
			return nil, err
		}
	}
	r.prefix = cmp.Or(p.take("prefix"), "spvd") + ":"
	r.pool = redis.Pool{DialContext: r.connect, MaxIdle: 64, IdleTimeout: 30 * time.Minute}
	if err := p.refuseRest("readonly, expiry, prefix, ca"); err != nil {
		return nil, err
	}
	return r, nil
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

// connect does not leave TLS to redigo, whose handshake ignores the context.
func (r *redisServer) connect(ctx context.Context) (redis.Conn, error) {
	dial := new(net.Dialer).DialContext
	if r.tls != nil {
		dial = (&tls.Dialer{Config: r.tls}).DialContext
	}
	conn, err := redis.DialContext(ctx, "tcp", r.address, redis.DialContextFunc(dial))
	if err != nil {
		return nil, err
	}
	if err = r.logIn(ctx, conn); err == nil && r.database != 0 {
		_, err = redis.DoContext(conn, ctx, "SELECT", r.database)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (r *redisServer) logIn(ctx context.Context, conn redis.Conn) (err error) {
	if r.user != "" {
		_, err = redis.DoContext(conn, ctx, "AUTH", r.user, r.password)
	} else if r.password != "" {
		_, err = redis.DoContext(conn, ctx, "AUTH", r.password)
	}
	if err != nil && strings.Contains(err.Error(), "without any password configured") {
		return nil
	}
	return err
}

// with lends a connection. If that turns out to be closed, as all are after a restart of the server, it tries a new one.
func (r *redisServer) with(ctx context.Context, use func(redis.Conn) error) error {
	try := func(connect func(context.Context) (redis.Conn, error)) (broken bool, err error) {
		conn, err := connect(ctx)
		if err != nil {
			return false, err
		}
		defer conn.Close()
		err = use(conn)
		return conn.Err() != nil, err
	}
	broken, err := try(r.pool.GetContext)
	if broken && ctx.Err() == nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		_, err = try(r.connect)
	}
	return r.hidePassword(err)
}

func (r *redisServer) Get(ctx context.Context, names []string, found func(int, []byte)) error {
	var keys redis.Args
	for _, name := range names {
		keys = keys.Add(r.prefix + name)
	}
	var blobs [][]byte
	err := r.with(ctx, func(conn redis.Conn) (err error) {
		blobs, err = redis.ByteSlices(redis.DoContext(conn, ctx, "MGET", keys...))
		return err
	})
	if err != nil {
		return err
	}
	if len(blobs) != len(names) {
		return errors.New("the server's reply does not fit the request")
	}
	for i, blob := range blobs {
		found(i, blob)
	}
	return nil
}

func (r *redisServer) Put(ctx context.Context, name string, blob []byte) error {
	args := redis.Args{r.prefix + name, blob}
	if r.expiry > 0 {
		args = args.Add("PX", max(r.expiry.Milliseconds(), 1))
	}
	return r.with(ctx, func(conn redis.Conn) error {
		_, err := redis.DoContext(conn, ctx, "SET", args...)
		return err
	})
}

func (r *redisServer) Close() error { return r.pool.Close() }

// hidePassword is needed because a server quotes the arguments of a command that it does not know.
func (r *redisServer) hidePassword(err error) error {
	if _, fromServer := errors.AsType[redis.Error](err); !fromServer || r.password == "" {
		return err
	}
	text, _, _ := strings.Cut(err.Error(), ", with args beginning with") // A long password is cut short there.
	return errors.New(strings.ReplaceAll(text, r.password, "…"))
}
