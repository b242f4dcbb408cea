package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"golang.org/x/sync/errgroup"
)

// S3 has no request for several objects, so a batch is this many requests at a time.
const s3Parallelism = 16

var errBadEndpoint = errors.New("the endpoint must be http://host[:port] or https://host[:port]")

type s3Server struct {
	client         *minio.Core
	transport      *http.Transport
	bucket, prefix string
	maxBlob        int64
}

func openS3(u url.URL, p parameters, getenv func(string) string, maxBlob int64) (Server, error) {
	if u.User != nil {
		return nil, errors.New("credentials for S3 belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a credentials file")
	}
	if err := s3utils.CheckValidBucketName(u.Host); err != nil {
		return nil, err
	}
	endpoint, err := url.Parse(p.take("endpoint"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || !hasPlainHost(endpoint) ||
		endpoint.User != nil || len(endpoint.Path) > len("/") {
		return nil, errBadEndpoint
	}
	instanceRole, err := p.takeBool("instance-role")
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	if file := cmp.Or(p.take("ca"), getenv("AWS_CA_BUNDLE")); file != "" && secure {
		if transport.TLSClientConfig.RootCAs, err = readCertificates(file); err != nil {
			return nil, err
		}
	}
	region := cmp.Or(p.take("region"), getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"))
	if err := p.refuseRest("readonly, endpoint, region, ca, instance-role"); err != nil {
		return nil, err
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:      credentials.New(&credentialChain{getenv: getenv, instanceRole: instanceRole}),
		Secure:     secure,
		Transport:  transport,
		Region:     region, // If empty, the client asks the server once.
		MaxRetries: 2,      // Attempts. The default of ten takes seconds to give up.
	})
	if err != nil {
		return nil, errBadEndpoint
	}
	return &s3Server{client, transport, u.Host, strings.Trim(u.Path, "/"), maxBlob}, nil
}

func (s *s3Server) Get(ctx context.Context, names []string, found func(int, []byte)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s3Parallelism)
	for i, name := range names {
		group.Go(func() error {
			blob, err := s.get(ctx, name)
			if err == nil {
				found(i, blob)
			}
			return err
		})
	}
	return group.Wait()
}

func (s *s3Server) get(ctx context.Context, name string) ([]byte, error) {
	body, _, _, err := s.client.GetObject(ctx, s.bucket, path.Join(s.prefix, name), minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, nil
	}
	if err != nil {
		return nil, withoutURL(err)
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, s.maxBlob))
}

func (s *s3Server) Put(ctx context.Context, name string, blob []byte) error {
	_, err := s.client.Client.PutObject(ctx, s.bucket, path.Join(s.prefix, name), bytes.NewReader(blob), int64(len(blob)),
		minio.PutObjectOptions{DisableMultipart: true, DisableContentSha256: true}) // A blob has its own checksum.
	return withoutURL(err)
}

// withoutURL leaves out the object's address, which only hides the cause.
func withoutURL(err error) error {
	if failed, ok := err.(*url.Error); ok { //nolint:errorlint // One that is wrapped is about the credentials.
		return failed.Err
	}
	return err
}

func (s *s3Server) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}
