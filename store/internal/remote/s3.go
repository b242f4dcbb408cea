package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"golang.org/x/sync/errgroup"
)

const (
	s3Parallelism = 16 // S3 has no request for several objects, so a batch is this many requests at a time.
	amazon        = "s3.amazonaws.com"
)

// s3Server makes the two requests that it needs itself, with Amazon's signer and credentials.
// A whole S3 client, Amazon's or MinIO's, adds a third to the start of every spvd command.
type s3Server struct {
	client         *http.Client
	endpoint       url.URL
	bucket, prefix string
	region         atomic.Pointer[string] // The server corrects it.
	credentials    aws.CredentialsProvider
	signer         *v4.Signer
	maxBlob        int64
}

func openS3(u url.URL, p parameters, getenv func(string) string, maxBlob int64) (Server, error) {
	if u.User != nil || u.Port() != "" {
		return nil, errors.New("only a bucket follows s3://; credentials belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a credentials file")
	}
	endpoint, err := url.Parse(p.take("endpoint"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || !hasPlainHost(endpoint) ||
		endpoint.User != nil || len(endpoint.Path) > len("/") {
		return nil, errors.New("the endpoint must be http://host[:port] or https://host[:port]")
	}
	instanceRole, err := p.takeBool("instance-role")
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{}, DisableCompression: true,
		MaxIdleConnsPerHost: s3Parallelism, IdleConnTimeout: time.Minute,
	}
	if file := cmp.Or(p.take("ca"), getenv("AWS_CA_BUNDLE")); file != "" && endpoint.Scheme == "https" {
		if transport.TLSClientConfig.RootCAs, err = readCertificates(file); err != nil {
			return nil, err
		}
	}
	region := cmp.Or(p.take("region"), getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"), "us-east-1")
	if !isRegion(region) {
		return nil, errors.New("the region must be a name such as eu-west-1")
	}
	if err := p.refuseRest("readonly, endpoint, region, ca, instance-role"); err != nil {
		return nil, err
	}
	s := &s3Server{
		client:   &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		endpoint: url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host}, bucket: u.Host, prefix: u.Path, maxBlob: maxBlob,
		signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }),
	}
	s.region.Store(&region)
	s.credentials = newCredentials(&credentialChain{getenv, instanceRole, region, s.client})
	return s, nil
}

// isRegion tells whether name can be part of a host's name.
func isRegion(name string) bool {
	return name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

func amazonHost(service, region string) string {
	if strings.HasPrefix(region, "cn-") {
		return service + "." + region + ".amazonaws.com.cn"
	}
	return service + "." + region + ".amazonaws.com"
}

func (s *s3Server) Get(ctx context.Context, names []string, found func(int, []byte)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s3Parallelism)
	for i, name := range names {
		group.Go(func() error {
			blob, err := s.request(ctx, http.MethodGet, name, nil)
			if refusal, ok := errors.AsType[*s3Error](err); ok && refusal.status == http.StatusNotFound && refusal.Code != "NoSuchBucket" {
				err = nil
			}
			if err == nil {
				found(i, blob)
			}
			return err
		})
	}
	return group.Wait()
}

func (s *s3Server) Put(ctx context.Context, name string, blob []byte) error {
	_, err := s.request(ctx, http.MethodPut, name, blob)
	return err
}

func (s *s3Server) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

// request tries once more after a passing failure, or in the region that the server has named.
func (s *s3Server) request(ctx context.Context, method, name string, body []byte) ([]byte, error) {
	keys, err := s.credentials.Retrieve(ctx)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // Without the cache's words about itself.
	}
	region := *s.region.Load()
	reply, err := s.send(ctx, keys, region, method, name, body)
	refusal, refused := errors.AsType[*s3Error](err)
	if refused && isRegion(refusal.Region) && refusal.Region != region {
		region = refusal.Region
		s.region.Store(&region)
	} else if err == nil || refused && refusal.status < http.StatusInternalServerError || ctx.Err() != nil {
		return reply, err
	}
	return s.send(ctx, keys, region, method, name, body)
}

func (s *s3Server) send(ctx context.Context, keys aws.Credentials, region, method, name string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.address(region, name), bytes.NewReader(body))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if keys.HasKeys() {
		sum := sha256.Sum256(body)
		hash := hex.EncodeToString(sum[:])
		request.Header.Set("X-Amz-Content-Sha256", hash)
		if err := s.signer.SignHTTP(ctx, keys, request, hash, "s3", region, time.Now()); err != nil {
			return nil, err
		}
	}
	return exchange(s.client, request, s.maxBlob)
}

// address puts the bucket in the host's name for services that want it there, if their certificates allow that.
func (s *s3Server) address(region, name string) string {
	host, object := s.endpoint.Host, path.Join("/", s.prefix, name)
	if host == amazon {
		host = amazonHost("s3", region)
	}
	if (strings.Contains(host, ".amazonaws.com") || strings.HasSuffix(host, ".aliyuncs.com")) && !strings.Contains(s.bucket, ".") {
		host = s.bucket + "." + host
	} else {
		object = "/" + s.bucket + object
	}
	return s.endpoint.Scheme + "://" + host + httpbinding.EscapePath(object, false)
}

// exchange returns at most limit bytes of a successful reply. Its errors leave out the request's address.
func exchange(client *http.Client, request *http.Request, limit int64) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit))
	if response.StatusCode < http.StatusMultipleChoices {
		return body, err
	}
	refusal := &s3Error{status: response.StatusCode, Message: response.Status, Region: response.Header.Get("X-Amz-Bucket-Region")}
	_ = xml.Unmarshal(body, refusal) // The status serves if there is no better.
	return nil, refusal
}

// s3Error is a server's refusal.
type s3Error struct {
	status                int
	Code, Message, Region string
	Reason                string `xml:"Error>Message"` // Where the token service has its message.
}

func (e *s3Error) Error() string { return cmp.Or(e.Reason, e.Message, e.Code) }
